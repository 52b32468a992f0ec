package shuffle

import "time"

// The phases, which also name what a rank was doing when a job fails.
const (
	partitionPhase = "partition"
	waitPhase      = "wait"
	exchangePhase  = "exchange"
	unpackPhase    = "unpack"
	joinPhase      = "join"
	spillPhase     = "spill"
)

// A stopwatch gives every moment to exactly one phase, so the phases add up to the whole.
type stopwatch struct {
	spans    []Span
	lapStart time.Time
}

// lap gives the time since the last lap to a phase.
func (w *stopwatch) lap(phase string) { w.lapUntil(phase, time.Now()) }

func (w *stopwatch) lapUntil(phase string, end time.Time) {
	if end.After(w.lapStart) {
		w.spans = append(w.spans, Span{Phase: phase, Start: w.lapStart, End: end})
		w.lapStart = end
	}
}

// report puts the spans, and their sums, in a result.
func (w *stopwatch) report(r *Result) {
	sums := map[string]*time.Duration{
		partitionPhase: &r.Partition, waitPhase: &r.Wait, exchangePhase: &r.Exchange,
		unpackPhase: &r.Join, joinPhase: &r.Join, spillPhase: &r.Spill,
	}
	r.Spans = w.spans
	for _, span := range w.spans {
		took := span.End.Sub(span.Start)
		*sums[span.Phase] += took
		r.Wall += took
	}
}
