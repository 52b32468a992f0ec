package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/fault"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/internal/workload/sendrecv"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// faultVariable holds a fault for rank 0, which receives in every pattern.
const faultVariable = "SENDRECV_TEST_FAULT"

func TestMain(m *testing.M) {
	launch.Worker(sendrecv.Work(func(t transport.Transport) transport.Transport {
		f, err := fault.Parse(os.Getenv(faultVariable))
		if err != nil || t.Path(0).Transport != "" {
			return t
		}
		return messagesOnly{t, fault.Wrap(t, f)}
	}))
	os.Exit(m.Run())
}

// messagesOnly keeps a fault away from the one-word signals around the timing.
type messagesOnly struct {
	transport.Transport
	faulty transport.Transport
}

func (m messagesOnly) Exchange(sends, receives []transport.Message) error {
	if len(receives) > 0 && receives[0].Buffer.Len() != 8 {
		return m.faulty.Exchange(sends, receives)
	}
	return m.Transport.Exchange(sends, receives)
}

type outcome struct {
	status         int
	stdout, stderr string
}

func command(t *testing.T, line string) outcome {
	var stdout, stderr bytes.Buffer
	status := cli.Run(t.Context(), name, run, strings.Fields(line), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// verifiedRuns runs a command line that must succeed, and returns its results.
func verifiedRuns(t *testing.T, line string) []report.Run {
	t.Helper()
	out := command(t, line+" --json -")
	if out.status != 0 {
		t.Fatalf("%s: exit status %d: %s", line, out.status, out.stderr)
	}
	runs, err := report.Decode(strings.NewReader(out.stdout))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	for _, r := range runs {
		if !r.Verified || r.Benchmark != report.SendRecv || len(r.WallNS) == 0 {
			t.Fatalf("%s: %+v", line, r)
		}
	}
	return runs
}

// mustFail runs a command line that must end with status, no figures, and a
// message that holds want.
func mustFail(t *testing.T, line string, status int, want string) {
	t.Helper()
	if out := command(t, line); out.status != status || out.stdout != "" || !strings.Contains(out.stderr, want) {
		t.Errorf("%s: got %+v, want status %d and %q", line, out, status, want)
	}
}
