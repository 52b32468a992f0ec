package publish

import (
	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/chart"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

func (d *document) sendRecvSummary(b benchmarks.Benchmark) (header []string, rows [][]any) {
	for _, sweep := range d.sweeps(b) {
		smallest, largest := sweep[0], sweep[len(sweep)-1]
		rows = append(rows, []any{
			units.Count(len(smallest.Launches)), messageSize(smallest.First()), p50(smallest), p99(smallest.Pooled()),
			messageSize(largest.First()), bandwidth(largest.Pooled()), ofCeiling(largest.Bottleneck()),
		})
	}
	return []string{
		"launches", "smallest size", "its p50", "its p99", "largest size", "its bandwidth", "of ceiling",
	}, rows
}

// sendRecvOverview is the summary less the count of launches.
func (d *document) sendRecvOverview(b benchmarks.Benchmark) (header []string, rows [][]any) {
	header, rows = d.sendRecvSummary(b)
	for i := range rows {
		rows[i] = rows[i][1:]
	}
	return header[1:], rows
}

func (d *document) sendRecvSection(b benchmarks.Benchmark) {
	var rates, latencies []chart.Series
	var smallest, matrices []*cases.Case
	var rows [][]any
	for _, sweep := range d.sweeps(b) {
		label := sweep[0].SweepWords
		rate, latency := chart.Series{Label: label}, chart.Series{Label: label}
		if media := sweep[0].First().MediaLabel(); media != "" {
			rate.Label += " (" + media + ")"
		}
		for _, c := range sweep {
			pooled, time := c.Pooled(), c.Each(cases.Time).Median()
			rows = append(rows, []any{label, messageSize(pooled), units.Count(len(pooled.WallNS)),
				p50(c), spread(c), p99(pooled), bandwidth(pooled)})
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
		chart.Lines{
			Title: "Bandwidth against size", X: size, Y: chart.Axis{Label: "bandwidth", Unit: chart.Rate, Log: true},
		}, rates))
	d.plots("latency", "Latency against message size", lines(
		chart.Lines{
			Title: "Latency against size", X: size,
			Y: chart.Axis{Label: "half a round trip, median", Unit: chart.Time, Log: true},
		}, latencies))
	d.distributionPlots("latency-distribution", "Distribution of latency", "half a round trip", smallest)
	d.heatMaps("pairs", matrices)
	d.Table([]string{"case", "size", "samples", "p50", "range", "p99", "bandwidth"}, rows)
}

func sendsMessages(c *cases.Case) bool {
	return benchmarks.Named(c.First().Benchmark).Counts == benchmarks.Messages
}

const messageTimeNote = "A send/recv time is half a round trip for ping-pong, " +
	"one turn of every pair for a pair-by-pair stream, and otherwise that of a whole batch of messages."

// messageSize marks the size of a run with --traffic, which none of its messages need have.
func messageSize(r *report.Run) units.Quantity {
	if r.Params["traffic"] != "" {
		return units.ExactSize(r.Bytes).Marked("mean ")
	}
	return units.ExactSize(r.Bytes)
}

// pingPong reports whether a case's time is the latency of one message.
func pingPong(c *cases.Case) bool { return c.Setup["pattern"] == "pingpong" && c.First().Messages <= 2 }
