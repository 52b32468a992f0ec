package launch

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
)

// A command is a process that plays one part of a job.
type command struct {
	*exec.Cmd
	t         *testing.T
	lines     *bufio.Scanner
	stderr    bytes.Buffer
	greetings []greeting
}

func startCommand(t *testing.T, job commandJob, environment ...string) *command {
	t.Helper()
	c := &command{Cmd: exec.CommandContext(t.Context(), executable()), t: t}
	c.Env = append(append(os.Environ(), jobVariable+"="+string(encode(job))), environment...)
	c.Stderr = &c.stderr
	stdout, err := c.StdoutPipe()
	if err = errors.Join(err, c.Start()); err != nil {
		t.Fatal(err)
	}
	c.lines = bufio.NewScanner(stdout)
	return c
}

// await reads the greetings of n ranks, or all that come if n is negative.
func (c *command) await(n int) {
	c.t.Helper()
	for len(c.greetings) != n && c.lines.Scan() {
		var g greeting
		if err := json.Unmarshal(c.lines.Bytes(), &g); err != nil {
			c.t.Fatalf("standard output holds %q", c.lines.Text())
		}
		c.greetings = append(c.greetings, g)
	}
	if len(c.greetings) < n {
		c.t.Fatalf("%d of %d ranks reported: %v", len(c.greetings), n, c.wait().err)
	}
}

func (c *command) wait() outcome {
	c.await(-1)
	o := outcome{greetings: c.greetings}
	if c.Wait() != nil {
		o.err = exit.Wrap(c.ProcessState.ExitCode(), errors.New(c.stderr.String()))
	}
	o.stderr = c.stderr.String()
	return o
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestCtrlCEndsEveryWorker(t *testing.T) {
	t.Parallel()
	c := startCommand(t, commandJob{Workers: 3, Script: script{Do: "hang"}})
	c.await(3)
	if err := c.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	c.wait().want(t, exit.Interrupted, "interrupted", "rank 0 on "+hostname(), "exchange")
}

func TestWorkersDieWithTheirCoordinator(t *testing.T) {
	t.Parallel()
	c := startCommand(t, commandJob{Workers: 3, Script: script{Do: "work"}})
	c.await(3)
	if err := errors.Join(syscall.Kill(c.greetings[0].Member.PID, syscall.SIGSTOP), c.Process.Kill()); err != nil {
		t.Fatal(err)
	}
	for _, g := range c.wait().greetings {
		eventually(t, fmt.Sprintf("rank %d is gone", g.Rank), func() bool { return !running(g.Member.PID) })
	}
}

func TestALocalJobHasNoNetworkSocketAndNoSecretInACommandLine(t *testing.T) {
	t.Parallel()
	c := startCommand(t, commandJob{Workers: 2, Script: script{Do: "work"}})
	c.await(2)
	unixSockets, _ := os.ReadFile("/proc/net/unix")
	for _, pid := range []int{c.Process.Pid, c.greetings[0].Member.PID, c.greetings[1].Member.PID} {
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); string(line) != executable()+"\x00" {
			t.Errorf("process %d runs %q", pid, line)
		}
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		sockets := 0
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			if inode, isSocket := strings.CutPrefix(strings.TrimSuffix(target, "]"), "socket:["); isSocket {
				if sockets++; !bytes.Contains(unixSockets, []byte(" "+inode)) {
					t.Errorf("process %d holds %s, which is not a Unix socket", pid, target)
				}
			}
		}
		if sockets == 0 {
			t.Errorf("found no socket of process %d", pid)
		}
	}
	_ = c.Process.Signal(os.Interrupt)
	c.wait().want(t, exit.Interrupted)
}
