package harness

import (
	"time"

	"github.com/shufflebench/shufflebench/internal/trace"
)

// epoch lets a clock be read with one call to the kernel's page, where time.Now makes two.
var epoch = time.Now()

// Now reads this rank's clock. It means nothing to another process.
func Now() time.Duration { return time.Since(epoch) }

// At returns what [Now] read at t.
func At(t time.Time) time.Duration { return t.Sub(epoch) }

// A Timeline holds one rank's spans and transfers of one iteration, each in the order of their
// starts. Their times are readings of [Now]. What lies in no span is not timed.
type Timeline struct {
	spans     []trace.Span
	transfers []trace.Transfer
	overlap   time.Duration
}

// Overlap records that so much time lies in two of the spans, and must count once in the iteration's.
func (t *Timeline) Overlap(d time.Duration) { t.overlap += d }

// Add records a span, whose Phase is an index of [Loop.Phases]. A phase may have many, or none.
func (t *Timeline) Add(s trace.Span) { t.spans = append(t.spans, s) }

// AddTransfer records a transfer that lies within one of the spans. Only a trace shows it.
func (t *Timeline) AddTransfer(transfer trace.Transfer) { t.transfers = append(t.transfers, transfer) }

func (t *Timeline) reset() { *t = Timeline{spans: t.spans[:0], transfers: t.transfers[:0]} }

// sumInto adds the spans' nanoseconds to those of their phases.
func (t *Timeline) sumInto(ns []int64) {
	for _, s := range t.spans {
		ns[s.Phase] += int64(s.End - s.Start)
	}
}

// timed returns the timeline as a stopwatch would show it that starts with the first span, and
// stands still wherever there is none. The ranks of a merge stop and restart together, so theirs stay in step.
func (t *Timeline) timed() trace.Iteration {
	var pauses []trace.Pause
	var cut, reached time.Duration
	iteration := t.moved(func(i int, s trace.Span) time.Duration {
		if i == 0 {
			cut, reached = s.Start, s.Start
		}
		if gap := s.Start - reached; gap > 0 {
			pauses = append(pauses, trace.Pause{At: reached - cut, Duration: gap})
			cut += gap
		}
		reached = max(reached, s.End)
		return s.Start - cut
	})
	iteration.Pauses = pauses
	return iteration
}

// moved returns a copy in which each span starts where start says, and its transfers have moved with it.
func (t *Timeline) moved(start func(i int, s trace.Span) time.Duration) (moved trace.Iteration) {
	transfers := t.transfers
	for i, s := range t.spans {
		shift := start(i, s) - s.Start
		for ; len(transfers) > 0 && transfers[0].Start < s.End; transfers = transfers[1:] {
			transfer := transfers[0]
			transfer.Start += shift
			moved.Transfers = append(moved.Transfers, transfer)
		}
		s.Start, s.End = s.Start+shift, s.End+shift
		moved.Spans = append(moved.Spans, s)
	}
	return moved
}
