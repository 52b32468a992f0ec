package publish

import (
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/chart"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// timelinePlot draws what each rank did in the median iteration of the case's median launch.
func (d *document) timelinePlot(c *cases.Case) {
	run := c.Typical()
	timeline, ok := timelineChart(run)
	if !ok || d.files == nil {
		return
	}
	timeline.Title = "Timeline: " + c.Words

	wall, which := float64(run.WallNS[run.Timeline.Iteration]), "the median iteration"
	if wall != run.Percentile(50) {
		which = "an iteration near the median"
	}
	var notes string
	if cases.Overlaps(run) {
		notes += "; the thin rows are the exchange, which runs beside the other phases"
	}
	if run.Timeline.Truncated {
		notes += "; it had too many spans to store, so the rows stop early"
	}
	d.Textf("The timeline shows what each rank did in %s, which took %s, without the untimed checks%s.",
		which, units.Time(wall), notes)
	d.plots("timeline", "Each rank's phases in one iteration", []chart.Chart{timeline})
}

// timelineChart returns false for a run with no timeline, or with one that does not fit the run.
func timelineChart(run *report.Run) (timeline chart.Timeline, ok bool) {
	t := run.Timeline
	if t == nil || len(t.Spans) == 0 || t.Iteration < 0 || t.Iteration >= len(run.WallNS) {
		return timeline, false
	}
	timeline = chart.Timeline{Label: "time since the rank left the barrier", NS: float64(run.WallNS[t.Iteration])}
	overlaps := cases.Overlaps(run)
	for _, spans := range t.Spans {
		var row []chart.Span
		for _, span := range spans {
			phase, start, length := span[0], float64(span[1]), float64(span[2])
			if phase < 0 || phase >= int64(len(run.Phases)) {
				return timeline, false
			}
			name := run.Phases[phase].Name
			row = append(row, chart.Span{
				Phase: name, Start: start, End: start + length, Concurrent: overlaps && name == cases.Exchange,
			})
			timeline.NS = max(timeline.NS, start+length)
		}
		timeline.Ranks = append(timeline.Ranks, row)
	}
	return timeline, timeline.NS > 0
}
