package report

import (
	"fmt"

	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// savings words what batches, a Bloom filter and compression did to a merge's exchange.
// The fields of those that it ran without are empty.
func (r *Run) savings() []page.Field {
	return []page.Field{
		{Name: "Exchange", Value: r.overlap()},
		{Name: "Filter", Value: r.filtering()},
		{Name: "Compression", Value: r.compression()},
	}
}

func (r *Run) overlap() string {
	exposed := r.exposedNS()
	if len(exposed) == 0 {
		return ""
	}
	return fmt.Sprintf("busy for %s; %s was not hidden behind other work (each the p50 of the slowest rank)",
		units.Time(sample.Of(r.exchangeNS()).Median()), units.Time(sample.Of(exposed).Median()))
}

// filtered reports whether the ranks used a Bloom filter, even one that dropped nothing.
func (r *Run) filtered() bool {
	return r.total(func(k Rank) int64 { return k.FilterBytes + k.FilteredRows }) > 0
}

func (r *Run) filtering() string {
	if !r.filtered() {
		return ""
	}
	dropped := r.total(func(k Rank) int64 { return k.FilteredRows })
	input := r.total(func(k Rank) int64 { return k.InputRows })
	return fmt.Sprintf("dropped %s of %s (%s) before the exchange; the Bloom filter itself is %s of the bytes sent",
		units.Count(dropped), units.Plural(input, "input row"), units.Percent(float64(dropped)/float64(input)),
		units.Bytes(r.total(func(k Rank) int64 { return k.FilterBytes })))
}

func (r *Run) compression() string {
	before := r.total(func(k Rank) int64 { return k.UncompressedBytes })
	if before == 0 {
		return ""
	}
	after := r.total(func(k Rank) int64 { return k.SentBytes })
	return fmt.Sprintf("%s before, %s sent (%s of the size)",
		units.Bytes(before), units.Bytes(after), units.Percent(float64(after)/float64(before)))
}

// shownPhases returns the run's phases. An exchange that overlaps others is named as busy
// time, and followed by its part that was not hidden.
func (r *Run) shownPhases() (shown []Phase) {
	exposed := r.exposedNS()
	for _, phase := range r.Phases {
		if phase.Name == "exchange" && len(exposed) > 0 {
			shown = append(shown, Phase{Name: "exchange busy", NS: phase.NS}, Phase{Name: "not hidden", NS: exposed})
		} else {
			shown = append(shown, phase)
		}
	}
	return shown
}

func (p *printer) overlapNote(r *Run) {
	if len(r.exposedNS()) > 0 {
		p.Textf("The exchange overlaps other phases, so the phases do not add up to the iteration. " +
			"A rank's time is its other phases and the part of its exchange that was not hidden. " +
			"Bandwidth is taken over all the time that the exchange was busy.")
	}
}
