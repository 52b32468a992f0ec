package publish

import (
	"slices"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/chart"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

func overlaps(c *cases.Case) bool { return cases.Overlaps(c.First()) }

// phaseTable gives the time for which each phase was busy, and beside an exchange that
// overlaps others the part that was not hidden.
func (d *document) phaseTable(merges []*cases.Case) {
	phases := cases.PhaseNames(merges...)
	header := []string{"case", "result rows", "p50"}
	for _, phase := range phases {
		if header = append(header, phase); phase == cases.Exchange {
			header = append(header, "not hidden")
		}
	}
	var rows [][]any
	timed, overlap := false, slices.ContainsFunc(merges, overlaps)
	for _, c := range merges {
		row := []any{c.Words, units.Count(c.First().Rows), p50(c)}
		for _, phase := range phases {
			ns := c.Each(cases.Phase(phase)).Median()
			row, timed = append(row, timeIfAny(ns)), timed || ns > 0
			if phase == cases.Exchange {
				var cell any = "" // a column with nothing in it is left out
				if overlap {
					cell = notHidden(c)
				}
				row = append(row, cell)
			}
		}
		rows = append(rows, append(row, cases.JoinMethods(c.First())))
	}
	d.Table(append(header, "join method"), rows)
	if slices.ContainsFunc(merges, func(c *cases.Case) bool { return c.First().Params["shuffle-only"] == "true" }) {
		d.Textf("The result of a case that only shuffles is the rows that all ranks received.")
	}
	if timed {
		d.Textf("Each phase is that of its slowest rank, so the phases can add up to more than the time.")
	}
	if overlap {
		d.Textf("In batches the exchange overlaps other phases. Its column gives all the time that it was busy, " +
			"and only the part that was not hidden adds to the time.")
	}
}

func timeIfAny(ns float64) any {
	if ns > 0 {
		return units.Nanoseconds(ns)
	}
	return units.None
}

// notHidden gives what the exchange adds to a case's time. Without batches that is all of it.
func notHidden(c *cases.Case) any {
	ns := c.Each(cases.Exposed(cases.Exchange)).Median()
	if overlaps(c) {
		return units.Nanoseconds(ns) // 0 is a measurement
	}
	return timeIfAny(ns)
}

// phasePlots stacks what each phase adds to the time, so it leaves out the hidden part of an exchange.
func (d *document) phasePlots(b benchmarks.Benchmark, merges []*cases.Case) {
	parts := cases.PhaseNames(merges...)
	var bars []chart.Bar
	for _, c := range merges {
		bar := chart.Bar{Label: c.Words}
		for _, phase := range parts {
			bar.NS = append(bar.NS, c.Each(cases.Exposed(phase)).Median())
		}
		if slices.ContainsFunc(bar.NS, func(ns float64) bool { return ns > 0 }) {
			bars = append(bars, bar)
		}
	}
	if i := slices.Index(parts, cases.Exchange); i >= 0 && slices.ContainsFunc(merges, overlaps) {
		parts[i] = "exchange not hidden"
	}
	var charts []chart.Chart
	for some := range slices.Chunk(bars, 24) {
		charts = append(charts, chart.Shares{
			Title: "Phases of a " + b.Name, Label: "share of the sum of the phases", Parts: parts, Bars: some,
		})
	}
	d.plots("phases", "Each case's time, split into phases", charts)
}
