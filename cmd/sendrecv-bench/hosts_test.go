package main

import (
	"bufio"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/launch"
)

// startServer starts --server-only on loopback. It returns the client's flags,
// as the server prints them, and a function that waits for the server's end.
func startServer(t *testing.T, flags string) (clientFlags string, wait func() outcome) {
	reader, writer := io.Pipe()
	var stdout, stderr strings.Builder
	status, invitation, drained := make(chan int, 1), make(chan string, 1), make(chan struct{})
	go func() {
		defer writer.Close()
		status <- cli.Run(t.Context(), name, run, strings.Fields("--server-only -s 127.0.0.1 "+flags), &stdout, writer)
	}()
	go func() {
		defer close(drained)
		defer close(invitation)
		for lines := bufio.NewScanner(reader); lines.Scan(); {
			stderr.WriteString(lines.Text() + "\n")
			if found := regexp.MustCompile(`--client-only .*--port \d+`).FindString(lines.Text()); found != "" {
				invitation <- found
			}
		}
	}()
	if clientFlags = <-invitation; clientFlags == "" {
		t.Fatalf("the server did not start: %s", stderr.String())
	}
	return clientFlags, func() outcome {
		<-drained
		return outcome{<-status, stdout.String(), stderr.String()}
	}
}

func TestTheClientDecidesAndAnOpenServerSaysSo(t *testing.T) {
	t.Setenv(launch.SecretVariable, "")
	client, wait := startServer(t, "-n 5 --pattern bidirectional")
	r := verifiedRuns(t, client+" -n 3000 --pattern stream --transport tcp --n-iter 4")[0]
	if r.Bytes != 3000 || r.Pattern != "stream" || r.Transport != "tcp" || len(r.WallNS) != 4 {
		t.Errorf("%+v", r)
	}
	if out := wait(); out.status != 0 || out.stdout != "" || !strings.Contains(out.stderr, "open") || !strings.Contains(out.stderr, "the client chooses") {
		t.Errorf("the server: %+v", out)
	}
}

func TestAClientWithoutTheSecretIsTurnedAwayAndTheServerWaitsOn(t *testing.T) {
	t.Setenv(launch.SecretVariable, "right")
	client, wait := startServer(t, "")
	t.Setenv(launch.SecretVariable, "wrong")
	if out := command(t, client+" --timeout 2s"); out.status == 0 || !strings.Contains(out.stderr, "secret") {
		t.Errorf("the stranger: %+v", out)
	}
	t.Setenv(launch.SecretVariable, "right")
	verifiedRuns(t, client+" -n 8 --n-iter 2")
	if out := wait(); out.status != 0 || strings.Contains(out.stderr, "open") {
		t.Errorf("the server: %+v", out)
	}
}

func TestTheServersCapOnMemoryHolds(t *testing.T) {
	client, wait := startServer(t, "--rmm-maximum-pool-size 1MiB")
	mustFail(t, client+" -n 10MB", exit.RunFailed, "--rmm-maximum-pool-size allows")
	if out := wait(); out.status != exit.RunFailed {
		t.Errorf("the server: %+v", out)
	}
}
