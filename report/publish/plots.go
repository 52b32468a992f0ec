package publish

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/chart"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// mostPlots is how many plots of one kind a report holds.
const mostPlots = 12

// plots adds charts of one kind, in files named after it.
func (d *document) plots(kind, description string, charts []chart.Chart) {
	if d.files == nil {
		return
	}
	for _, c := range charts[:min(len(charts), mostPlots)] {
		path := "plots/" + kind + ".svg"
		if d.plotted[kind]++; d.plotted[kind] > 1 {
			path = fmt.Sprintf("plots/%s-%d.svg", kind, d.plotted[kind])
		}
		picture, err := c.SVG()
		d.files[path], d.err = picture, errors.Join(d.err, err)
		d.Image(description, d.root+path)
	}
	if len(charts) > mostPlots {
		d.Textf("%d more such plots are left out; report on fewer files to see them.", len(charts)-mostPlots)
	}
}

// lines spreads series over as many charts like template as they need.
func lines(template chart.Lines, series []chart.Series) (charts []chart.Chart) {
	if len(series) == 0 {
		return nil
	}
	count := (len(series) + chart.MostSeries - 1) / chart.MostSeries
	for some := range slices.Chunk(series, (len(series)+count-1)/count) {
		template.Series = some
		charts = append(charts, template)
	}
	return charts
}

// distributionPlots draws, for each case, the share of all its iterations that
// took no longer than a given time.
func (d *document) distributionPlots(kind, title, axis string, all []*cases.Case) {
	if d.files == nil {
		return
	}
	var series []chart.Series
	for _, c := range all {
		times := sample.Of(c.Pooled().Times())
		s := chart.Series{Label: c.Words + " (" + units.Plural(len(times), "sample") + ")", NoDots: len(times) > 1}
		steps := min(len(times), 100)
		for step := range steps + 1 {
			p := 100 * float64(step) / float64(steps)
			s.Points = append(s.Points, chart.Point{X: times.Percentile(p), Y: p})
		}
		series = append(series, s)
	}
	d.plots(kind, title, lines(chart.Lines{
		Title: title,
		X:     chart.Axis{Label: axis, Unit: chart.Time, Log: true},
		Y:     chart.Axis{Label: "iterations this fast or faster", Unit: chart.Percent},
	}, series))
}

func (d *document) heatMaps(kind string, all []*cases.Case) {
	var charts []chart.Chart
	for _, c := range all {
		pooled := c.Pooled()
		heat := chart.Heat{Title: "Bandwidth per pair (" + pooled.MediaLabel() + "): " + c.Words, Ranks: pooled.Workers}
		concurrent := benchmarks.Named(pooled.Benchmark).ConcurrentPairs
		for _, l := range pooled.Links {
			// Early result files time concurrent pairs inside one card, which tells nothing.
			if l.Bandwidth() > 0 && (!concurrent || l.Medium != report.SameGPU) {
				heat.Cells = append(heat.Cells, chart.Cell{From: l.From, To: l.To, Rate: l.Bandwidth()})
			}
		}
		if len(heat.Cells) > 0 {
			charts = append(charts, heat)
		}
	}
	d.plots(kind, "Heat map of the bandwidth between each pair of ranks", charts)
}
