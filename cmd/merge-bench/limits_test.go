//go:build !race

// The race detector needs terabytes of address space, and dies in words of its own.

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestALimitOnThreadsOrAddressSpaceGivesOneLine(t *testing.T) {
	prlimit, err := exec.LookPath("prlimit")
	if err != nil {
		t.Skip("needs prlimit, of util-linux")
	}
	oneLine := func(p *process, words ...string) {
		t.Helper()
		if p.ends(4, words...); strings.Count(p.stderr.String(), "\n") != 1 {
			t.Errorf("%v: %s", p.Args, &p.stderr)
		}
	}
	under := func(limit string, p *process) *process {
		p.Path, p.Args = prlimit, append([]string{"prlimit", limit}, p.Args...)
		return p
	}
	wrapped := func(limit string) *process {
		p := command(t, onHost+"--num-workers 2 -c 10")
		p.Env = append(p.Env, "SHUFFLEBENCH_WORKER_WRAPPER=prlimit "+limit)
		return p
	}
	oneLine(wrapped("--as=300000000"), "a worker could not get memory")
	oneLine(under("--as=2000000000", command(t, "GOMAXPROCS=2 "+onHost+"--num-workers 2 -c 1e7")), "ulimit -v")
	if os.Getuid() != 0 {
		oneLine(wrapped("--nproc=1"), "a worker could not get a thread")
		return
	}

	// The limit spares root, so the job runs as a user who has no other process.
	dir, err := os.MkdirTemp("", "shufflebench-limits-")
	noError(t, err)
	defer os.RemoveAll(dir)
	noError(t, os.Chmod(dir, 0o755))
	p := command(t, "GOMAXPROCS=2 "+onHost+"--num-workers 4 -c 10")
	program, err := os.ReadFile(p.Path)
	noError(t, err)
	p.Args[0], p.Dir = filepath.Join(dir, name), dir
	noError(t, os.WriteFile(p.Args[0], program, 0o755))
	id := uint32(1<<24 + os.Getpid())
	p.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: id, Gid: id}}
	oneLine(under("--nproc=20", p), "ulimit -u")
}
