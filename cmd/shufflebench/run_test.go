package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/report"
)

func TestEachRoundLaunchesEveryCaseOnce(t *testing.T) {
	workspace(t, "", "a", "b", "c")
	expectStatus(t, t.Context(), "run s.toml --bin fast --json r.json", 0, "[1/30, about", "[30/30]", "3 cases, 30 verified runs")
	for round := range slices.Chunk(launchLog(), 3) {
		if slices.Sort(round); !slices.Equal(round, []string{"fast:a", "fast:b", "fast:c"}) {
			t.Errorf("a round of %v", round)
		}
	}
	if runs := stored(t, "r.json"); len(runs) != 30 || runs[0].Case != "merge/keys=a" || strings.Join(runs[0].Command, " ") != "merge-bench --num-workers 2 --keys a" {
		t.Errorf("%d runs, the first %+v", len(runs), runs[0])
	}
	stdout := expectStatus(t, t.Context(), "run s.toml --bin fast --json - --launches 2 --only =b", 0)
	if runs, err := report.Decode(strings.NewReader(stdout)); err != nil || len(runs) != 2 {
		t.Errorf("standard output: %d runs, %v", len(runs), err)
	}
}

func TestTwoBuildsAlternateAndTheSlowerIsCaught(t *testing.T) {
	workspace(t, "launches = 6", "a")
	expectStatus(t, t.Context(), "run s.toml --bin slow --json new.json --base-bin fast --base-json base.json", 0, "compare base.json new.json")
	if got, want := launchLog(), slices.Repeat([]string{"fast:a", "slow:a", "slow:a", "fast:a"}, 3); !slices.Equal(got, want) {
		t.Errorf("launched %v", got)
	}
	expectStatus(t, t.Context(), "compare base.json new.json", 1, "time up 20%, most of all in the join phase", "merge-bench --num-workers 2 --keys a")
	expectStatus(t, t.Context(), "compare base.json new.json --format junit", 1, `failures="1"`)
	expectStatus(t, t.Context(), "compare base.json new.json --floor 25% --markdown", 0, "### Passed: 1 unchanged")
	expectStatus(t, t.Context(), "compare new.json base.json", 0, "1 improved")
	expectStatus(t, t.Context(), "compare . new.json", 2, "new.json is part of both")
}

func TestFailedCaseIsRecordedAndTheRestGoOn(t *testing.T) {
	for keys, c := range map[string]struct {
		status, compared int
		text             string
	}{
		"2":      {2, 4, "merge-bench: it broke"},
		"3":      {3, 3, "merge-bench: it broke"},
		"4":      {4, 4, "merge-bench: it broke"},
		"silent": {4, 4, "wrote no result file"},
	} {
		t.Run(keys, func(t *testing.T) {
			workspace(t, "launches = 3", keys, "good")
			expectStatus(t, t.Context(), "run s.toml --bin fast --json r.json", c.status, "FAILED", "1 of the launches failed")
			if runs := stored(t, "r.json"); len(runs) != 4 || !strings.Contains(runs[0].Error, c.text) || runs[0].ExitStatus != c.status || runs[3].Failed() {
				t.Errorf("got %+v", runs)
			}
			expectStatus(t, t.Context(), "compare r.json r.json", c.compared, "1 failed")
		})
	}
}

func TestLaunchPastItsLimitIsStopped(t *testing.T) {
	workspace(t, "launch-limit = '300ms'", "hang")
	expectStatus(t, t.Context(), "run s.toml --bin fast --json r.json", 4, "stopped after 300ms")
}

func TestWhatWasMeasuredSurvivesAnInterrupt(t *testing.T) {
	workspace(t, "", "a", "b", "hang")
	t.Setenv("TMPDIR", t.TempDir())
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	var before []report.Run
	go func() {
		for ctx.Err() == nil && !slices.Contains(launchLog(), "fast:hang") {
			time.Sleep(5 * time.Millisecond)
		}
		before, _ = report.Read("r.json") // what even a kill would have left
		interrupt()
	}()
	expectStatus(t, ctx, "run s.toml --bin fast --json r.json", 130, "what was measured is in r.json")
	left, _ := os.ReadDir(os.TempDir())
	if runs := stored(t, "r.json"); len(runs) != 2 || len(before) != 2 || !slices.Contains(launchLog(), "fast:stopped") || len(left) > 0 {
		t.Errorf("%d runs, %d before; launched %v; left %v", len(runs), len(before), launchLog(), left)
	}
}

func TestCasesStartThroughALauncher(t *testing.T) {
	workspace(t, "launcher = 'env RANKS={workers}'\nlaunches = 2", "a")
	expectStatus(t, t.Context(), "run s.toml --bin fast --json r.json", 0)
	here, _ := os.Getwd()
	var serverFiles []string
	for _, run := range stored(t, "r.json") {
		seen := run.Warnings
		serverFiles = append(serverFiles, seen[slices.Index(seen, "--server-file")+1])
		if seen[len(seen)-1] != "2" || strings.Join(run.Command, " ") != "env RANKS=2 merge-bench --num-workers 2 --keys a --server-file server.json" {
			t.Errorf("the launch saw %q and is recorded as %q", seen, run.Command)
		}
	}
	if left, _ := filepath.Glob(".shufflebench*"); serverFiles[0] == serverFiles[1] || !strings.HasPrefix(serverFiles[0], here) || len(left) > 0 {
		t.Errorf("server files %v; left %v", serverFiles, left)
	}
}

func TestBadCommandLinesAreRefusedBeforeAnyLaunch(t *testing.T) {
	workspace(t, "", "a")
	writeFile(t, "cut.json", `{"schema": 1, "runs": [`)
	writeFile(t, "none.json", `{"schema": 1, "runs": []}`)
	const run = "run s.toml --bin fast "
	for line, want := range map[string]string{
		"":                                   "name a command",
		"rn":                                 `unknown command "rn"`,
		"run":                                "one suite file",
		"run other.toml --json r.json":       "other.toml",
		"run s.toml --json r.json --bin .":   "holds no program merge-bench",
		run:                                  "--json FILE",
		run + "--json none/r.json":           "does not exist",
		run + "--json ./s.toml":              "overwrite the suite",
		run + "--json r --only x":            "matches no case",
		run + "--json r --launcher ./absent": "not an installed program",
		run + "--json r --base-bin slow":     "go together",

		run + "--json r --base-bin slow --base-json ./r": "the same file",

		"compare none.json":                    "BASE and NEW",
		"compare none.json cut.json":           "cut.json: the file is truncated",
		"compare a b --floor 5":                "such as 5%",
		"report":                               "name the result files",
		"report none.json":                     "no runs in none.json",
		"report s.toml":                        "s.toml: not a shufflebench result file",
		"report none.json --out d --format go": "standard output",
	} {
		expectStatus(t, t.Context(), line, 2, want)
	}
	expectStatus(t, t.Context(), run+"--dry-run", 0, "merge/keys=a: merge-bench --num-workers 2 --keys a")
	expectStatus(t, t.Context(), "help compare", 0, "Usage: shufflebench compare BASE NEW [flags]")
	if len(launchLog()) > 0 {
		t.Errorf("launched %v", launchLog())
	}
}

func TestReportWritesEveryFormatAndCountsAFileOnce(t *testing.T) {
	workspace(t, "launches = 2", "a")
	expectStatus(t, t.Context(), "run s.toml --bin fast --json r.json", 0)
	for format := range formats {
		expectStatus(t, t.Context(), "report r.json --format "+format, 0, "merge/keys=a")
	}
	expectStatus(t, t.Context(), "report r.json r.json . --format text", 0, "1 case, 2 verified runs")
	expectStatus(t, t.Context(), "report . --out site/today", 0, "site/today/report.md")
	if _, err := os.Stat("site/today/plots/phases.svg"); err != nil {
		t.Error(err)
	}
}

func TestEarlierResultsGiveWayOnlyToARunThatEndsWithFigures(t *testing.T) {
	workspace(t, "launches = 2", "a", "4", "hang")
	const run = "run s.toml --bin fast --json baseline.json --only "
	expectStatus(t, t.Context(), run+"=a", 0)
	good, _ := os.ReadFile("baseline.json")
	aside := func(runs int) {
		t.Helper()
		now, _ := os.ReadFile("baseline.json")
		others, _ := filepath.Glob("baseline.*.json")
		if string(now) != string(good) || len(others) != 1 || len(stored(t, others[0])) != runs {
			t.Fatalf("baseline.json holds %s, beside %q", now, others)
		}
		os.Remove(others[0])
	}
	expectStatus(t, t.Context(), run+"=4", 4, "earlier results in baseline.json are kept; this run's are in", "baseline.unfinished-")
	aside(1)

	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	go func() {
		for ctx.Err() == nil && !slices.Contains(launchLog(), "fast:hang") {
			time.Sleep(5 * time.Millisecond)
		}
		interrupt()
	}()
	expectStatus(t, ctx, run+"=a|=hang", 130, "are kept", "baseline.unfinished-")
	aside(1)

	expectStatus(t, t.Context(), run+"=a --launches 3", 0)
	if all, _ := filepath.Glob("*.json"); len(all) != 1 || len(stored(t, "baseline.json")) != 3 {
		t.Errorf("a good run left %q", all)
	}
}

func TestResultsOverwriteNothingThatTheSuiteUses(t *testing.T) {
	workspace(t, "", "a")
	writeFile(t, "new.json", "k\n1\n")
	writeFile(t, "s.toml", "[[case]]\nbenchmark = 'merge'\nargs = '--left=new.json --right data --profile p --trace t'")
	for _, line := range []string{
		"run s.toml --bin fast --json new.json", "run s.toml --bin fast --json data/a.parquet", "run s.toml --bin fast --json p.1",
		"run s.toml --bin fast --json fast/merge-bench", "gate s.toml --bin fast --out .",
		"run s.toml --bin fast --json t",
	} {
		expectStatus(t, t.Context(), line, 2, "would overwrite")
	}
}

func TestRunSavesEveryLaunchWhateverItsOutputsAre(t *testing.T) {
	workspace(t, "launches = 3", "a")
	self, _ := os.Executable()
	if err := os.Symlink(self, name); err != nil {
		t.Fatal(err)
	}
	reader, closed, _ := os.Pipe()
	defer closed.Close()
	reader.Close()
	file, _ := os.Create("redirected.json")
	defer file.Close()
	for _, c := range []struct {
		json, saved string
		stdout      *os.File
	}{{"r.json", "r.json", closed}, {"/dev/stdout", "redirected.json", file}} {
		process := exec.Command("./"+name, "run", "s.toml", "--bin", "fast", "--json", c.json)
		process.Stdout, process.Stderr = c.stdout, closed
		if err := process.Run(); err != nil || len(stored(t, c.saved)) != 3 {
			t.Errorf("--json %s: %v, %d runs", c.json, err, len(stored(t, c.saved)))
		}
	}
}

func TestACasesNameAndFlagsCannotActOnTheTerminal(t *testing.T) {
	workspace(t, "", "a")
	writeFile(t, "s.toml", `launches = 1
[[case]]
benchmark = 'merge'
name = "a\u001b[2J"
no-header = [true, false]
args = ["--keys", "b \u001b[2J"]`)
	expectStatus(t, t.Context(), "run s.toml --dry-run", 0, `a\x1b[2J/no-header=true: merge-bench --no-header --keys $'b \033[2J'`, "false: merge-bench --keys")
	expectStatus(t, t.Context(), "run s.toml --bin fast --json r.json", 0, `] a\x1b[2J/no-header=true: `)
}
