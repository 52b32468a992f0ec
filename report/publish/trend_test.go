package publish_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/export"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
	"github.com/shufflebench/shufflebench/report/publish"
)

// nights returns five launches of one build for each night. edit returns how many
// times as slow that night is.
func nights(n int, edit func(day int, r *report.Run) float64) (runs []report.Run) {
	random := fixture.Random(1)
	for day := range n {
		run := fixture.Merge(2)
		run.Case, run.Started, run.Versions["ucx"] = "m", fixture.Start.Add(time.Duration(day)*24*time.Hour), "1.13"
		factor := edit(day, &run)
		runs = append(runs, fixture.Launches(random, run, 5, factor, 0.01)...)
	}
	return runs
}

// compact returns the summary for a terminal, with single spaces.
func compact(t *testing.T, runs []report.Run) string {
	t.Helper()
	var out strings.Builder
	if err := publish.Summary(&out, runs, false); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func matches(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(strings.Join(strings.Fields(text), " ")) {
			t.Errorf("no %s in:\n%s", pattern, text)
		}
	}
}

func TestVariantsThatRanTogetherAreNeverPooled(t *testing.T) {
	for suffix, edit := range map[string]func(*report.Run){
		"ucx=1.22":    func(r *report.Run) { r.Versions["ucx"] = "1.22" },
		"UCX_TLS=tcp": func(r *report.Run) { r.Environment = map[string]string{"UCX_TLS": "tcp"} },
		"label=next":  func(r *report.Run) { r.Label, r.Versions["ucx"] = "next", "1.22" },
		"side=new":    func(r *report.Run) { r.Pair = &report.Pair{ID: "1", Side: "new"} },
	} {
		for _, days := range []int{1, 6} {
			for _, later := range []time.Duration{0, 2 * time.Hour} {
				runs := slices.Concat(nights(days, func(int, *report.Run) float64 { return 1 }), nights(days, func(_ int, r *report.Run) float64 {
					edit(r)
					r.Started = r.Started.Add(later)
					return 2
				}))
				text := compact(t, runs)
				if matches(t, text, "2 cases, 10 verified", `m/\w+=[\d.]* 5 10\.\d ms`, "m/"+suffix+` 5 20\.\d ms`); strings.Contains(text, "Step") {
					t.Errorf("two level lines have a step: %s", text)
				}
				var exported strings.Builder
				if err := export.GoBenchmark(&exported, runs); err != nil || strings.Count(exported.String(), "/m/"+suffix+" ") != 5*days {
					t.Errorf("%v, %s", err, &exported)
				}
			}
		}
	}
}

func TestAMadeUpHostIDSplitsNothing(t *testing.T) {
	runs := nights(1, func(int, *report.Run) float64 { return 1 })
	for i := range runs {
		runs[i].Environment = map[string]string{"NCCL_HOSTID": fmt.Sprint(i)}
	}
	matches(t, folder(t, t.TempDir(), runs), "1 case, 5 verified", "```sh merge-bench")
}

func TestOneLineCrossesAnUpgradeAndAChangeOfPath(t *testing.T) {
	for _, name := range []string{"m", ""} {
		runs := nights(20, func(day int, r *report.Run) float64 {
			if r.Case = name; day < 8 || day >= 14 {
				return 1
			}
			r.Transport, r.Versions["ucx"], r.Machines[0].Kernel = "tcp", "1.22", "6.8"
			r.Machines[0].WatchedNS, r.Machines[0].BusyNS = 1e9, 5e8
			return 3
		})
		matches(t, folder(t, t.TempDir(), runs), "1 case, 5 verified", "Cases with a history: 1; with a step in it: 1; with a drift: 0",
			`\+(19|20)\d\.\d% at 2026-01-10 0123abc: kernel was 6.1, is 6.8; transport was ipc, is tcp; ucx was 1.13, is 1.22`)
		matches(t, compact(t, runs), `Step .*: -6\d\.\d% at 2026-01-16 0123abc: kernel was 6.8, is 6.1`)
	}
}

func TestAnUpgradeBetweenTwoRunsOfOneDayKeepsTheLine(t *testing.T) {
	runs := nights(12, func(hour int, r *report.Run) float64 {
		r.Started, r.File = fixture.Start.Add(time.Duration(hour)*time.Hour), fmt.Sprint(hour)
		if hour < 6 {
			return 1
		}
		r.Versions["ucx"] = "1.22"
		return 1.2
	})
	matches(t, compact(t, runs), "1 case, 5 verified", "Step m: .*ucx was 1.13, is 1.22")
}

func TestASlowDriftIsNoStaircase(t *testing.T) {
	runs := nights(40, func(day int, _ *report.Run) float64 { return math.Pow(1.005, float64(day)) })
	matches(t, folder(t, t.TempDir(), runs), "with a step in it: 0; with a drift: 1", `\| m \| drift \| 2026-01-0\d .* \+2\d\.\d%`)
	matches(t, compact(t, runs), `Drift m: \+2\d\.\d% from 2026-01-0\d`)
}

func TestTheCompactFormShowsLastNightsChange(t *testing.T) {
	runs := nights(10, func(day int, r *report.Run) float64 {
		if r.Machines[0].WatchedNS = 1e9; day < 9 {
			return 1
		}
		r.Machines[0].BusyNS = 5e8
		return 1.3
	})
	matches(t, compact(t, runs), `m 10 10\.\d ms 13\.\d ms \+[23]\d\.\d%`, `Latest m: .* on one point: CPU time of other work was 0.0%, is 50%`)
}

func TestCommandsHaveTheVariablesAndNoSecret(t *testing.T) {
	text := folder(t, t.TempDir(), nights(1, func(_ int, r *report.Run) float64 {
		r.Command = []string{"env", "MY_TOKEN=s3cret", "mpirun", "merge-bench", "--iter", "3"}
		r.Environment = map[string]string{"UCX_TLS": "sm tcp", "UCX_PASSWORD": "s3cret"}
		return 1
	}))
	const want = "env MY_TOKEN=hidden mpirun env 'UCX_TLS=sm tcp' merge-bench --iter 3"
	if strings.Count(text, want) != 2 || strings.Contains(text, "s3cret") {
		t.Error(text)
	}
}
