package publish

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/chart"
	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// A trend is a case's time over its sittings.
type trend struct {
	sittings cases.Line
	times    []float64
	// changes and fitted are in logarithms of the times.
	changes []sample.Change
	fitted  []float64
}

// trends returns the lines that have a history, those with a change first.
func trends(lines []cases.Line) []trend {
	var changed, level []trend
	for _, line := range lines {
		if len(line) < 2 {
			continue
		}
		if t := newTrend(line); len(t.changes) > 0 {
			changed = append(changed, t)
		} else {
			level = append(level, t)
		}
	}
	return append(changed, level...)
}

// newTrend takes one sample a sitting, not a launch: launches of one sitting
// share the machine's mood, and would make a step of every bad day.
func newTrend(sittings cases.Line) trend {
	t := trend{sittings: sittings}
	var logarithms []float64
	for _, sitting := range sittings {
		time := sitting.Each(cases.Time).Median()
		t.times, logarithms = append(t.times, time), append(logarithms, math.Log(time))
	}
	t.changes, t.fitted = sample.Changes(logarithms, math.Log1p(t.floor()))
	return t
}

// label is the name that a suite gave the case, or else its description.
func (t trend) label() string {
	c := t.sittings[0]
	if c.First().Case == "" {
		return c.Words
	}
	return c.Label
}

func (t trend) floor() float64 {
	return cmp.Or(t.sittings[len(t.sittings)-1].First().Limits.Floor, gate.DefaultFloor)
}

func signed(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }

func size(c sample.Change) string { return signed(math.Exp(c.After - c.Before)) }

func kind(c sample.Change) string {
	if c.Drift() {
		return "drift"
	}
	return "step"
}

// when places a change in time, as in "at 2026-01-14 c000012".
func (t trend) when(c sample.Change) string {
	if c.Drift() {
		return "from " + t.describe(c.From) + " to " + t.describe(c.To)
	}
	return "at " + t.describe(c.To)
}

// changedAt words what differs between a sitting and the one before it.
func (t trend) changedAt(i int) string {
	return cmp.Or(strings.Join(cases.Differences(t.sittings[i-1], t.sittings[i]), "; "),
		"nothing that is recorded changed")
}

// finding words a change, and for a step what changed in the environment with it.
func (t trend) finding(c sample.Change) page.Field {
	text := t.label() + ": " + size(c) + " " + t.when(c)
	if c.Drift() {
		return page.Field{Name: "Drift", Value: text}
	}
	return page.Field{Name: "Step", Value: text + ": " + t.changedAt(c.To)}
}

func (d *document) trendSection() {
	if len(d.trends) == 0 {
		return
	}
	var rows [][]any
	var steps []page.Field
	var charts []chart.Chart
	stepped, drifted := 0, 0
	for _, t := range d.trends {
		for _, c := range t.changes {
			rows = append(rows, []any{t.label(), kind(c), t.describe(c.From), t.describe(c.To),
				units.Nanoseconds(math.Exp(c.Before)), units.Nanoseconds(math.Exp(c.After)), size(c)})
			if !c.Drift() {
				steps = append(steps, t.finding(c))
			}
		}
		if slices.ContainsFunc(t.changes, sample.Change.Drift) {
			drifted++
		}
		if slices.ContainsFunc(t.changes, func(c sample.Change) bool { return !c.Drift() }) {
			stepped++
		}
		charts = append(charts, t.chart())
	}
	d.Heading(2, "Trend")
	d.Textf("Cases with a history: %d; with a step in it: %d; with a drift: %d. "+
		"A point is the launches of one build that ran together. "+
		"A step is a change of %.0f%% or more, or of the case's own floor, "+
		"that lies well outside the noise between points "+
		"and has at least two points on each side. A drift is such a change spread over five points or more.",
		len(d.trends), stepped, drifted, 100*gate.DefaultFloor)
	d.Table([]string{"case", "kind", "last before", "first after", "before", "after", "change"}, rows)
	d.Fields(steps...)
	d.latestChanges(allRows)
	d.plots("trend", "Time over the case's history, with its steps and drifts marked", charts)
}

// lastRatio returns the latest point's time over the one before.
func (t trend) lastRatio() float64 { return t.times[len(t.times)-1] / t.times[len(t.times)-2] }

// latestChanges gives each case's latest point against the one before. It stops at mostRows cases.
func (d *document) latestChanges(mostRows int) {
	var rows [][]any
	for _, t := range d.trends[:min(len(d.trends), mostRows)] {
		last := len(t.times) - 1
		rows = append(rows, []any{
			t.label(), units.Count(len(t.times)),
			units.Nanoseconds(t.times[last-1]), units.Nanoseconds(t.times[last]), signed(t.lastRatio()),
		})
	}
	d.Table([]string{"history", "points", "previous", "latest", "change"}, rows)
	if more := len(d.trends) - mostRows; more > 0 {
		d.Textf("The full report has the history of %s.", units.Plural(more, "more case"))
	}
}

// changeFindings has the cases whose latest point moved, the slower before the faster, and then each case's
// latest step or drift. One point is not a step yet, but it is the one that a nightly's reader came for.
func (d *document) changeFindings() (findings []page.Field) {
	factor := func(t trend) float64 { return max(t.lastRatio(), 1/t.lastRatio()) }
	occasion := func(t trend) string {
		last := len(t.times) - 1
		return " at " + t.describe(last) + ", on one point: " + t.changedAt(last)
	}
	for _, slower := range []bool{true, false} {
		moved := slices.DeleteFunc(slices.Clone(d.trends), func(t trend) bool {
			return factor(t) < 1+t.floor() || t.lastRatio() > 1 != slower
		})
		slices.SortStableFunc(moved, func(a, b trend) int { return cmp.Compare(factor(b), factor(a)) })
		for _, same := range cases.GroupBy(moved, occasion) {
			var changes []string
			for _, t := range same {
				changes = append(changes, t.label()+": "+signed(t.lastRatio()))
			}
			findings = append(findings, page.Field{Name: "Latest", Value: some(changes) + occasion(same[0])})
		}
	}
	for _, t := range d.trends {
		if len(t.changes) > 0 {
			findings = append(findings, t.finding(t.changes[len(t.changes)-1]))
		}
	}
	return findings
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
	c := chart.Lines{Title: t.label(), Y: chart.Axis{Label: "time", Unit: chart.Time}}
	many := len(t.times) > mostDots
	points := chart.Series{Label: "median of the launches", NoDots: many, NoLine: !many}
	levels := chart.Series{Label: "level", NoDots: true}
	level := func(x float64, i int) {
		levels.Points = append(levels.Points, chart.Point{X: x, Y: math.Exp(t.fitted[i])})
	}
	for i, time := range t.times {
		points.Points = append(points.Points, chart.Point{X: float64(i), Y: time})
		if i%((len(t.times)+labels-1)/labels) == 0 {
			c.X.Ticks = append(c.X.Ticks, chart.Tick{At: float64(i), Label: t.describe(i)})
		}
		if slices.ContainsFunc(t.changes, func(c sample.Change) bool { return !c.Drift() && c.To == i }) {
			level(float64(i)-0.5, i-1) // a step is drawn upright, between its two points
			level(float64(i)-0.5, i)
		}
		level(float64(i), i)
	}
	for _, change := range t.changes {
		mark := chart.Tick{At: float64(change.To) - 0.5, Label: size(change) + " " + t.when(change)}
		if change.Drift() {
			mark = chart.Tick{At: float64(change.From), Label: "drift of " + size(change) + " from here"}
		}
		c.Marks = append(c.Marks, mark)
	}
	c.Series = []chart.Series{points, levels}
	return c
}
