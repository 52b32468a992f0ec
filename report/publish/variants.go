package publish

import (
	"strings"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// variantSection compares the merges that differ only in batches, Bloom filter and
// compression, under a heading of the given level. Its tables stop at mostRows.
func (d *document) variantSection(level, mostRows int) {
	groups := cases.FindAlternatives(d.latest, d.failures)
	if len(groups) == 0 {
		return
	}
	d.Heading(level, "Variants of the exchange")
	more := 0
	for _, a := range groups {
		rows := variantRows(a)
		shown := rows[:min(len(rows), mostRows)]
		if mostRows, more = mostRows-len(shown), more+len(rows)-len(shown); len(shown) == 0 {
			continue
		}
		d.Caption(variantCaption(a))
		d.Textf("%s", winner(a))
		d.Table([]string{
			"variant", "launches", "time", "ratio to plain", units.Percent(sample.Confidence) + " interval",
			"sent", "exchange busy", "not hidden",
		}, shown)
	}
	if more > 0 {
		d.Textf("The full report has %s.", units.Plural(more, "more row"))
	}
	d.Textf("Plain is the merge with none of these flags. A ratio is the median over all pairs of a variant's "+
		"launch and a plain one, so below 1 is faster. One variant beats another when a rank test over the launches "+
		"tells them apart, allowing for the number of variants, and the other takes at least "+
		"%s longer, or the suite's floor. That asks more than an interval that leaves out 1. "+
		"Only the part of the exchange that was not hidden adds to the time.", units.Percent(gate.DefaultFloor))
}

func variantCaption(a cases.Alternatives) string {
	r := a.Example
	how := cases.Workers(r)
	if r.Media() != "" {
		how += " (" + r.MediaLabel() + ")"
	}
	return commas(a.Tables, strings.ToUpper(r.Type), how, assignments(a.Detail, a.Detail.Names()))
}

// variantRows has the fastest first, and last those that failed.
func variantRows(a cases.Alternatives) (rows [][]any) {
	plain := a.Plain()
	for _, c := range a.Cases {
		var ratio, bounds string
		if c == plain {
			ratio = units.Ratio(1)
		} else if plain != nil {
			r := cases.TimeRatio(c, plain)
			ratio, bounds = units.Ratio(r.Estimate), interval(r)
		}
		rows = append(rows, []any{
			nameOf(c), units.Count(len(c.Launches)), units.Nanoseconds(c.Each(cases.Time).Median()), ratio, bounds,
			units.Size(c.Each(cases.SentBytes).Median()),
			timeIfAny(c.Each(cases.Phase(cases.Exchange)).Median()), notHidden(c),
		})
	}
	for _, r := range a.Failures {
		rows = append(rows, []any{cases.FlagsName(r) + " (failed)", "", units.None, "", "", "", "", ""})
	}
	return rows
}

func nameOf(c *cases.Case) string { return cases.FlagsName(c.First()) }

func interval(r cases.Ratio) string {
	if !r.Bounded() {
		return units.None
	}
	return units.Ratio(r.Low) + " to " + units.Ratio(r.High)
}

// link names what a run's bytes crossed, as in "tcp, loopback".
func link(r *report.Run) string { return commas(r.Transport, r.MediaLabel()) }
