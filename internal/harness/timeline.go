package harness

import "time"

// epoch lets a clock be read with one call to the kernel's page, where time.Now makes two.
var epoch = time.Now()

// Now reads this rank's clock. It means nothing to another process.
func Now() time.Duration { return time.Since(epoch) }

// At returns what [Now] read at t.
func At(t time.Time) time.Duration { return t.Sub(epoch) }

// A Span is a stretch of one rank's time that went to a phase.
type Span struct {
	// Phase is an index of [Loop.Phases].
	Phase int
	// Start and End are readings of [Now].
	Start, End time.Duration
}

// A Timeline holds one rank's spans of one iteration. What lies in no span is not timed.
type Timeline struct {
	spans   []Span
	overlap time.Duration
}

// Overlap records that so much time lies in two of the spans, and must count once in the iteration's.
func (t *Timeline) Overlap(d time.Duration) { t.overlap += d }

// Add records a span. A phase may have many, or none.
func (t *Timeline) Add(s Span) { t.spans = append(t.spans, s) }

// sumInto adds the spans' nanoseconds to those of their phases.
func (t *Timeline) sumInto(ns []int64) {
	for _, s := range t.spans {
		ns[s.Phase] += int64(s.End - s.Start)
	}
}
