//go:build long

package clustertest

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/report"
)

// hangLimit is when a command counts as hung.
const hangLimit = 2 * time.Minute

// A run is a command under way on a host.
type run struct {
	host           *host
	command        *exec.Cmd
	stdout, stderr bytes.Buffer
	done           chan struct{}
	ended          time.Time
}

// words splits each part that is a string at its spaces, and takes each that
// is a list as it is.
func words(parts ...any) []string {
	var all []string
	for _, part := range parts {
		if list, isList := part.([]string); isList {
			all = append(all, list...)
		} else {
			all = append(all, strings.Fields(fmt.Sprint(part))...)
		}
	}
	return all
}

func (h *host) start(parts ...any) *run {
	h.lab.t.Helper()
	ctx, cancel := context.WithTimeout(h.lab.t.Context(), hangLimit)
	r := &run{host: h, command: h.command(ctx, words(parts...)...), done: make(chan struct{})}
	r.command.Stdout, r.command.Stderr = &r.stdout, &r.stderr
	if err := r.command.Start(); err != nil {
		h.lab.t.Fatal(err)
	}
	go func() {
		defer cancel()
		_ = r.command.Wait()
		r.ended = time.Now()
		close(r.done)
	}()
	return r
}

func (r *run) status() int {
	<-r.done
	return r.command.ProcessState.ExitCode()
}

func (r *run) String() string {
	status := r.status()
	return fmt.Sprintf("%s on %s ended with status %d\n%s%.400s", r.command.Args[11:], r.host.name, status, &r.stderr, &r.stdout)
}

// want waits for the command, and checks its status and its standard error.
func (r *run) want(status int, phrases ...string) *run {
	t := r.host.lab.t
	t.Helper()
	if r.status() != status {
		t.Fatalf("want status %d: %v", status, r)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.stderr.String(), phrase) {
			t.Errorf("want %q: %v", phrase, r)
		}
	}
	if status != 0 && r.stdout.Len() > 0 {
		t.Errorf("a failure printed figures: %v", r)
	}
	return r
}

// result returns the one verified run that the command printed as JSON.
func (r *run) result() report.Run {
	t := r.host.lab.t
	t.Helper()
	r.want(0)
	runs, err := report.Decode(bytes.NewReader(r.stdout.Bytes()))
	if err != nil || len(runs) != 1 || !runs[0].Verified || strings.Count(r.stdout.String(), `"schema"`) != 1 {
		t.Fatalf("want one verified run, got %d and %v: %v", len(runs), err, r)
	}
	return runs[0]
}

// smallMerge has mergedRows rows.
const smallMerge = "merge-bench --chunk-size 12000 --frac-match 0.5 --iter 3 --warmup-iter 1"

// mergedRows holds for a number of workers that divides 6,000.
func mergedRows(workers int) int64 { return int64(workers) * 6000 }

// wantMerge checks a smallMerge whose ranks ran on the named hosts. Its links
// must have used one transport within a host and another between hosts.
func (r *run) wantMerge(within, between string, hosts ...string) report.Run {
	t := r.host.lab.t
	t.Helper()
	result := r.result()
	var got []string
	for _, rank := range result.Ranks {
		got = append(got, rank.Host)
	}
	if n := len(hosts); result.Rows != mergedRows(n) || result.Workers != n || len(result.Links) != n*(n-1) || !slices.Equal(got, hosts) {
		t.Fatalf("%d rows and %d links from ranks on %v, want them on %v", result.Rows, len(result.Links), got, hosts)
	}
	for _, link := range result.Links {
		transport, remote := within, hosts[link.From] != hosts[link.To]
		if remote {
			transport = between
		}
		if link.Transport != transport || (link.Medium == report.Network) != remote || link.Bytes == 0 {
			t.Errorf("want %s from %s to %s, got %+v", transport, hosts[link.From], hosts[link.To], link)
		}
	}
	return result
}

// manual starts a node on each of hosts and a server on the lab's first. Each
// node's command begins with what prefix returns for it, if prefix is not nil.
func (l *lab) manual(command string, perNode int, hosts []*host, prefix func(node int) string) (server *run, nodes []*run) {
	l.t.Helper()
	job := words(command, "--server-file job.json --chunks-per-dev", perNode, "--num-workers", perNode*len(hosts))
	for i, h := range hosts {
		before := ""
		if prefix != nil {
			before = prefix(i)
		}
		nodes = append(nodes, h.start(before, job, "--node-idx", i))
	}
	return l.hosts[0].start(job, "--server --json -"), nodes
}
