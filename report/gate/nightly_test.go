package gate_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

func night(day int, run report.Run, factor float64) []report.Run {
	run.Started = fixture.Start.Add(time.Duration(day) * 24 * time.Hour)
	return ten(day, run, factor)
}

func overUCX(name, lanes string, medium report.Medium) report.Run {
	r := named(name, fixture.PingPong(8))
	r.Transport, r.Params["enable-am"] = "ucx", "false"
	for i := range r.Links {
		r.Links[i].Transport, r.Links[i].Medium, r.Links[i].Detail = "ucx", medium, "UCX 1.22, tags, lanes "+lanes
	}
	return r
}

func TestAFallToASlowerPathIsARegression(t *testing.T) {
	for _, name := range []string{"", "from a suite"} {
		fell := overUCX(name, "tcp/lo", report.Loopback)
		for _, before := range []report.Run{overUCX(name, "sysv/memory", report.HostMemory), named(name, fixture.PingPong(8))} {
			compare := func(after report.Run, factor float64) *gate.Comparison {
				return gate.Compare(night(0, before, 1), night(1, after, factor), gate.Options{})
			}
			expect(t, compare(fell, 38), 1, gate.Regressed, "the likely cause is a change of path: UCX lanes was")
			expect(t, compare(fell, 1), 5, gate.NotComparable, "time was 1.0")

			told, other := fell, fell
			told.Environment, other.Command = map[string]string{"UCX_TLS": "tcp"}, []string{"sendrecv-bench", "--transport", "tcp"}
			expect(t, compare(told, 38), 1, gate.Regressed, "medium was host memory, is loopback")
			expect(t, compare(told, 0.5), 0, gate.Improved, "")
			expect(t, compare(other, 38), 5, gate.NotComparable, "time was 1.02 µs, is 39.1 µs")
		}
	}
}

func TestOneNightOnASlowPathDoesNotBecomeTheBaseline(t *testing.T) {
	fast, slow := overUCX("p", "sysv/memory", report.HostMemory), overUCX("p", "tcp/lo", report.Loopback)
	history := slices.Concat(night(0, fast, 1), night(1, fast, 1), night(2, fast, 1), night(3, fast, 1), night(4, slow, 38))
	expect(t, gate.Compare(history, night(5, slow, 38), gate.Options{}), 1, gate.Regressed, "change of path")
	expect(t, gate.Compare(history, night(5, slow, 38), gate.Options{Last: 1}), 0, gate.Unchanged, "")
	if c := gate.Compare(history, night(5, fast, 1), gate.Options{}); c.ExitStatus() != 0 {
		t.Errorf("back on the fast path: %+v", c.Cases)
	}
}

func TestLastTakesTheLatestPointsOfAHistory(t *testing.T) {
	a, retired := named("a", fixture.Merge(2)), named("retired", fixture.Merge(2))
	failure := report.Run{Benchmark: report.Merge, Case: "never ran", Error: "x", Started: fixture.Start}
	history := slices.Concat(night(0, retired, 1), []report.Run{failure})
	for day, factor := range []float64{2, 2, 2, 2, 2, 1, 1} {
		history = append(history, night(day, a, factor)...)
	}
	tonight := night(7, a, 1.2)
	if c := gate.Compare(history, tonight, gate.Options{}); !strings.HasPrefix(c.Outcome(), "No verdict: 2 missing, 1 ") {
		t.Errorf("the whole history: %s", c.Outcome())
	}
	if c := gate.Compare(history, tonight, gate.Options{Last: 2}); c.Outcome() != "Regression: 1 regressed" || c.Cases[0].BaseLaunches != 20 {
		t.Errorf("the last two: %+v", c.Cases)
	}
	// A case that ran last night is still missed.
	expect(t, gate.Compare(append(history, night(6, retired, 1)...), night(7, a, 1), gate.Options{Last: 2}), 5, gate.Missing, "the new results have no")
}

func TestAllowNewExcusesOnlyWhatTheBaseLacks(t *testing.T) {
	a, b := night(0, named("a", fixture.Merge(2)), 1), night(0, named("b", fixture.Merge(2)), 1)
	both, allow := slices.Concat(a, b), gate.Options{AllowNew: true}
	failure := report.Run{Benchmark: report.Merge, Case: "b", Error: "x"}
	if c := gate.Compare(a, both, allow); c.Outcome() != "Passed: 1 unchanged, 1 new" {
		t.Error(c.Outcome())
	}
	expect(t, gate.Compare(both, a, allow), 5, gate.Missing, "the new results have no")
	expect(t, gate.Compare(append(a, failure), both, allow), 5, gate.Missing, "it failed in the base")
	expect(t, gate.Compare(a, append(a, failure), allow), 4, gate.Failed, "x")
}

func TestACasesOwnFloorAndLimits(t *testing.T) {
	limited := func(run report.Run, limits report.Limits, factor float64) *gate.Comparison {
		base := night(0, run, 1)
		run.Limits = limits
		return gate.Compare(base, night(1, run, factor), gate.Options{Floor: 0.05})
	}
	merge := fixture.Merge(2)
	expect(t, limited(merge, report.Limits{Floor: 0.2}, 1.1), 0, gate.Unchanged, "")
	expect(t, limited(merge, report.Limits{Floor: 0.01}, 1.03), 1, gate.Regressed, "time up")
	expect(t, limited(merge, report.Limits{MaxNS: 11e6, MinBandwidth: 50 << 30}, 1), 0, gate.Unchanged, "")
	expect(t, limited(merge, report.Limits{MaxNS: 10e6}, 1), 1, gate.Regressed, "over its max-time of 10.0 ms")
	expect(t, limited(merge, report.Limits{MinBandwidth: 70 << 30}, 1), 1, gate.Regressed, "under its min-bandwidth of 70.00 GiB/s")
	expect(t, limited(fixture.Merge(1), report.Limits{MinBandwidth: 1}, 1), 1, gate.Regressed, "no bytes went")

	matrix := fixture.Matrix(4) // 9.6 GiB/s on every link but one
	matrix.Links[4].NS = fixture.Ramp(20, 200_000)
	expect(t, limited(matrix, report.Limits{MinBandwidth: 8 << 30}, 1), 1, gate.Regressed, "bandwidth from rank 1 to rank 2 is 4.")

	merge.Limits.MaxNS = 1
	expect(t, gate.Compare(nil, night(0, merge, 1), gate.Options{AllowNew: true}), 1, gate.Regressed, "max-time")
}

func TestAcceptingSomeSizesKeepsTheOthers(t *testing.T) {
	sweep := func(day int) []report.Run {
		return slices.Concat(night(day, named("p", fixture.PingPong(8)), 1), night(day, named("p", fixture.PingPong(64)), 1))
	}
	old := append(sweep(0), report.Run{Benchmark: report.SendRecv, Case: "p", Error: "long mended"})
	for only, want := range map[string][]string{"size=64B": {"p/size=64B"}, "^p$": {"p/size=8B", "p/size=64B"}} {
		updated, names, err := gate.Accept(old, sweep(1), regexp.MustCompile(only))
		fresh := slices.DeleteFunc(slices.Clone(updated), func(r report.Run) bool { return r.Started.Day() == fixture.Start.Day() })
		if err != nil || !slices.Equal(names, want) || len(updated) != 20 || len(fresh) != 10*len(want) {
			t.Errorf("%s: took %v, leaving %d runs of which %d are new: %v", only, names, len(updated), len(fresh), err)
		}
	}
}
