package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// Collector takes in the messages of a job's workers.
type Collector struct {
	Console *Console

	benchmark *Benchmark
	started   time.Time
	mu        sync.Mutex
	runs      []report.Run
	err       error
}

// NewCollector returns the collector of a job that starts now. It refuses paths that cannot
// be written, or that would overwrite each other.
func (b *Benchmark) NewCollector() (*Collector, error) {
	if err := b.checkPaths(); err != nil {
		return nil, err
	}
	return &Collector{
		Console: NewConsole(b.stderr), benchmark: b, started: time.Now().UTC().Truncate(time.Millisecond),
	}, nil
}

// Receive acts on one [harness.Message].
func (c *Collector) Receive(from group.Rank, message []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := c.benchmark
	var m harness.Message
	switch err := json.Unmarshal(message, &m); {
	case err != nil:
		c.err = fmt.Errorf("reading a message of rank %d: %w", from, err)
	case m.Progress != nil:
		c.Console.Show(*m.Progress)
	case m.Notice != "":
		fmt.Fprintf(c.Console, "%s: %s\n", b.Name(), m.Notice)
	case m.Text != "":
		c.Console.Clear()
		w := b.stdout
		if !b.printsReport() {
			w = c.Console
		}
		_, err := io.WriteString(w, m.Text)
		c.err = errors.Join(c.err, UnlessClosed(err))
	case m.Run != nil:
		params := b.Params(m.Run)
		maps.Copy(params, m.Run.Params) // what only the worker knows
		m.Run.Params, m.Run.Command, m.Run.Started = params, b.command(), c.started
		c.runs = append(c.runs, *m.Run)
		if m.Trace != nil {
			b.trace.recordings = append(b.trace.recordings, *m.Trace)
		}
	}
}

// command returns what repeats the run. Where the results went is no part of it.
func (b *Benchmark) command() []string {
	args := steering.PublicArguments(b.Arguments("json", "trace", pipeTraceFlag, "markdown", "output"))
	return slices.Concat(b.launcher, []string{b.Name()}, args)
}

// Close takes the error that the job ended with, and returns the runs if there
// was none.
func (c *Collector) Close(jobErr error) ([]report.Run, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Console.Clear()
	if err := errors.Join(jobErr, c.err); err != nil {
		return nil, err
	}
	return c.runs, nil
}

// printsReport reports whether standard output is free for the report.
func (b *Benchmark) printsReport() bool { return b.json != "-" && b.trace.path != "-" }

// Publish writes the result file and the trace and prints the report,
// each even if another fails.
func (b *Benchmark) Publish(runs []report.Run) error {
	if len(runs) == 0 {
		return nil
	}
	var err error
	if b.json != "" {
		if err = SaveResults(b.json, runs, b.stdout); err != nil {
			err = fmt.Errorf("--json: %w", err)
		}
	}
	if err = errors.Join(err, b.saveTrace(runs)); !b.printsReport() {
		return err
	}
	if b.HidePairs {
		runs = withoutPairTimes(runs)
	}
	return errors.Join(err, UnlessClosed(report.Print(b.stdout, runs, b.Print)))
}

// withoutPairTimes returns a copy of runs whose links are not timed.
func withoutPairTimes(runs []report.Run) []report.Run {
	runs = slices.Clone(runs)
	for i := range runs {
		runs[i].Links = slices.Clone(runs[i].Links)
		for j := range runs[i].Links {
			runs[i].Links[j].NS = nil
		}
	}
	return runs
}
