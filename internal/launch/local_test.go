package launch

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// shortTimeout is for jobs that must run into their deadline.
const shortTimeout = 2 * time.Second

type outcome struct {
	err       error
	greetings []greeting
	stderr    string
}

// runJob runs a job whose coordinator is this process.
func runJob(ctx context.Context, job Job, s script) (o outcome) {
	var stderr bytes.Buffer
	job.Spec, job.Stderr = encode(s), &stderr
	job.Receive = func(_ group.Rank, message []byte) {
		var g greeting
		if json.Unmarshal(message, &g) == nil {
			o.greetings = append(o.greetings, g)
		}
	}
	o.err = Run(ctx, job)
	o.stderr = stderr.String()
	return o
}

func running(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !bytes.Contains(stat, []byte(") Z"))
}

func (o outcome) want(t *testing.T, status int, phrases ...string) {
	t.Helper()
	if got := exit.Status(o.err); got != status {
		t.Errorf("status %d, want %d: %v\n%s", got, status, o.err, o.stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(o.err), phrase) {
			t.Errorf("the error does not say %q: %v", phrase, o.err)
		}
	}
	for _, g := range o.greetings {
		if running(g.Member.PID) {
			t.Errorf("rank %d is still running", g.Rank)
		}
	}
}

func hostname() string {
	host, _ := os.Hostname()
	return host
}

func TestJobsThatStartAtOnceDoNotMeet(t *testing.T) {
	outcomes := make([]outcome, 6)
	var jobs sync.WaitGroup
	for i := range outcomes {
		jobs.Go(func() { outcomes[i] = runJob(t.Context(), Job{Workers: i + 1}, script{Do: "print"}) })
	}
	jobs.Wait()
	jobOfKey := map[string]int{}
	for i, o := range outcomes {
		o.want(t, exit.Done)
		if len(o.greetings) != i+1 || o.stderr != "a library's banner\n" {
			t.Errorf("job %d: %d ranks reported, and printed %q", i, len(o.greetings), o.stderr)
		}
		for _, g := range o.greetings {
			jobOfKey[string(g.Key)] = i
			if g.Size != i+1 || g.Member.Address != loopback {
				t.Errorf("job %d has the rank %+v", i, g)
			}
		}
	}
	if len(jobOfKey) != len(outcomes) {
		t.Errorf("%d jobs have %d keys", len(outcomes), len(jobOfKey))
	}
}

func TestAFailingWorkerIsNamedAndNobodyIsLeft(t *testing.T) {
	for _, c := range []struct {
		do      string
		timeout time.Duration
		status  int
		phrase  string
	}{
		{"die", time.Hour, exit.RunFailed, "killed"},
		{"panic", time.Hour, exit.RunFailed, "out of range"},
		{"fail", time.Hour, exit.RunFailed, "out of memory"},
		{"mismatch", time.Hour, exit.WrongResult, "the sums differ"},
		{"stop", shortTimeout, exit.RunFailed, "is stopped"},
		{"hang", shortTimeout, exit.RunFailed, "no progress for 2s;"},
	} {
		t.Run(c.do, func(t *testing.T) {
			t.Parallel()
			o := runJob(t.Context(), Job{Workers: 3, Timeout: c.timeout}, script{Do: c.do, Rank: 2})
			o.want(t, c.status, "rank 2 on "+hostname()+", phase exchange", c.phrase)
		})
	}
}

func TestAWorkerThatNeverJoinsIsNamed(t *testing.T) {
	t.Setenv(startVariable, "crash")
	runJob(t.Context(), Job{Workers: 3, Timeout: time.Hour}, script{}).want(t, exit.RunFailed, "rank 1 on "+hostname()+", phase start", "exit status 7")
	t.Setenv(startVariable, "hang")
	runJob(t.Context(), Job{Workers: 3, Timeout: shortTimeout}, script{}).want(t, exit.RunFailed, "rank 1 never joined", hostname())
}

func TestAWorkerThatMakesProgressOutlivesTheTimeout(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*shortTimeout)
	defer cancel()
	runJob(ctx, Job{Workers: 2, Timeout: shortTimeout}, script{Do: "work"}).want(t, exit.Interrupted, "interrupted", "phase exchange")
}

func TestAWrapperRunsInFrontOfEachWorker(t *testing.T) {
	wrapper := filepath.Join(t.TempDir(), "sanitizer")
	if err := os.WriteFile(wrapper, []byte("#!/bin/sh\nstatus=$1; shift\n\"$@\" 3>&-\necho checked\nexit $status\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv(wrapperVariable, wrapper+" 0")
	o := runJob(t.Context(), Job{Workers: 2}, script{})
	if o.want(t, exit.Done); o.stderr != "checked\nchecked\n" {
		t.Errorf("the wrappers printed %q", o.stderr)
	}
	t.Setenv(wrapperVariable, wrapper+" 99")
	runJob(t.Context(), Job{Workers: 2}, script{}).want(t, exit.RunFailed, "exit status 99")
	t.Setenv(wrapperVariable, wrapper+".missing")
	runJob(t.Context(), Job{Workers: 2}, script{}).want(t, exit.BadInput, wrapperVariable)
}
