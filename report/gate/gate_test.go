package gate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

func ten(seed int, run report.Run, factor float64) []report.Run {
	return fixture.Launches(fixture.Random(seed), run, 10, factor, 0.01)
}

func named(name string, run report.Run) report.Run {
	run.Case = name
	return run
}

// changed compares a merge with the same merge after edit.
func changed(name string, edit func(*report.Run)) *gate.Comparison {
	before, after := named(name, fixture.Merge(2)), named(name, fixture.Merge(2))
	edit(&after)
	return gate.Compare(ten(1, before, 1), ten(2, after, 1), gate.Options{})
}

func expect(t *testing.T, c *gate.Comparison, status int, verdict gate.Verdict, reason string) {
	t.Helper()
	if one := c.Cases[0]; c.ExitStatus() != status || one.Verdict != verdict || !strings.Contains(one.Reason, reason) {
		t.Errorf("want status %d, %s, %q; got status %d, %+v", status, verdict, reason, c.ExitStatus(), c.Cases)
	}
}

func TestMorePeakMemoryAloneIsARegression(t *testing.T) {
	expect(t, changed("", func(r *report.Run) {
		for i := range r.Ranks {
			r.Ranks[i].PeakBytes = r.Ranks[i].PeakBytes * 18 / 10
		}
	}), 1, gate.Regressed, "peak memory up 80%")
	expect(t, changed("", func(r *report.Run) { r.Ranks[0].PeakBytes, r.Ranks[1].PeakBytes = 0, 0 }), 5, gate.Missing, "peak memory")
}

func TestTheEnginesTablesCountOnceBothSidesRecordThem(t *testing.T) {
	with := func(seed int, share float64) []report.Run {
		run := fixture.Merge(2)
		for i := range run.Ranks {
			run.Ranks[i].EngineBytes = int64(share * float64(run.Ranks[i].PeakBytes))
		}
		return ten(seed, run, 1)
	}
	expect(t, gate.Compare(with(1, 0), with(2, 1), gate.Options{}), 0, gate.Unchanged, "")
	expect(t, gate.Compare(with(1, 1), with(2, 0), gate.Options{}), 0, gate.Unchanged, "")
	expect(t, gate.Compare(with(1, 1), with(2, 2), gate.Options{}), 1, gate.Regressed, "peak memory up 50%")
}

func TestFloorDecidesWhatCounts(t *testing.T) {
	base := ten(1, fixture.Merge(2), 1)
	against := func(factor, floor float64) *gate.Comparison {
		return gate.Compare(base, ten(2, fixture.Merge(2), factor), gate.Options{Floor: floor})
	}
	expect(t, against(1.025, 0), 0, gate.Unchanged, "")
	expect(t, against(1.025, 0.01), 1, gate.Regressed, "time up")
	expect(t, against(1.1, 0.2), 0, gate.Unchanged, "")
	expect(t, against(0.8, 0), 0, gate.Improved, "time down 2")
	measured := against(1.1, 0).Cases[0].Metrics[0]
	expect(t, against(1.1, (measured.Ratio+measured.High)/2-1), 5, gate.Inconclusive, "too near the floor")
}

func delay(r *report.Run, phases ...int) {
	r.WallNS = fixture.Ramp(20, r.WallNS[0]+2e6)
	for i, phase := range phases {
		r.Phases[phase].NS = fixture.Ramp(20, r.Phases[phase].NS[0]+2e6+int64(i)*1e5)
	}
}

func TestThePhaseThatMovedIsNamed(t *testing.T) {
	for want, phases := range map[string][]int{"join": {3}, "exchange": {2}, "partition": {0, 1}, "wait": {1}, "": nil} {
		c := changed("", func(r *report.Run) { delay(r, phases...) })
		expect(t, c, 1, gate.Regressed, want)
		if c.Cases[0].Phase != want {
			t.Errorf("named %q, want %q", c.Cases[0].Phase, want)
		}
	}
}

func TestSurroundingsMayDifferAndAreListed(t *testing.T) {
	c := changed("", func(r *report.Run) {
		r.Machines[0].ClockMHz, r.Machines[0].FreeBytes, r.Machines[0].Host = 3100, 1<<30, "node7"
		r.Versions = map[string]string{"shufflebench": "v1.0.0", "commit": "fedc987"}
		for i := range r.Ranks {
			r.Ranks[i].Host, r.Ranks[i].UUID = "node7", "GPU-0002"
		}
	})
	expect(t, c, 0, gate.Unchanged, "")
	want := []string{"GPU was GPU-0001, is GPU-0002", "clock speed was 2,400 MHz, is 3,100 MHz", "commit was 0123abc, is fedc987",
		"free memory was 60 GiB, is 1 GiB", "host was node0, is node7"}
	if !slices.Equal(c.Cases[0].Differences, want) {
		t.Errorf("got %q", c.Cases[0].Differences)
	}
}

func TestDifferentSetupsAreNotComparable(t *testing.T) {
	for reason, edit := range map[string]func(*report.Run){
		"GPU model was Card 100, is Card 200": func(r *report.Run) { r.Ranks[0].Device, r.Ranks[1].Device = "Card 200", "Card 200" },
		"workers per GPU was 2, is 1+1":       func(r *report.Run) { r.Ranks[1].UUID = "GPU-0002" },
		"workers per host was 2, is 1+1":      func(r *report.Run) { r.Ranks[1].Host = "node1" },
		"workers was 2, is 4":                 func(r *report.Run) { *r = named(r.Case, fixture.Merge(4)) },
		"transport was ipc, is tcp":           func(r *report.Run) { r.Transport = "tcp" },
		"UCX lanes was none, is cma, tcp":     func(r *report.Run) { r.Links[0].Detail = "UCX 1.22, tags, lanes tcp/lo cma/memory" },
		"type was gpu, is cpu":                func(r *report.Run) { r.Type = "cpu" },
		"--how was inner, is left":            func(r *report.Run) { r.Params["how"] = "left" },
		"result rows was 2,000,000, is 7":     func(r *report.Run) { r.Rows = 7 },
	} {
		for _, name := range []string{"", "from a suite"} {
			c := changed(name, edit)
			expect(t, c, 5, gate.NotComparable, reason)
			if len(c.Cases) != 1 || len(c.Cases[0].Metrics) > 0 {
				t.Errorf("%s: %+v", reason, c.Cases)
			}
		}
	}
}

func TestMissingAndFailedCasesNeverPass(t *testing.T) {
	a, b := ten(1, named("a", fixture.Merge(2)), 1), ten(2, named("b", fixture.Merge(2)), 1)
	both, slow := slices.Concat(a, b), ten(3, named("a", fixture.Merge(2)), 2)
	failure := func(status int) []report.Run {
		return []report.Run{{Benchmark: report.Merge, Case: "b", Error: "rank 1 died", ExitStatus: status}}
	}
	compare := func(base []report.Run, candidate ...[]report.Run) *gate.Comparison {
		return gate.Compare(base, slices.Concat(candidate...), gate.Options{})
	}
	expect(t, compare(both, a), 5, gate.Missing, "the new results have no such case")
	expect(t, compare(a, both), 5, gate.Missing, "the base has no such case")
	expect(t, compare(slices.Concat(a, failure(4)), both), 5, gate.Missing, "it failed in the base: rank 1 died")
	expect(t, compare(both, both, failure(4)), 4, gate.Failed, "rank 1 died")
	expect(t, compare(a, a, failure(4)), 4, gate.Failed, "rank 1 died")
	expect(t, compare(both, slow, failure(4)), 1, gate.Failed, "")
	expect(t, compare(both, slow, failure(3)), 3, gate.Failed, "")
	expect(t, changed("", func(r *report.Run) { r.Verified = false }), 3, gate.Failed, "not verified")
	if status := compare(nil).ExitStatus(); status != 5 {
		t.Errorf("no runs at all: status %d", status)
	}

	sweep := slices.Concat(ten(1, named("b", fixture.PingPong(8)), 1), ten(1, named("b", fixture.PingPong(64)), 1))
	if c := compare(sweep, []report.Run{{Benchmark: report.SendRecv, Case: "b", Error: "x"}}); c.Outcome() != "Run failed: 2 failed" {
		t.Errorf("a failed sweep: %s", c.Outcome())
	}
}

func TestCopiesOfALaunchAreOneSample(t *testing.T) {
	copies := func(factor float64) (runs []report.Run) {
		for _, file := range strings.Split("abcdefghij", "") {
			run := ten(1, fixture.Merge(2), factor)[0]
			run.File = file
			runs = append(runs, run)
		}
		return runs
	}
	expect(t, gate.Compare(copies(1), copies(1.1), gate.Options{}), 5, gate.Inconclusive, "too few launches")
}

func TestPrintedComparisonsMatchTheirGoldenFiles(t *testing.T) {
	slow, moved := named("slower", fixture.Merge(2)), named("moved", fixture.Merge(4))
	delay(&slow, 3)
	slow.Versions, moved.Transport = map[string]string{"shufflebench": "v1.0.0", "commit": "fedc987"}, "tcp"
	noisy := func(seed int) []report.Run {
		return fixture.Launches(fixture.Random(seed), named("noisy", fixture.PingPong(8)), 10, 1, 0.1)
	}
	same := named("same", fixture.Merge(1))
	c := gate.Compare(
		slices.Concat(ten(1, same, 1), ten(2, named("slower", fixture.Merge(2)), 1), ten(3, named("moved", fixture.Merge(4)), 1), noisy(4)),
		slices.Concat(ten(5, same, 1), ten(6, slow, 1), ten(7, moved, 1), noisy(8)), gate.Options{})
	for name, o := range map[string]gate.PrintOptions{"comparison.txt": {}, "compact.md": {Markdown: true, Compact: true}} {
		var out strings.Builder
		if err := c.Print(&out, o); err != nil {
			t.Fatal(err)
		}
		fixture.Golden(t, name, out.String())
	}
}
