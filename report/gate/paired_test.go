package gate_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

// paired returns n pairs as a gate records them, on a machine whose speed swings
// threefold from turn to turn.
func paired(n int, before, after report.Run, factor float64) (base, candidate []report.Run) {
	base = fixture.Launches(fixture.Random(1), before, n, 1, 0.005)
	candidate = fixture.Launches(fixture.Random(2), after, n, factor, 0.005)
	random := fixture.Random(3)
	for i := range n {
		turns := slices.Repeat([]int{2}, len(base[i].WallNS)/2)
		base[i].Pair = &report.Pair{ID: fmt.Sprint(i), Side: "base", Turns: turns}
		candidate[i].Pair = &report.Pair{ID: fmt.Sprint(i), Side: "new", Turns: turns}
		mood := 1 + 2*random.Float64()
		for turn := range turns {
			slowed := mood * (1 + random.Float64())
			for _, r := range []report.Run{base[i], candidate[i]} {
				for j, ns := range r.WallNS[2*turn : 2*turn+2] {
					r.WallNS[2*turn+j] = int64(float64(ns) * slowed)
				}
			}
		}
	}
	return base, candidate
}

func comparePairs(n int, before, after report.Run, factor float64) *gate.Comparison {
	base, candidate := paired(n, before, after, factor)
	return gate.Compare(base, candidate, gate.Options{})
}

func TestPairsDecideWhatTheSameLaunchesAloneCannot(t *testing.T) {
	merge := fixture.Merge(2)
	expect(t, comparePairs(7, merge, merge, 1), 5, gate.Inconclusive, "too few pairs; about 8 pairs would do")
	expect(t, comparePairs(8, merge, merge, 1), 0, gate.Unchanged, "")
	expect(t, comparePairs(10, merge, merge, 1.1), 5, gate.Inconclusive, "about 11 pairs would do")
	expect(t, comparePairs(11, merge, merge, 1.1), 1, gate.Regressed, "time up")
	expect(t, comparePairs(8, merge, merge, 0.5), 5, gate.Inconclusive, "time seems down 50%")
	expect(t, comparePairs(11, merge, merge, 0.5), 0, gate.Improved, "time down 50%")

	base, candidate := paired(11, merge, merge, 1.1)
	expect(t, gate.Compare(candidate, base, gate.Options{}), 0, gate.Improved, "time down")
	// A launch is not its own partner, and one without a partner unpairs them all.
	expect(t, gate.Compare(candidate, candidate, gate.Options{}), 5, gate.Inconclusive, "launches a side")
	expect(t, gate.Compare(base[1:], candidate, gate.Options{}), 5, gate.Inconclusive, "launches a side")
}

func TestPairsNameThePhaseThatMoved(t *testing.T) {
	slow := fixture.Merge(2)
	delay(&slow, 2)
	expect(t, comparePairs(11, fixture.Merge(2), slow, 1), 1, gate.Regressed, "in the exchange phase")
}

func TestWhatAGatesSidesDifferInIsItsSubject(t *testing.T) {
	merge, left := named("m", fixture.Merge(2)), named("m", fixture.Merge(4))
	left.Params["how"] = "left"
	for i := range left.Ranks {
		left.Ranks[i].PeakBytes /= 2
	}
	c := comparePairs(8, merge, left, 1)
	if expect(t, c, 0, gate.Unchanged, ""); !slices.Contains(c.Cases[0].Differences, "--how was inner, is left") {
		t.Errorf("the differences are %q", c.Cases[0].Differences)
	}
	expect(t, comparePairs(11, named("p", fixture.PingPong(8)), named("p", fixture.PingPong(8000)), 1), 1, gate.Regressed, "time up")

	// One launch on a path of its own is a sample like any other.
	base, candidate := paired(12, merge, merge, 1)
	candidate[3].Transport = "tcp"
	if c := gate.Compare(base, candidate, gate.Options{}); len(c.Cases) != 1 || c.Cases[0].NewLaunches != 12 || c.ExitStatus() != 0 {
		t.Errorf("got %+v", c.Cases)
	}
}

func TestAGatesFloorIsKeptInItsRuns(t *testing.T) {
	base, candidate := paired(11, fixture.Merge(2), fixture.Merge(2), 1.035)
	expect(t, gate.Compare(base, candidate, gate.Options{Floor: 0.1}), 0, gate.Unchanged, "")
	for _, r := range candidate {
		r.Pair.Floor = 0.02
	}
	expect(t, gate.Compare(base, candidate, gate.Options{}), 1, gate.Regressed, "")
	expect(t, gate.Compare(base, candidate, gate.Options{Floor: 0.1}), 0, gate.Unchanged, "")
}

func TestVerdictAsJSONMatchesItsGoldenFile(t *testing.T) {
	slow, moved := named("slower", fixture.Merge(2)), named("moved", fixture.Merge(2))
	delay(&slow, 3)
	slow.Environment, moved.Rows = map[string]string{"UCX_TLS": "sm, self", "UCX_TOKEN": "s3cret"}, 7
	base, candidate := paired(11, named("slower", fixture.Merge(2)), slow, 1)
	base = slices.Concat(base, ten(1, named("moved", fixture.Merge(2)), 1), ten(2, named("few", fixture.PingPong(8)), 1))
	candidate = slices.Concat(candidate, ten(3, moved, 1), ten(4, named("few", fixture.PingPong(8)), 1)[:1])
	var out strings.Builder
	if err := gate.Compare(base, candidate, gate.Options{}).Print(&out, gate.PrintOptions{JSON: true}); err != nil {
		t.Fatal(err)
	}
	// The last digits differ between processors.
	fixture.Golden(t, "verdict.json", regexp.MustCompile(`(\.\d{4})\d+`).ReplaceAllString(out.String(), "$1"))
}
