package shuffle

import (
	"slices"
	"time"
)

// The phases, which also name what a rank was doing when a job fails.
const (
	filterPhase     = "filter"
	partitionPhase  = "partition"
	compressPhase   = "compress"
	waitPhase       = "wait"
	exchangePhase   = "exchange"
	decompressPhase = "decompress"
	unpackPhase     = "unpack"
	joinPhase       = "join"
	spillPhase      = "spill"

	// nextPhase gives the time to whichever phase is entered next.
	nextPhase = ""
)

// A stopwatch gives every moment to exactly one phase, so the phases add up to the whole. The
// one exception is [stopwatch.beside].
type stopwatch struct {
	spans    []Span
	phase    string
	lapStart time.Time
	hidden   time.Duration // that went to two phases
	// part is where the call stands, and lapPart where it stood when the current phase was entered.
	part, lapPart part
}

// A part is a [Span]'s Round and Batch.
type part struct{ round, batch int }

func (p part) span(phase string, start, end time.Time) Span {
	return Span{Phase: phase, Start: start, End: end, Round: p.round, Batch: p.batch}
}

// enter ends the current phase and begins another.
func (w *stopwatch) enter(phase string) { w.enterAt(phase, time.Now()) }

func (w *stopwatch) enterAt(phase string, at time.Time) {
	if w.phase != nextPhase && at.After(w.lapStart) {
		w.spans = append(w.spans, w.lapPart.span(w.phase, w.lapStart, at))
		w.lapStart = at
	}
	w.phase, w.lapPart = phase, w.part
}

// beside adds a span that began together with the latest ones, which have ended.
func (w *stopwatch) beside(s Span) {
	at, _ := slices.BinarySearchFunc(w.spans, s.Start, func(s Span, t time.Time) int { return s.Start.Compare(t) })
	w.spans = slices.Insert(w.spans, at, s)
	w.hidden += min(s.End.Sub(s.Start), w.lapStart.Sub(s.Start))
	if s.End.After(w.lapStart) {
		w.lapStart = s.End
	}
}

// report puts the spans, and their sums, in a result.
func (w *stopwatch) report(r *Result) {
	sums := map[string]*time.Duration{
		partitionPhase: &r.Partition, waitPhase: &r.Wait, exchangePhase: &r.Exchange,
		unpackPhase: &r.Join, joinPhase: &r.Join, spillPhase: &r.Spill,
		filterPhase: &r.Filter, compressPhase: &r.Compress, decompressPhase: &r.Compress,
	}
	r.Spans, r.Hidden, r.Wall = w.spans, w.hidden, -w.hidden
	for _, span := range w.spans {
		took := span.End.Sub(span.Start)
		*sums[span.Phase] += took
		r.Wall += took
	}
}
