package report_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

// timed gives a run's ranks their own times, as a merge makes them: work says how many times
// the usual a rank takes in a phase, and all wait for the slowest partition.
func timed(run report.Run, seed int, noise float64, work func(rank int, phase string) float64) report.Run {
	random := fixture.Random(seed)
	for i := range run.Ranks {
		run.Ranks[i].Phases = nil
		for _, phase := range run.Phases {
			own := report.Phase{Name: phase.Name}
			for _, ns := range phase.NS {
				own.NS = append(own.NS, int64(float64(ns)*work(i, phase.Name)*math.Exp(noise*random.NormFloat64())))
			}
			run.Ranks[i].Phases = append(run.Ranks[i].Phases, own)
		}
	}
	const partition, wait = 0, 1
	for i := range run.WallNS {
		var last int64
		for _, k := range run.Ranks {
			last = max(last, k.Phases[partition].NS[i])
		}
		run.WallNS[i] = 0
		for _, k := range run.Ranks {
			k.Phases[wait].NS[i] += last - k.Phases[partition].NS[i]
			var sum int64
			for p, phase := range k.Phases {
				sum, run.Phases[p].NS[i] = sum+phase.NS[i], max(run.Phases[p].NS[i], phase.NS[i])
			}
			run.WallNS[i] = max(run.WallNS[i], sum)
		}
	}
	return run
}

// onGPUs returns a merge whose ranks are dealt to that many GPUs.
func onGPUs(workers, gpus int) report.Run {
	run := fixture.MergeAcross(report.PeerGPU, workers)
	for i := range run.Ranks {
		run.Ranks[i].UUID = fmt.Sprint("GPU-", i%gpus)
	}
	return run
}

// slowing makes some ranks take factor times as long in one phase.
func slowing(factor float64, phase string, ranks ...int) func(int, string) float64 {
	return func(rank int, name string) float64 {
		if name == phase && slices.Contains(ranks, rank) {
			return factor
		}
		return 1
	}
}

func subjects(run report.Run) (all []string) {
	for _, f := range run.Findings() {
		all = append(all, f.Kind+": "+f.Subject)
	}
	return all
}

func TestThePlantedSlowRankIsNamedAndNoOther(t *testing.T) {
	for seed := range 300 {
		random := fixture.Random(seed)
		workers, noise := 2+random.IntN(11), 0.15*random.Float64()
		rank, phase := random.IntN(workers), []string{"partition", "join"}[random.IntN(2)]
		if got := subjects(timed(onGPUs(workers, workers), seed, 2*noise, slowing(1, ""))); got != nil {
			t.Errorf("seed %d: a healthy run has %v", seed, got)
		}
		run := timed(onGPUs(workers, workers), seed, noise, slowing(2+8*random.Float64(), phase, rank))
		if got, want := subjects(run), fmt.Sprint("Slow rank: rank ", rank); !slices.Equal(got, []string{want}) {
			t.Fatalf("seed %d: found %v, want %s", seed, got, want)
		}
		expect(t, words(t, run), fmt.Sprintf("Slow rank Rank %d (on GPU-%d) is slow in the %s.", rank, rank, phase))
	}
}

func TestWhatMakesARankLookSlow(t *testing.T) {
	withRows := func(run report.Run, rank int, factor int64) report.Run {
		run.Ranks[rank].ReceivedRows *= factor
		run.Ranks[rank].OutputRows *= factor
		return run
	}
	inTurn := func(rank int, phase string) float64 { return float64(rank + 1) }
	crowded := func() report.Run {
		run := fixture.HostMerge(3)
		run.Machines[0].Cores = 2
		return run
	}
	once := timed(onGPUs(4, 4), 1, 0, slowing(1, ""))
	once.Ranks[2].Phases[3].NS[7] *= 100
	brief := timed(onGPUs(4, 4), 1, 0, slowing(5, "join", 2))
	brief.WallNS = brief.WallNS[:4]
	for i := range brief.Ranks {
		brief.Ranks[i].Phases[3].NS = brief.Ranks[i].Phases[3].NS[:4]
	}
	unevenFiles := timed(onGPUs(4, 4), 1, 0, slowing(3, "partition", 1))
	unevenFiles.Ranks[1].InputRows *= 3

	const skew, slow = "Skew: rank 1 in the join", "Slow rank: rank 1"
	for name, c := range map[string]struct {
		run  report.Run
		want []string
	}{
		"more rows":              {withRows(timed(onGPUs(4, 4), 1, 0, slowing(3, "join", 1)), 1, 3), []string{skew}},
		"more rows, and slow":    {withRows(timed(onGPUs(4, 4), 1, 0, slowing(9, "join", 1)), 1, 2), []string{slow, skew}},
		"more input":             {unevenFiles, []string{"Skew: rank 1 in the partition"}},
		"last of two on a GPU":   {timed(onGPUs(2, 1), 1, 0, inTurn), nil},
		"last of eight on a GPU": {timed(onGPUs(8, 1), 1, 0, inTurn), nil},
		"slow on a shared GPU":   {timed(onGPUs(2, 1), 1, 0, slowing(3, "join", 1)), []string{slow}},
		"two on one GPU of two":  {timed(onGPUs(3, 2), 1, 0, slowing(2, "join", 0, 2)), nil},
		"a slow shared GPU":      {timed(onGPUs(6, 3), 1, 0, slowing(2, "join", 1, 4)), []string{"Slow rank: ranks 1 and 4"}},
		"third on two cores":     {timed(crowded(), 1, 0, slowing(2, "join", 1)), nil},
		"slow on two cores":      {timed(crowded(), 1, 0, slowing(3, "join", 1)), []string{slow}},
		"a long wait":            {timed(onGPUs(4, 4), 1, 0, slowing(20, "wait", 1)), nil},
		"slow to receive":        {timed(onGPUs(4, 4), 1, 0, slowing(4, "exchange", 1)), []string{slow}},
		"kept by a slow sender":  {timed(onGPUs(3, 3), 1, 0, slowing(4, "exchange", 0, 2)), nil},
		"one stall":              {once, nil},
		"too few iterations":     {brief, nil},
	} {
		if got := subjects(c.run); !slices.Equal(got, c.want) {
			t.Errorf("%s: found %v, want %v", name, got, c.want)
		}
	}
}

func TestOnlyThoseWhoWaitAreSaidTo(t *testing.T) {
	for phase, want := range map[string]bool{"partition": true, "join": false} {
		run := timed(onGPUs(4, 4), 1, 0, slowing(3, phase, 1))
		text := run.Findings()[0].Text
		if strings.Contains(text, "in the wait phase is mostly spent waiting for it") != want {
			t.Errorf("slow in the %s: %s", phase, text)
		}
	}
}

func TestAFewRowsMoreAreNoSkew(t *testing.T) {
	run := fixture.Merge(4)
	for i, rows := range []int64{9, 2, 3, 2} {
		run.Ranks[i].InputRows, run.Ranks[i].ReceivedRows, run.Ranks[i].OutputRows = 4, rows, rows
	}
	if got := subjects(run); got != nil {
		t.Errorf("chance is called %v", got)
	}
}

func TestASlowLinkIsNamedAndNotItsReceiver(t *testing.T) {
	intoOne := func(l report.Link) bool { return l.To == 1 }
	run := slowed(timed(onGPUs(4, 4), 1, 0, slowing(3, "exchange", 1)), intoOne)
	if got, want := subjects(run), "Slow link: the links 0 to 1, 2 to 1 and 3 to 1"; !slices.Equal(got, []string{want}) {
		t.Errorf("found %v, want %s", got, want)
	}
	expect(t, words(t, run), "runs at 33% of the speed", "All of them touch rank 1 (on GPU-1)")

	// Where every link stalls in a fifth of the iterations, a slow one cannot be told from bad luck.
	stalling := changed(run, func(l *report.Link) {
		l.NS = slices.Clone(l.NS)
		for i := range len(l.NS) / 5 {
			l.NS[i] *= 10
		}
	})
	if got := subjects(stalling); slices.ContainsFunc(got, func(s string) bool { return strings.Contains(s, "link") }) {
		t.Errorf("noise is called %v", got)
	}
}

func TestTheBottleneckIsHeldAgainstItsOwnCeiling(t *testing.T) {
	const ms = 1_000_000
	steady := func(run report.Run, partition, exchange, join int64) report.Run {
		run.WallNS = []int64{(partition + exchange + join) * ms}
		for i, ns := range []int64{partition * ms, 0, exchange * ms, join * ms} {
			run.Phases[i].NS = []int64{ns}
		}
		return run
	}
	// The input is 256 MiB, of which 128 MiB are sent. The fixture's plain copy does 1 GiB in 1 ms.
	copied := steady(fixture.Merge(2), 1, 1, 6)
	copied.InputCopy = &report.Ceiling{Medium: report.SameGPU, Bytes: 256 << 20, NS: []int64{2 * ms}}
	spilled := steady(fixture.Merge(1), 1, 0, 1)
	spilled.WallNS, spilled.Ranks[0].LoadedBytes = []int64{10 * ms}, 1<<20
	spilled.Phases = append(spilled.Phases, report.Phase{Name: "spill", NS: []int64{8 * ms}})
	spilled.Ceilings = append(spilled.Ceilings, report.Ceiling{Medium: report.HostDevice, Bytes: 1 << 20, NS: []int64{ms}})
	for name, c := range map[string]struct {
		run  report.Run
		want report.Bottleneck
	}{
		"join":           {copied, report.Bottleneck{Phase: "join", Share: 0.75, OfCeiling: 0.25}},
		"an early file":  {steady(fixture.Merge(2), 1, 1, 6), report.Bottleneck{Phase: "join", Share: 0.75}},
		"one worker":     {steady(fixture.Merge(1), 3, 0, 2), report.Bottleneck{Phase: "partition", Share: 0.6, OfCeiling: 0.025}},
		"exchange":       {steady(fixture.Merge(2), 1, 2, 1), report.Bottleneck{Phase: "exchange", Share: 0.5, OfCeiling: 0.0625}},
		"network":        {steady(fixture.MergeAcross(report.Network, 2), 1, 2, 1), report.Bottleneck{Phase: "exchange", Share: 0.5}},
		"spill":          {spilled, report.Bottleneck{Phase: "spill", Share: 0.8, OfCeiling: 0.1}},
		"another engine": {fixture.ByEngine("polars", fixture.Merge(1), 2), report.Bottleneck{}},
	} {
		got := c.run.Bottleneck()
		if got.Phase != c.want.Phase || math.Abs(got.Share-c.want.Share)+math.Abs(got.OfCeiling-c.want.OfCeiling) > 1e-9 {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
	// The others' wait is as long as the slow rank's partition, nearly, and is not the cause.
	if b := timed(onGPUs(4, 4), 1, 0, slowing(30, "partition", 1)); b.Bottleneck().Phase != "partition" {
		t.Errorf("got %+v", b.Bottleneck())
	}
}

// The published runs are real, and healthy: in many, ranks take turns on one GPU or on two cores.
func TestThePublishedRunsHaveNoFindings(t *testing.T) {
	paths, _ := filepath.Glob("../results/*/runs*.json")
	if len(paths) == 0 {
		t.Fatal("no published results")
	}
	for _, path := range paths {
		for _, run := range must(report.Read(path)) {
			if got := subjects(run); got != nil {
				t.Errorf("%s, %s: %v", path, run.Case, got)
			}
		}
	}
}
