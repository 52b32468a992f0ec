package publish

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/chart"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// A trend is a case's time over its sittings.
type trend struct {
	sittings []*cases.Case
	times    []float64
	// steps holds the first sitting of each new level, and levels the median
	// time of every level, the first included.
	steps  []int
	levels []float64
}

// newTrend takes one sample a sitting, not a launch: launches of one sitting
// share the machine's mood, and would make a step of every bad day.
func newTrend(sittings []*cases.Case) trend {
	t := trend{sittings: sittings}
	var logarithms []float64
	for _, sitting := range sittings {
		time := sitting.Each(cases.Time).Median()
		t.times, logarithms = append(t.times, time), append(logarithms, math.Log(time))
	}
	t.steps = sample.Steps(logarithms, math.Log1p(gate.DefaultFloor))
	for level := range len(t.steps) + 1 {
		from, to := t.span(level)
		t.levels = append(t.levels, sample.Of(t.times[from:to]).Median())
	}
	return t
}

func (t trend) span(level int) (from, to int) {
	bounds := slices.Concat([]int{0}, t.steps, []int{len(t.times)})
	return bounds[level], bounds[level+1]
}

func (t trend) change(step int) string {
	return fmt.Sprintf("%+.1f%%", 100*(t.levels[step+1]/t.levels[step]-1))
}

func (d *document) trendSection() {
	var stepped, level []trend
	for _, c := range d.all {
		if history := c.History(); len(history) > 1 {
			if t := newTrend(history); len(t.steps) > 0 {
				stepped = append(stepped, t)
			} else {
				level = append(level, t)
			}
		}
	}
	if len(stepped)+len(level) == 0 {
		return
	}
	d.Heading(2, "Trend")
	d.Textf("Cases with a history: %d; with a step in it: %d. A point is the launches of one commit that ran together. "+
		"A step is a change of %.0f%% or more, well outside the noise between points, with at least two points on each side.",
		len(stepped)+len(level), len(stepped), 100*gate.DefaultFloor)
	var rows [][]string
	var charts []chart.Chart
	for _, t := range append(stepped, level...) {
		for i, at := range t.steps {
			rows = append(rows, []string{t.sittings[at].Label, t.describe(at - 1), t.describe(at), units.Time(t.levels[i]), units.Time(t.levels[i+1]), t.change(i)})
		}
		charts = append(charts, t.chart())
	}
	d.Table([]string{"case", "last before the step", "first after it", "before", "after", "change"}, rows)
	d.plots("trend", "Time over the case's history, with its steps marked", charts)
}

// describe names a sitting by its day and commit, or else by its position.
func (t trend) describe(i int) string {
	first := t.sittings[i].First()
	var parts []string
	if !first.Started.IsZero() {
		parts = append(parts, first.Started.UTC().Format("2006-01-02"))
	}
	if commit := first.Versions["commit"]; commit != "" && commit != "unknown" {
		parts = append(parts, fmt.Sprintf("%.7s", commit))
	}
	if len(parts) == 0 {
		return "point " + strconv.Itoa(i+1)
	}
	return strings.Join(parts, " ")
}

func (t trend) chart() chart.Lines {
	const mostDots, labels = 300, 5
	c := chart.Lines{Title: t.sittings[0].Label, Y: chart.Axis{Label: "time", Unit: chart.Time}}
	many := len(t.times) > mostDots
	points := chart.Series{Label: "median of the launches", NoDots: many, NoLine: !many}
	for i, time := range t.times {
		points.Points = append(points.Points, chart.Point{X: float64(i), Y: time})
		if i%((len(t.times)+labels-1)/labels) == 0 {
			c.X.Ticks = append(c.X.Ticks, chart.Tick{At: float64(i), Label: t.describe(i)})
		}
	}
	levels := chart.Series{Label: "level", NoDots: true}
	for level, time := range t.levels {
		from, to := t.span(level)
		levels.Points = append(levels.Points,
			chart.Point{X: max(float64(from)-0.5, 0), Y: time}, chart.Point{X: min(float64(to)-0.5, float64(len(t.times)-1)), Y: time})
	}
	for i, at := range t.steps {
		c.Marks = append(c.Marks, chart.Tick{At: float64(at) - 0.5, Label: t.change(i) + " at " + t.describe(at)})
	}
	c.Series = []chart.Series{points, levels}
	return c
}
