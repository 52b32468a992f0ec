package publish

import (
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/chart"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

func (d *document) mergeSummary(b benchmarks.Benchmark) (header []string, rows [][]string) {
	for _, c := range d.of(b) {
		pooled := c.Pooled()
		rows = append(rows, []string{
			c.Label, units.Count(len(c.Launches)), units.Time(c.Each(cases.Time).Median()), spread(c),
			units.Rate(pooled.Throughput()), bandwidth(pooled), peak(c),
		})
	}
	return []string{
		strings.ToLower(b.Title), "launches", "time", "range", "throughput", "bandwidth", "peak memory",
	}, rows
}

func (d *document) mergeSection(b benchmarks.Benchmark) {
	merges := d.of(b)
	var phases []string
	for _, c := range merges {
		for _, phase := range c.First().Phases {
			if !slices.Contains(phases, phase.Name) && len(phases) < chart.MostSeries {
				phases = append(phases, phase.Name)
			}
		}
	}
	var rows [][]string
	var bars []chart.Bar
	for _, c := range merges {
		row := []string{c.Label, units.Count(c.First().Rows), units.Time(c.Each(cases.Time).Median())}
		bar := chart.Bar{Label: c.Label}
		for _, phase := range phases {
			ns, cell := c.Each(cases.Phase(phase)).Median(), units.None
			if ns > 0 {
				cell = units.Time(ns)
			}
			row, bar.NS = append(row, cell), append(bar.NS, ns)
		}
		rows = append(rows, append(row, cases.JoinMethods(c.First())))
		if slices.ContainsFunc(bar.NS, func(ns float64) bool { return ns > 0 }) {
			bars = append(bars, bar)
		}
	}
	d.Table(slices.Concat([]string{"case", "result rows", "time"}, phases, []string{"join method"}), rows)
	if slices.ContainsFunc(merges, func(c *cases.Case) bool { return c.First().Params["shuffle-only"] == "true" }) {
		d.Textf("The result of a case that only shuffles is the rows that all ranks received.")
	}
	if len(bars) > 0 {
		d.Textf("Each phase is that of its slowest rank, so the phases can add up to more than the time.")
	}
	var charts []chart.Chart
	for some := range slices.Chunk(bars, 24) {
		charts = append(charts, chart.Shares{
			Title: "Phases of a " + b.Name, Label: "share of the sum of the phases", Parts: phases, Bars: some,
		})
	}
	d.plots("phases", "Each case's time, split into phases", charts)
	d.scalingPlots(merges)
	d.distributionPlots(b.Name+"-distribution", "Distribution of iteration times", "time of an iteration", merges)
	d.heatMaps(b.Name+"-pairs", slices.DeleteFunc(merges, func(c *cases.Case) bool { return c.First().Workers < 3 }))
}
