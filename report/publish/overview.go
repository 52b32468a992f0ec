package publish

import (
	"slices"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// These keep the first page to about 150 lines, however many cases there are.
const (
	overviewFindings = 5  // of each kind
	overviewRows     = 60 // of all tables together
	overviewSweeps   = 15 // the part of those that merges must leave to send/recv
)

// overview writes the first page: the findings, and a row for each case.
func (d *document) overview() {
	d.Heading(1, title)
	d.opening()
	if findings := d.conclusions(); len(slices.Concat(findings...)) > 0 {
		d.Heading(2, "Findings")
		d.findingList(findings, overviewFindings)
	}
	if len(d.latest) == 0 {
		return
	}
	d.Heading(2, "Cases")
	room, later, more := overviewRows, len(d.allSweeps()), 0
	for _, b := range benchmarks.All {
		header, rows := renderers[b.Counts].overview(d, b)
		later -= len(rows)
		shown := min(len(rows), room-min(later, overviewSweeps))
		d.caseTable(b, header, rows[:shown], true)
		room, more = room-shown, more+len(rows)-shown
	}
	if more > 0 {
		d.Textf("The tables of all figures have %s.", units.Plural(more, "more row"))
	}
	notes := percentileNote + " " + ceilingNote
	if slices.ContainsFunc(d.latest, sendsMessages) {
		notes += " " + messageTimeNote
	}
	d.Textf("%s", notes)
	for _, merges := range d.ofRows() {
		d.phasePlots(benchmarks.Named(merges[0].First().Benchmark), merges)
		if len(merges) == 1 {
			d.timelinePlot(merges[0])
		}
	}
}

const ceilingNote = "A ceiling is a plain copy that was timed in the same launch: of the bytes sent where the " +
	"exchange limits a case, from the host to the GPU where a spill does, and otherwise of its input. " +
	"A network has none."

func ofCeiling(b report.Bottleneck) string {
	if b.OfCeiling == 0 {
		return ""
	}
	return units.Percent(b.OfCeiling)
}
