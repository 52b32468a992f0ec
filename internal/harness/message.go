package harness

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/shufflebench/shufflebench/internal/trace"
	"github.com/shufflebench/shufflebench/report"
)

// Message is what a worker tells the coordinator, as JSON. One field is set, or Run and Trace.
// It never holds rows, so the coordinator's memory does not depend on them.
type Message struct {
	Progress *Progress `json:",omitempty"`
	// Notice is a line for standard error.
	Notice string `json:",omitempty"`
	// Text goes to standard output in place of a report.
	Text string `json:",omitempty"`
	// Run is a verified result.
	Run *report.Run `json:",omitempty"`
	// Trace is the run's, if the settings ask for one.
	Trace *trace.Recording `json:",omitempty"`
}

// Progress says how far the job has come.
type Progress struct {
	Step string
	// Total is zero for a step whose length is unknown.
	Done, Total int64
}

// progressInterval spaces the messages within a step, because each one wakes
// the coordinator on a CPU that a worker may need.
const progressInterval = 200 * time.Millisecond

// Tell sends m to the coordinator if this is the rank that speaks for the job.
func (r *Rank) Tell(m Message) error {
	if r.Group.Rank() != r.speaker {
		return nil
	}
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return r.send(encoded)
}

// Report sends a run to the coordinator, with its trace if the settings ask for one. It is collective.
func (r *Rank) Report(run report.Run, samples *Samples) error {
	recording, err := r.gatherTrace(samples)
	if err != nil {
		return err
	}
	return r.Tell(Message{Run: &run, Trace: recording})
}

// Progress feeds the watchdog and the progress bar. Call it outside the timing.
func (r *Rank) Progress(step string, done, total int64) error {
	r.Group.Progress()
	if r.Group.Rank() != r.speaker || step == r.step && time.Since(r.stepShown) < progressInterval {
		return nil
	}
	r.step, r.stepShown = step, time.Now()
	return r.Tell(Message{Progress: &Progress{Step: step, Done: done, Total: total}})
}

// Warnf adds a warning to the report. Equal warnings of several ranks show once.
func (r *Rank) Warnf(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}
