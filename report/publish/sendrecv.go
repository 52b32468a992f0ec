package publish

import (
	"cmp"
	"slices"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/chart"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// sweeps returns the send/recv cases that differ only in size, smallest first.
func (d *document) sweeps() [][]*cases.Case {
	sweeps := cases.GroupBy(d.of(report.SendRecv), cases.WithoutSize)
	for _, sweep := range sweeps {
		slices.SortStableFunc(sweep, func(a, b *cases.Case) int { return cmp.Compare(a.First().Bytes, b.First().Bytes) })
	}
	return sweeps
}

func (d *document) sendRecvSection() {
	sweeps := d.sweeps()
	if len(sweeps) == 0 {
		return
	}
	d.Heading(2, "Send/recv")
	var rates, latencies []chart.Series
	var smallest, matrices []*cases.Case
	var rows [][]string
	for _, sweep := range sweeps {
		label := cases.WithoutSize(sweep[0])
		rate, latency := chart.Series{Label: label}, chart.Series{Label: label}
		if media := sweep[0].First().MediaLabel(); media != "" {
			rate.Label += " (" + media + ")"
		}
		for _, c := range sweep {
			pooled, time := c.Pooled(), c.Each(cases.Time).Median()
			rows = append(rows, []string{label, units.Bytes(pooled.Bytes), units.Count(len(pooled.WallNS)),
				units.Time(time), spread(c), tail(pooled, 99), bandwidth(pooled)})
			if size := float64(pooled.Bytes); size > 0 { // zero has no place on a logarithmic axis
				rate.Points = append(rate.Points, chart.Point{X: size, Y: pooled.Bandwidth()})
				latency.Points = append(latency.Points, chart.Point{X: size, Y: time})
			}
		}
		if len(rate.Points) > 1 {
			rates = append(rates, rate)
			if pingPong(sweep[0]) {
				latencies = append(latencies, latency)
			}
		}
		if pingPong(sweep[0]) {
			smallest = append(smallest, sweep[0])
		} else if sweep[0].First().Pattern == "matrix" {
			matrices = append(matrices, sweep[len(sweep)-1])
		}
	}
	size := chart.Axis{Label: "message size", Unit: chart.Size, Log: true}
	d.plots("bandwidth", "Bandwidth against message size", lines(
		chart.Lines{Title: "Bandwidth against size", X: size, Y: chart.Axis{Label: "bandwidth", Unit: chart.Rate, Log: true}}, rates))
	d.plots("latency", "Latency against message size", lines(
		chart.Lines{Title: "Latency against size", X: size, Y: chart.Axis{Label: "half a round trip, median", Unit: chart.Time, Log: true}}, latencies))
	d.distributionPlots("latency-distribution", "Distribution of latency", "half a round trip", smallest)
	d.heatMaps("pairs", matrices)
	d.Table([]string{"case", "size", "samples", "time", "range", "p99", "bandwidth"}, rows)
	d.Textf("The time is half a round trip for ping-pong, and that of a whole batch of messages for the other patterns.")
}

// pingPong reports whether a case's time is the latency of one message.
func pingPong(c *cases.Case) bool { return c.Setup["pattern"] == "pingpong" && c.First().Messages <= 2 }

// tail gives a high percentile only where the samples tell it from the maximum.
func tail(r *report.Run, p float64) string {
	if len(r.WallNS) < sample.Needed(p) {
		return units.None
	}
	return units.Time(r.Percentile(p))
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
		s := chart.Series{Label: c.Label + " (" + units.Plural(len(times), "sample") + ")", NoDots: len(times) > 1}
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
		heat := chart.Heat{Title: "Bandwidth per pair (" + pooled.MediaLabel() + "): " + c.Label, Ranks: pooled.Workers}
		for _, l := range pooled.Links {
			// Early result files time the pairs of a merge inside one card, which tells nothing.
			if l.Bandwidth() > 0 && (pooled.Benchmark != report.Merge || l.Medium != report.SameGPU) {
				heat.Cells = append(heat.Cells, chart.Cell{From: l.From, To: l.To, Rate: l.Bandwidth()})
			}
		}
		if len(heat.Cells) > 0 {
			charts = append(charts, heat)
		}
	}
	d.plots(kind, "Heat map of the bandwidth between each pair of ranks", charts)
}
