package main

import (
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/internal/race"
)

// A fakeRun is a run of the fake engine, which leaves a daemon behind.
type fakeRun struct {
	*process
	pids, scratch string
}

func fake(t *testing.T, line string, options ...string) fakeRun {
	t.Helper()
	f := fakeRun{pids: t.TempDir(), scratch: t.TempDir()}
	args := []string{"--engine-command", escape.Shell([]string{must(os.Executable()), asEngine})}
	for _, option := range append(options, "pids="+f.pids) {
		args = append(args, "--engine-option", option)
	}
	f.process = command(t, line, args...)
	f.Env = append(f.Env, "TMPDIR="+f.scratch)
	return f
}

// leftNoTrace requires that the engine's processes and files are gone already.
func (f fakeRun) leftNoTrace() {
	f.t.Helper()
	pids := must(os.ReadDir(f.pids))
	if len(pids) != 2 {
		f.t.Errorf("the engine noted the processes %v", pids)
	}
	for _, entry := range pids {
		if pid := must(strconv.Atoi(entry.Name())); procStatus(pid, "State") != "" {
			f.t.Errorf("process %d is left, in state %s", pid, procStatus(pid, "State"))
			signal(f.t, pid, syscall.SIGKILL)
		}
	}
	if left := must(os.ReadDir(f.scratch)); len(left) > 0 {
		f.t.Errorf("%v is left in TMPDIR", left)
	}
}

func TestAUsersEngineGivesAnOrdinaryRunOnOurTables(t *testing.T) {
	t.Parallel()
	const tables = "--num-workers 3 --left-chunk-size 600 --right-chunk-size 2000 --keys duplicates:3"
	f := fake(t, "POLARS_MAX_THREADS=1 UCX_TLS=tcp "+tables+brief)
	run, ours := f.result(), merged(t, onHost+tables)
	f.leftNoTrace()

	if run.Rows != ours.Rows || run.InputBytes != ours.InputBytes || run.Workers != 3 || run.Type != "cpu" {
		t.Errorf("%d rows of %d bytes, %d workers on the %s; ours has %d of %d",
			run.Rows, run.InputBytes, run.Workers, run.Type, ours.Rows, ours.InputBytes)
	}
	params := maps.Clone(run.Params)
	maps.DeleteFunc(params, func(name, _ string) bool { return strings.HasPrefix(name, "engine") })
	if !maps.Equal(params, ours.Params) || run.Params["engine"] != "fake" || run.Params["engine-command"] == "" {
		t.Errorf("params %v beside our %v", run.Params, ours.Params)
	}
	if run.Transport != "" || len(run.Phases)+len(run.Links)+len(run.Ceilings)+len(run.Ranks[0].Phases) > 0 {
		t.Errorf("figures that the engine did not give: %+v", run)
	}
	e := run.Engine
	if len(run.WallNS) != 2 || len(e.OwnNS) != 2 || run.Warmups != 1 || e.Settings["threads"] != "1" {
		t.Fatalf("times %v after %d warm-ups, engine %+v", run.WallNS, run.Warmups, e)
	}
	for i, own := range e.OwnNS {
		if own >= run.WallNS[i] {
			t.Errorf("iteration %d took %d ns, which cannot hold the engine's own %d", i, run.WallNS[i], own)
		}
	}
	if run.Versions["fake"] != "1.2" || run.Versions["go"] != ours.Versions["go"] || run.Environment["POLARS_MAX_THREADS"] != "1" {
		t.Errorf("versions %v, environment %v", run.Versions, run.Environment)
	}
	if ours.Engine != nil || ours.Params["engine"] != "" {
		t.Errorf("our own run has the engine %+v and the params %v", ours.Engine, ours.Params)
	}
}

func TestAUsersEngineIsGivenItsGPU(t *testing.T) {
	cudatest.Require(t)
	t.Parallel()
	f := fake(t, "-c 1000 --devs 0,0"+brief)
	run := f.result()
	f.leftNoTrace()
	if uuid := run.Ranks[0].UUID; run.Type != "gpu" || uuid == "" || run.Engine.Settings["on"] != "gpu"+uuid {
		t.Errorf("a run on the %s %q, whose engine was on %q", run.Type, uuid, run.Engine.Settings["on"])
	}
}

func TestPeakMemoryCountsAChildThatLivesOnlyInAJoin(t *testing.T) {
	t.Parallel()
	peak := func(step string) int64 {
		return fake(t, "-c 1000"+brief, "fault=hog", "step="+step).result().Engine.PeakBytes
	}
	if inJoin, inLoad := peak("join"), peak("load"); inLoad <= 0 || inJoin < inLoad+hog*3/4 {
		t.Errorf("a peak of %d bytes with a child of %d in a join, and %d with it in the loading", inJoin, hog, inLoad)
	}
}

func TestAnEngineThatGoesWrongGivesNoFiguresAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for i, c := range []struct {
		fault, step string
		status      int
		words       string
	}{
		{"crash", "start", 4, "the engine ended during start (exit status 7)"},
		{"drop-row", "write", 3, "the engine gave a wrong result: the join produced 599 rows, not 600"},
		{"hang", "join", 4, "did not finish join within 5s"},
		{"rubbish", "join", 4, `printed "progress: 50%" where {"done": "join"} belongs`},
		{"crash", "join", 4, "ended during join (exit status 7)"},
		{"crash", "end", 4, "ended during its shutdown (exit status 7)"},
		{"quit", "load", 4, "ended during load (exit status 0)"},
		{"killed", "write", 4, "was killed during write"},
		{"hang", "end", 4, "did not finish its shutdown within 5s"},
		{"rubbish", "end", 4, "after its last reply"},
		{"flood", "load", 4, `printed "xxx`},
		{"twice", "join", 4, "printed"},
		{"newer", "start", 4, "this program speaks protocol 1"},
		{"impostor", "start", 4, `other than "native"`},
		{"no-file", "write", 4, "wrote no result that can be read"},
		{"cut-file", "write", 4, "cut short"},
		{"repeat-row", "write", 3, "wrong contents"},
		{"swap-values", "write", 3, "wrong contents"},
		{"swap-columns", "write", 3, "wrong contents"},
		{"fractions", "write", 3, "with a value that int64 cannot hold exactly"},
		{"durations", "write", 3, `"left_1" that is duration[ns], which is not equivalent to int64`},
		{"drop-column", "write", 3, `has no column "left_1"`},
		{"extra-column", "write", 3, `a column too many, "index"`},
	} {
		if race.Enabled && i >= 4 {
			break
		}
		t.Run(c.fault+" in "+c.step, func(t *testing.T) {
			t.Parallel()
			line, options := "-c 1000 --payload-columns 1 --warmup-iter 1 --iter 3 --json r.json", []string{"fault=" + c.fault, "step=" + c.step}
			if c.step == "join" || c.step == "write" {
				options = append(options, "nth=3") // neither the first timed iteration nor the last
			}
			if c.fault == "hang" {
				line += " --timeout 5s"
			}
			f := fake(t, line, options...)
			f.fails(c.status, c.words, "its error output ends:\n", "  | chatter 99\n", "  | last words")
			f.leftNoTrace()
			if text := f.stderr.String(); strings.Contains(text, "chatter 0\n") || strings.Contains(text, "rank 0") || strings.Contains(text, "\x1b") {
				t.Errorf("more than the end of its output, as plain text:\n%s", text)
			}
		})
	}
}

func TestAnEnginesRefusalIsOneLine(t *testing.T) {
	t.Parallel()
	f := fake(t, "-c 1000", "fault=refuse", "step=start")
	f.fails(2)
	f.leftNoTrace()
	if got, want := f.stderr.String(), "merge-bench: the engine cannot run: it has no such join\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCtrlCEndsAnEngineThatHangs(t *testing.T) {
	t.Parallel()
	f := fake(t, "-c 1000", "fault=hang", "step=load")
	f.start()
	eventually(t, "the tables", func() bool {
		return len(must(filepath.Glob(filepath.Join(f.scratch, "*", "right", "1.arrow")))) > 0
	})
	signal(t, f.Process.Pid, syscall.SIGINT)
	f.fails(130, "interrupted")
	f.leftNoTrace()
}

func TestTheSecretsOfAnEnginesCommandAreNotStored(t *testing.T) {
	t.Parallel()
	words := escape.Shell([]string{"env", "API_TOKEN=hunter2", must(os.Executable()), asEngine})
	p := command(t, "-c 100"+brief, "--engine-command", words).ends(0)
	if text := p.stdout.String(); strings.Contains(text, "hunter2") || strings.Count(text, "API_TOKEN=hidden ") != 2 {
		t.Errorf("the result is %s", text)
	}
}

func TestFlagsThatAnEngineCannotObeyAreRefused(t *testing.T) {
	t.Parallel()
	for line, words := range map[string]string{
		"--engine spark":                                  "want one of native, duckdb",
		"--engine duckdb --engine-command sh":             "in place of --engine",
		"--engine duckdb --shuffle-only":                  "--shuffle-only is only for our own engine",
		"--engine-command sh --transport tcp":             "cannot go with --engine-command",
		"--engine dask --hosts a,b":                       "--hosts is only for our own engine",
		"--engine polars --type gpu":                      "--engine polars runs on the CPU",
		"--engine pandas --python /no/such/python":        "give its path with --python",
		"--engine-command no-such-program":                `needs "no-such-program"`,
		"--scheduler-address tcp://127.0.0.1:1":           "needs --engine dask",
		"--engine-command sh;sh":                          "cannot split",
		"--engine-option shuffle=tasks":                   "is for another engine than ours",
		"--engine dask --engine-option tasks":             "want NAME=VALUE",
		"--engine-command sh --left none.csv --on k -c 1": "shapes generated tables",
	} {
		command(t, line).fails(2, words)
	}
	p := command(t, onHost+"-c 100 --engine native --python /no/such/python"+brief)
	if run := p.result(); run.Params["engine"]+run.Params["python"] != "" {
		t.Errorf("params %v", run.Params)
	}
	contains(t, p.stderr.String(), "--python has no effect")
}
