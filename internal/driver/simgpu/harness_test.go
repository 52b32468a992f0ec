//go:build simgpu

// Package simgpu holds the tests that run on the simulated CUDA driver, whose
// source lies in the folders below. They start ci/sim-gpu.sh themselves, and need g++:
//
//	go test -tags simgpu ./internal/driver/simgpu
package simgpu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/report"
)

// deadline ends a command that hangs. It leaves room for a busy machine.
const deadline = 3 * time.Minute

var (
	root string // of the repository
	bin  string // the folder of the three commands, first on the PATH of all that runs
)

func TestMain(m *testing.M) {
	var rootErr, binErr error
	root, rootErr = filepath.Abs("../../..")
	bin, binErr = os.MkdirTemp("", "simgpu")
	if err := errors.Join(rootErr, binErr); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	m.Run()
}

// build builds the commands and the simulator, outside any command's deadline.
var build = sync.OnceValue(func() error {
	for _, words := range [][]string{
		{"go", "build", "-o", bin + "/", "./cmd/..."}, {"internal/driver/simgpu/build.sh"},
	} {
		step := exec.Command(words[0], words[1:]...)
		step.Dir = root
		if output, err := step.CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", words, err, output)
		}
	}
	return nil
})

// A process is one command on a simulated machine of its own, in an empty folder.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr string // set by wait, as is status
	status         int
}

// command prepares a run. machine holds the flags of ci/sim-gpu.sh. line is split
// at spaces, and its leading NAME=value words go into the environment; the words
// in more are not split. For example:
//
//	command(t, "--gpus 4 --no-peer", "CUDA_VISIBLE_DEVICES=1,2 merge-bench -c 1000 --json -").result()
func command(t *testing.T, machine, line string, more ...string) *process {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "SIMGPU_") || strings.HasPrefix(variable, "CUDA_VISIBLE_DEVICES=")
	})
	env = append(env, "PATH="+bin+":"+os.Getenv("PATH"))
	words := strings.Fields(line)
	for len(words) > 0 && strings.Contains(words[0], "=") {
		env, words = append(env, words[0]), words[1:]
	}
	ctx, cancel := context.WithTimeout(t.Context(), deadline)
	t.Cleanup(cancel)
	args := slices.Concat(strings.Fields(machine), []string{"--"}, words, more)
	c := exec.CommandContext(ctx, filepath.Join(root, "ci/sim-gpu.sh"), args...)
	c.Dir, c.Env, c.Stdout, c.Stderr = t.TempDir(), env, new(bytes.Buffer), new(bytes.Buffer)
	// The deadline ends the command's children too.
	c.SysProcAttr, c.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, 10*time.Second
	c.Cancel = func() error { return syscall.Kill(-c.Process.Pid, syscall.SIGKILL) }
	return &process{Cmd: c, t: t}
}

// start starts the process, unless it has started.
func (p *process) start() *process {
	p.t.Helper()
	if p.Process == nil {
		if err := p.Start(); err != nil {
			p.t.Fatal(err)
		}
	}
	return p
}

// wait runs the process to its end, unless it has ended. Any status will do, but no signal.
func (p *process) wait() *process {
	p.t.Helper()
	if p.ProcessState != nil {
		return p
	}
	err := p.start().Wait()
	p.stdout, p.stderr, p.status = fmt.Sprint(p.Stdout), fmt.Sprint(p.Stderr), p.ProcessState.ExitCode()
	if p.status < 0 || err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.t.Fatalf("%v: %v (the deadline is %v)\n%s%s", p.Args[1:], err, deadline, p.stdout, p.stderr)
	}
	return p
}

// ends is wait, and requires that status and those words on standard error.
func (p *process) ends(status int, words ...string) *process {
	p.t.Helper()
	if p.wait().status != status {
		p.t.Fatalf("%v: status %d, want %d\n%s%s", p.Args[1:], p.status, status, p.stdout, p.stderr)
	}
	contains(p.t, p.stderr, words...)
	return p
}

// results requires status 0, and returns the runs that --json FILE or --json - wrote, all verified.
func (p *process) results() []report.Run {
	p.t.Helper()
	p.ends(0)
	runs, err := report.Decode(strings.NewReader(p.stdout))
	if at := slices.Index(p.Args, "--json"); at >= 0 && p.Args[at+1] != "-" {
		path := p.Args[at+1]
		if !filepath.IsAbs(path) {
			path = filepath.Join(p.Dir, path)
		}
		runs, err = report.Read(path)
	}
	if err != nil || len(runs) == 0 || slices.ContainsFunc(runs, func(r report.Run) bool { return !r.Verified }) {
		p.t.Fatalf("%v gave no verified result: %v\n%s%s", p.Args[1:], err, p.stdout, p.stderr)
	}
	return runs
}

// result is results for a command that gives one run.
func (p *process) result() report.Run {
	p.t.Helper()
	runs := p.results()
	if len(runs) != 1 {
		p.t.Fatalf("%v gave %d runs, want 1", p.Args[1:], len(runs))
	}
	return runs[0]
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}
