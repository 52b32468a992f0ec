//go:build long

package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/report"
)

var (
	adapterSeeds = flag.Int("adapter-seeds", 6, "how many random joins each engine gets; Dask gets a third")
	// adapters gives the module that each engine needs.
	adapters = map[string]string{
		"duckdb": "duckdb", "polars": "polars", "pandas": "pandas", "acero": "pyarrow", "dask": "distributed", "torch": "torch",
	}
)

const once = " --warmup-iter 0 --iter 2 --json -"

func hasModules(modules ...string) bool {
	const find = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
	return exec.Command("python3", append([]string{"-c", find, "pyarrow"}, modules...)...).Run() == nil
}

func needModules(t *testing.T, modules ...string) {
	t.Helper()
	if !hasModules(modules...) {
		t.Skipf("needs python3 with pyarrow and %v", modules)
	}
}

func forEachEngine(t *testing.T, test func(t *testing.T, engine string)) {
	t.Parallel()
	for engine, module := range adapters {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			needModules(t, module)
			test(t, engine)
		})
	}
}

// likeOurs requires a verified run of the engine, on tables that are those of our own run.
func likeOurs(t *testing.T, engine, line string, more ...string) report.Run {
	t.Helper()
	run, ours := command(t, engine+" "+line+once, more...).result(), merged(t, "-t cpu "+line, more...)
	if run.Rows != ours.Rows || run.InputBytes != ours.InputBytes {
		t.Errorf("%s %s: %d rows of %d bytes, and ours has %d of %d", engine, line, run.Rows, run.InputBytes, ours.Rows, ours.InputBytes)
	}
	return run
}

const nullStrings = "--left-chunk-size 1500 --right-chunk-size 2000 --keys string --null-fraction 0.1 --how "

func TestEachEngineDoesTheJoinKindsWithNullsAndStringKeys(t *testing.T) {
	forEachEngine(t, func(t *testing.T, engine string) {
		for i, how := range joinKinds {
			flags, settings := "-t cpu --engine "+engine, map[string]string{}
			if engine == "dask" {
				settings["shuffle"], settings["workers"] = []string{"p2p", "tasks"}[i%2], "2"
				flags += " --engine-option shuffle=" + settings["shuffle"]
			}
			run := likeOurs(t, flags, nullStrings+how)
			if run.Rows == 0 || run.Params["engine"] != engine || run.Versions[adapters[engine]] == "" || run.Engine.PeakBytes == 0 {
				t.Errorf("%s: %d rows, params %v, versions %v, engine %+v", how, run.Rows, run.Params, run.Versions, run.Engine)
			}
			for name, want := range settings {
				if got := run.Engine.Settings[name]; got != want {
					t.Errorf("%s: the setting %s is %q, want %q", how, name, got, want)
				}
			}
		}
	})
}

func TestEachEngineJoinsTheDatasetsAndEqualNulls(t *testing.T) {
	forEachEngine(t, func(t *testing.T, engine string) {
		flags := "-t cpu --engine " + engine
		likeOurs(t, flags, "-c 3000 --dataset orders-lineitem")
		likeOurs(t, flags, "-c 3000 --dataset dbbench-q3")
		const equalNulls = "-c 300 --keys duplicates:3 --null-fraction 0.1 --how outer --nulls-equal"
		if engine == "acero" {
			command(t, flags+" "+equalNulls).fails(2, "--nulls-equal")
		} else {
			likeOurs(t, flags, equalNulls)
		}
	})
}

// An engine may refuse a type, or a pair of keys that no one type holds, but must never answer wrongly.
func TestEachEngineAnswersRandomJoinsOfFilesRightlyOrRefuses(t *testing.T) {
	names := []string{"acero", "dask", "duckdb", "pandas", "polars", "torch"}
	forEachEngine(t, func(t *testing.T, engine string) {
		seeds, answered := *adapterSeeds, 0
		if engine == "dask" {
			seeds /= 3
		}
		for i := range seeds {
			seed := slices.Index(names, engine)**adapterSeeds + i
			args := newRandomJoin(t, seed).write(t, t.TempDir(), seed)
			p := command(t, fmt.Sprint("-t cpu --engine ", engine, " --num-workers ", 1+seed%3, once), args...)
			switch _ = p.Run(); p.ProcessState.ExitCode() {
			case 0:
				answered++
			case 2:
				t.Logf("seed %d: %s", seed, &p.stderr)
			default:
				t.Errorf("seed %d: %v\n%s", seed, p.Args[1:], &p.stderr)
			}
		}
		if answered < (seeds+2)/3 {
			t.Errorf("it answered only %d of %d", answered, seeds)
		}
	})
}

func TestUsersColumnNamesAreNoCodeToAnEngine(t *testing.T) {
	needModules(t, "duckdb", "polars")
	t.Parallel()
	left := writeFile(t, "left.csv", "^k.*$,x,\"a\"\"; DROP TABLE l; --\"\n1,2,3\n4,5,6\n")
	right := writeFile(t, "right.csv", "^k.*$,X,*\n1,7,8\n1,9,10\n")
	for _, engine := range []string{"duckdb", "polars"} {
		if run := likeOurs(t, "--engine "+engine, "--how left --on ^k.*$", "--left", left, "--right", right); run.Rows != 3 {
			t.Errorf("%s: %d rows", engine, run.Rows)
		}
	}
}

func TestAMissingPackageIsOneLineThatSaysWhatToInstall(t *testing.T) {
	needModules(t)
	t.Parallel()
	bare := writeFile(t, "python", "#!/bin/sh\nexec python3 -S \"$@\"\n") // without site-packages
	noError(t, os.Chmod(bare, 0o700))
	for engine, install := range map[string]string{"polars": "polars", "dask": "'dask[", "cudf": "cudf", "dask-cudf": "dask-cudf"} {
		p := command(t, "-t cpu --engine "+engine, "--python", bare).fails(2, "pip install "+install, "--python")
		if text := p.stderr.String(); strings.Count(text, "\n") != 1 {
			t.Errorf("not one line:\n%s", text)
		}
	}
	command(t, "--engine acero --engine-option shuffle=p2p").fails(2, "no --engine-option shuffle=p2p")
}

func TestTheManualsEngineWorksAndItsMistakesAreCaught(t *testing.T) {
	needModules(t)
	t.Parallel()
	source := regexp.MustCompile("(?s)```python\n(.*?)```").FindStringSubmatch(string(must(os.ReadFile("../../docs/reference/engine-protocol.md"))))[1]
	if lines := strings.Count(source, "\n"); lines >= 40 {
		t.Errorf("the example has %d lines", lines)
	}
	engine := func(source, how string) *process {
		return command(t, nullStrings+how+once, "--engine-command", "python3 "+writeFile(t, "mine.py", source))
	}
	for _, how := range joinKinds {
		if run := engine(source, how).result(); run.Params["engine"] != "mine" || run.Rows == 0 {
			t.Errorf("%s: %d rows, params %v", how, run.Rows, run.Params)
		}
	}
	const join = "join_type=how)"
	for mistake, words := range map[string]string{
		".slice(1)": " rows, not ",
		".rename_columns({'left_1': 'right_1', 'right_1': 'left_1'})": "wrong contents",
	} {
		engine(strings.Replace(source, join, join+mistake, 1), "inner").fails(3, words)
	}
}

func TestDaskRunsOnAUsersClusterAndLeavesItRunning(t *testing.T) {
	needModules(t, "distributed")
	t.Parallel()
	folder := t.TempDir()
	contact := filepath.Join(folder, "scheduler.json")
	start := func(args ...string) {
		c := exec.Command("python3", append([]string{"-m", "dask"}, append(args,
			"--scheduler-file", contact, "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")...)...)
		c.Dir, c.Env = folder, append(os.Environ(), "TMPDIR="+folder)
		noError(t, c.Start())
		t.Cleanup(func() {
			signal(t, c.Process.Pid, syscall.SIGKILL)
			_ = c.Wait() // it was killed
		})
	}
	start("scheduler", "--port", "0")
	var address string
	eventually(t, "the scheduler", func() bool {
		text, _ := os.ReadFile(contact)
		address = regexp.MustCompile(`tcp://127.0.0.1:\d+`).FindString(string(text))
		return address != ""
	})
	start("worker", "--no-nanny", "--nthreads", "2")
	const wait = "import distributed, sys; distributed.Client(sys.argv[1]).wait_for_workers(1, timeout=60)"
	if out, err := exec.Command("python3", "-c", wait, address).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, shuffle := range []string{"p2p", "tasks"} {
		run := likeOurs(t, "--engine dask --scheduler-address "+address+" --engine-option shuffle="+shuffle, "--num-workers 3 "+nullStrings+"outer")
		if e := run.Engine; e.Settings["workers"] != "1" || e.PeakBytes != 0 || run.Params["scheduler-address"] != address {
			t.Errorf("params %v, engine %+v", run.Params, e)
		}
	}
}

func TestTorchJoinsOnTheGPU(t *testing.T) {

	cudatest.RequireReal(t, "PyTorch needs a real driver")
	if !hasModules("torch") {
		cudatest.Missing(t, "python3 with torch and pyarrow", errors.New("it lacks one"))
	}
	lines := []string{"-c 200000", "-c 20000 --dataset orders-lineitem", "-c 300 --null-fraction 0.1 --nulls-equal"}
	for _, how := range joinKinds {
		lines = append(lines, nullStrings+how)
	}
	for _, line := range lines {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			if run := likeOurs(t, "--engine torch --devs 0", "--num-workers 2 "+line); run.Type != "gpu" || run.Ranks[0].Device == "" {
				t.Errorf("it ran on the %s: %+v", run.Type, run.Ranks)
			}
		})
	}
}
