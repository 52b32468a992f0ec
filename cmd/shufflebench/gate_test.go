package main

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/report"
)

func count(log []string, entry string) int {
	return len(slices.DeleteFunc(slices.Clone(log), func(e string) bool { return e != entry }))
}

func TestSidesTakeTurnsInRandomOrderUntilTheVerdict(t *testing.T) {
	workspace(t, "", "a")
	printed := expectStatus(t, t.Context(), "gate s.toml --base-bin fast --bin slow --out o --label next", 1,
		"pair 9: base 10 ms, next 12 ms", "time up 20%, most of all in the join phase", "one pair of launches")

	turns := slices.DeleteFunc(launchLog(), func(entry string) bool { return strings.HasSuffix(entry, ":a") })
	orders := map[string]int{}
	for round := range slices.Chunk(turns, 4) {
		orders[strings.Join(round, " ")]++
	}
	fastFirst, slowFirst := orders["fast:< fast:> slow:< slow:>"], orders["slow:< slow:> fast:< fast:>"]
	if len(orders) != 2 || fastFirst == 0 || slowFirst == 0 {
		t.Errorf("the rounds were %v", orders)
	}

	if again := expectStatus(t, t.Context(), "compare o/base.json o/new.json", 1); again != printed {
		t.Errorf("the gate said:\n%s\ncompare says:\n%s", printed, again)
	}
	for file, format := range verdictFiles {
		text, _ := os.ReadFile("o/" + file)
		if want := expectStatus(t, t.Context(), "compare o/base.json o/new.json --format "+format, 1); string(text) != want {
			t.Errorf("%s holds:\n%s", file, text)
		}
	}
	if run := stored(t, "o/new.json")[0]; !slices.Equal(run.Pair.Turns, []int{1, 1, 1}) || run.Label != "next" {
		t.Errorf("stored %+v", run)
	}
	expectStatus(t, t.Context(), "report o --format text", 0, "2 cases", "merge/keys=a/label=next")
	expectStatus(t, t.Context(), "gate s.toml --bin fast --out o --floor 1% --format json", 0, `"verdict": "unchanged"`)
	expectStatus(t, t.Context(), "compare o/base.json o/new.json", 0, "the floor is 1%")
}

func TestOnlyUndecidedCasesGetMorePairs(t *testing.T) {
	workspace(t, "[[case]]\nname = 'lax'\nbenchmark = 'merge'\nkeys = 'b'\nfloor = '30%'", "a")
	expectStatus(t, t.Context(), "gate s.toml --bin fast --env SLOW=1 --env MY_TOKEN=s3cret --launches 9 --out o", 1,
		"1 regressed, 1 unchanged", "SLOW was none, is 1", "env SLOW=1 merge-bench --num-workers 2 --keys a", "5%, 30% for lax")
	if a, b := count(launchLog(), "fast:a")/2, count(launchLog(), "fast:b")/2; a != 11 || b != 9 {
		t.Errorf("%d and %d pairs", a, b)
	}
	if text, _ := os.ReadFile("o/new.json"); len(text) == 0 || strings.Contains(string(text), "s3cret") {
		t.Errorf("stored %s", text)
	}
}

func TestVariablesReachTheRanksBehindALauncher(t *testing.T) {
	// Like mpirun on another host, this launcher passes on none of its own.
	workspace(t, "launcher = 'env -i GORACE=atexit_sleep_ms=0'", "a")
	if out := expectStatus(t, t.Context(), "gate s.toml --bin fast --env SLOW=1", 1); strings.Contains(out, "no turns") {
		t.Error(out)
	}
}

func TestWholeLaunchesArePairedWhereTurnsCannotWork(t *testing.T) {
	for flags, reason := range map[string]string{
		"--only =a --base-bin old": "the base side asked for none: its build is too old",
		"--only large":             "both sides do not fit in memory",
		"--only exclusive":         "one side did not start while the other was alive (exit status 4: no free slots)",
		"--only restless":          "side used a CPU for 100% of the time that it waited",
	} {
		t.Run(flags, func(t *testing.T) {
			workspace(t, "", "large", "exclusive", "restless", "a")
			expectStatus(t, t.Context(), "gate s.toml --bin fast --env SLOW=1 --out o "+flags, 1, "pairing whole launches", reason)
			expectStatus(t, t.Context(), "compare o/base.json o/new.json", 1, "took no turns, because", reason, "one pair of launches")
			if slices.ContainsFunc(stored(t, "o/new.json"), func(r report.Run) bool { return r.Failed() || len(r.Pair.Turns) > 0 }) {
				t.Error("the attempt at turns was recorded")
			}
		})
	}
}

func TestASideThatDiesEndsItsCaseAndTheOtherSide(t *testing.T) {
	for _, c := range []struct {
		flags  string
		status int
		text   string
	}{
		{"--args --keys --args crash", 4, "signal: killed"},
		{"--args --keys --args wrong", 3, "1 failed"},
		{"--args --keys --args stuck", 4, "stopped after 2s"},
		{"--args --keys --args 2", 4, "it broke"},
		{"--base-args --keys --base-args crash", 5, "it failed in the base: signal: killed"},
		{"--base-args --keys --base-args 2 --args --keys --args 3", 3, "it broke"},
	} {
		t.Run(c.flags, func(t *testing.T) {
			workspace(t, "launch-limit = '2s'", "a")
			expectStatus(t, t.Context(), "gate s.toml --bin fast --out o "+c.flags, c.status, c.text)
			expectStatus(t, t.Context(), "compare o/base.json o/new.json", c.status, c.text)
			if log := launchLog(); strings.Contains(c.flags, "crash") && count(log, "fast:stopped") != 1 {
				t.Errorf("the other side was not stopped: %v", log)
			}
		})
	}
}

func TestMaxTimeGivesNoVerdict(t *testing.T) {
	workspace(t, "", "a", "hang", "b")
	expectStatus(t, t.Context(), "gate s.toml --bin fast --max-time 2s --out o", 5,
		"stopped at --max-time 2s", "merge/keys=a: too few pairs", "merge/keys=b: the gate ended before its first pair")
	expectStatus(t, t.Context(), "compare o/base.json o/new.json", 5)
}

func TestAnInterruptedGateKeepsItsPairs(t *testing.T) {
	workspace(t, "", "a", "hang")
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	go func() {
		for ctx.Err() == nil && !slices.Contains(launchLog(), "fast:hang") {
			time.Sleep(5 * time.Millisecond)
		}
		interrupt()
	}()
	expectStatus(t, ctx, "gate s.toml --bin fast --out o", 130, "what was measured is in o")
	if base, candidate := stored(t, "o/base.json"), stored(t, "o/new.json"); len(base) != 1 || len(candidate) != 1 {
		t.Errorf("%d and %d runs", len(base), len(candidate))
	}
}

func TestBadGatesAreRefusedBeforeAnyLaunch(t *testing.T) {
	workspace(t, "", "a")
	const baseline = `{"schema": 1, "runs": [{"benchmark": "merge"}]}`
	writeFile(t, "base.json", baseline)
	for flags, want := range map[string]string{
		"--env UCX_TLS":     "want NAME=VALUE",
		"--base-env =1":     "want NAME=VALUE",
		"--args 'open":      "close every quote",
		"--base-bin .":      "holds no program merge-bench",
		"--out .":           "base.json exists and is not from a gate",
		"--out s.toml":      "--out: ",
		"--max-time 0":      "positive duration",
		"--launcher absent": "not an installed program",
		"other.toml":        "gate takes one suite file",
	} {
		expectStatus(t, t.Context(), "gate s.toml --bin fast "+flags, 2, want)
	}
	expectStatus(t, t.Context(), "gate s.toml --dry-run --env A=1 --base-args=--nulls-equal", 0,
		"base: merge/keys=a: merge-bench --num-workers 2 --keys a --nulls-equal", "new: merge/keys=a: env A=1 merge-bench")
	if text, _ := os.ReadFile("base.json"); len(launchLog()) > 0 || string(text) != baseline {
		t.Errorf("launched %v, and base.json holds %s", launchLog(), text)
	}
}
