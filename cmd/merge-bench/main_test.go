package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/fault"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/internal/workload/merge"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// The tests run this binary as the command. These variables steer it; the real
// command knows none of them.
const (
	asCommand = "MERGE_BENCH_TEST_COMMAND"
	// faultOnRank1 holds a fault for rank 1's transport, as fault.Parse reads it.
	faultOnRank1 = "MERGE_BENCH_TEST_FAULT"
	// lateRank0 holds how late rank 0 comes to the first timed iteration.
	lateRank0 = "MERGE_BENCH_TEST_LATE"
	// neverStart makes workers hang before they join the job.
	neverStart = "MERGE_BENCH_TEST_NEVER_START"
	// readyFile names a file that rank 0 makes when the timed iterations begin.
	readyFile = "MERGE_BENCH_TEST_READY"
)

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) == "" {
		os.Exit(m.Run())
	}
	if len(os.Args) > 1 && os.Args[1] == asEngine {
		runFakeEngine(os.Args[2:])
		return
	}
	if os.Getenv(neverStart) == "worker" {
		time.Sleep(time.Hour)
	} else if os.Getenv(neverStart) != "" {
		os.Setenv(neverStart, "worker")
	}
	launch.Worker(workWithFaults)
	main()
}

// workWithFaults is work with what the variables above ask for.
func workWithFaults(g *group.Group, spec []byte, send func([]byte) error) error {
	if bytes.HasPrefix(spec, []byte(`{"Engine":`)) {
		return work(g, spec, send)
	}
	timing := false
	w, err := merge.Open(g, spec, func(message []byte) error {
		if !timing && bytes.Contains(message, []byte(`"Step":"merge"`)) {
			timing = true
			if late, err := time.ParseDuration(os.Getenv(lateRank0)); err == nil {
				time.Sleep(late)
			}
			if path := os.Getenv(readyFile); path != "" {
				return os.WriteFile(path, nil, 0o600)
			}
		}
		return send(message)
	})
	if err != nil {
		return err
	}
	if text := os.Getenv(faultOnRank1); text != "" && g.Rank() == 1 {
		f, err := fault.Parse(text)
		if err != nil {
			return w.Close(err)
		}
		w.Transport = fault.Wrap(w.Transport, f)
	}
	return w.Run()
}

// process is one run of the command, in an empty folder of its own.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
	status         int
}

// command prepares a run. line is split at spaces, and its leading NAME=value
// words go into the environment.
func command(t *testing.T, line string, more ...string) *process {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// Under the race detector a process otherwise sleeps for a second at its exit.
	env := append(os.Environ(), asCommand+"=1", "GORACE=atexit_sleep_ms=0")
	args := strings.Fields(line)
	for len(args) > 0 && !strings.HasPrefix(args[0], "-") && strings.Contains(args[0], "=") {
		env, args = append(env, args[0]), args[1:]
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, self, append(args, more...)...), t: t}
	p.Dir, p.Env, p.Stdout, p.Stderr, p.WaitDelay = t.TempDir(), env, &p.stdout, &p.stderr, 10*time.Second
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	if err := p.Start(); err != nil {
		p.t.Fatal(err)
	}
	return p
}

// ends runs the process to its end, and requires that status and those words on standard error.
func (p *process) ends(status int, words ...string) *process {
	p.t.Helper()
	if p.Process == nil {
		p.start()
	}
	if err := p.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.t.Fatalf("%v: %v\n%s", p.Args[1:], err, &p.stderr)
	}
	if p.status = p.ProcessState.ExitCode(); p.status != status {
		p.t.Fatalf("%v: status %d, want %d\n%s%s", p.Args[1:], p.status, status, &p.stdout, &p.stderr)
	}
	contains(p.t, p.stderr.String(), words...)
	return p
}

// fails is ends for a run that must leave no figures and no files.
func (p *process) fails(status int, words ...string) *process {
	p.t.Helper()
	p.ends(status, words...)
	if p.stdout.Len() > 0 {
		p.t.Errorf("%v failed, but printed %q", p.Args[1:], &p.stdout)
	}
	p.leftNothing()
	return p
}

func (p *process) leftNothing() {
	p.t.Helper()
	if left, _ := filepath.Glob(filepath.Join(p.Dir, "*")); len(left) > 0 {
		p.t.Errorf("%v left %v", p.Args[1:], left)
	}
}

// result requires that the process, which has --json -, gives one verified run.
func (p *process) result() report.Run {
	p.t.Helper()
	runs, err := report.Decode(&p.ends(0).stdout)
	if err != nil || len(runs) != 1 || !runs[0].Verified {
		p.t.Fatalf("%v: %v, %+v", p.Args[1:], err, runs)
	}
	return runs[0]
}

// brief is a short run's flags.
const brief = " --warmup-iter 1 --iter 2 --json -"

// merged returns the result of a short run.
func merged(t *testing.T, line string, more ...string) report.Run {
	t.Helper()
	return command(t, line+brief, more...).result()
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

// writeFile makes a file in a new folder and returns its path.
func writeFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
