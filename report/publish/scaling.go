package publish

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/chart"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// scalingSection shows how the merges scale with workers and with input size.
func (d *document) scalingSection(merges []*cases.Case) {
	all, bySize := scalings(merges), sizeSeries(merges)
	if len(all) > 0 || d.files != nil && len(bySize) > 0 {
		d.Heading(2, "Scaling")
	}
	for i, s := range all {
		d.Caption(s.title())
		d.Textf("%s", s.sentence())
		if i < mostPlots {
			d.plots("scaling", s.kind.name+" with workers, against its ideal", []chart.Chart{s.chart()})
		}
		d.Table(s.table())
	}
	if d.files != nil && len(all) > mostPlots {
		d.Textf("Only the first %d have a plot; report on fewer files to see the others.", mostPlots)
	}
	if len(all) > 0 {
		d.Textf("Strong scaling holds the whole input, and weak scaling the input of each worker. " +
			"The speed-up is the input merged in a given time, over that with the fewest workers, from median times. " +
			"The efficiency is the speed-up over the ideal one.")
	}
	d.plots("scaling-size", "Throughput against input size", lines(
		chart.Lines{
			Title: "Scaling with input", X: chart.Axis{Label: "input of all workers", Unit: chart.Size, Log: true},
			Y: chart.Axis{Label: "throughput", Unit: chart.Rate},
		},
		bySize))
}

// title names the kind of scaling, and tells the family from the report's others.
func (s scaling) title() string { return s.kind.name + ": " + s.label }

// sentence gives the efficiency with the most workers, what they share, and the ideal.
func (s scaling) sentence() string {
	last := s.last()
	return s.kind.name + " from " + units.Count(s.points[0].workers) + " to " + units.Plural(last.workers, "worker") +
		" has an efficiency of " + units.Percent(last.efficiency()) + ". " + s.caveat()
}

// caveat says what the workers share, if anything, and so which ideal they are held to.
func (s scaling) caveat() string {
	return strings.TrimSpace(s.sharing() + " The ideal is " + s.ideal() + ".")
}

func (s scaling) table() (header []string, rows [][]any) {
	for _, p := range s.points {
		var count string
		if p.hardware.count > 0 {
			count = units.Count(p.hardware.count)
		}
		rows = append(rows, []any{
			p.Words, units.Count(p.workers), count, units.Nanoseconds(p.time),
			units.Ratio(p.speedUp), units.Ratio(p.ideal), units.Percent(p.efficiency()),
		})
	}
	return []string{"case", "workers", s.last().hardware.unit + "s", "p50", "speed-up", "ideal", "efficiency"}, rows
}

func (s scaling) chart() chart.Lines {
	measured := chart.Series{Label: "measured, with its efficiency at each point"}
	ideal := chart.Series{Label: "ideal", Ideal: true}
	workers := chart.Axis{Label: "workers", Log: true}
	for _, p := range s.points {
		x := float64(p.workers)
		measured.Points = append(measured.Points, chart.Point{X: x, Y: p.speedUp})
		measured.PointLabels = append(measured.PointLabels, units.Percent(p.efficiency()))
		ideal.Points = append(ideal.Points, chart.Point{X: x, Y: p.ideal})
		workers.Ticks = append(workers.Ticks, chart.Tick{At: x, Label: strconv.Itoa(p.workers)})
	}
	return chart.Lines{
		Title: s.title(), X: workers, Series: []chart.Series{measured, ideal}, Note: s.caveat(),
		// An ideal that grows with the workers is straight only if both axes are logarithmic.
		Y: chart.Axis{Label: "speed-up over " + units.Plural(s.points[0].workers, "worker"), Log: !s.flat()},
	}
}

// sizeSeries returns throughput against input size, for each set of cases that differ in nothing else.
func sizeSeries(merges []*cases.Case) (series []chart.Series) {
	input := func(c *cases.Case) int64 { return c.First().InputBytes }
	name := func(c *cases.Case) string {
		r := c.First()
		switch {
		case !c.Native():
			return strings.ToUpper(r.Type) + ", " + c.Engine() + ", " + parts(c)
		case r.Workers == 1:
			return strings.ToUpper(r.Type) + ", 1 worker"
		}
		return strings.ToUpper(r.Type) + ", " + units.Plural(r.Workers, "worker") + ", " + r.Transport
	}
	settings := func(c *cases.Case) cases.Facts {
		facts := work(c)
		delete(facts, "chunk-size")
		return facts
	}
	key := func(c *cases.Case) string {
		return name(c) + c.First().MediaLabel() + c.Setup["workers per GPU"] + "/" + c.Setup["workers per host"] +
			settings(c).Key()
	}
	var facts []cases.Facts
	merges = slices.DeleteFunc(slices.Clone(merges), func(c *cases.Case) bool { return input(c) == 0 })
	for _, family := range cases.GroupBy(merges, key) {
		slices.SortStableFunc(family, func(a, b *cases.Case) int { return cmp.Compare(input(a), input(b)) })
		family = slices.CompactFunc(family, func(a, b *cases.Case) bool { return input(a) == input(b) })
		if len(family) < 2 {
			continue
		}
		s := chart.Series{Label: name(family[0])}
		for _, c := range family {
			s.Points = append(s.Points, chart.Point{X: float64(input(c)), Y: c.Pooled().Throughput()})
		}
		series, facts = append(series, s), append(facts, settings(family[0]))
	}
	for i, suffix := range differences(facts) {
		series[i].Label += suffix
	}
	return series
}

// differences words, for each set of facts, those on which the sets do not all agree.
func differences(all []cases.Facts) []string {
	texts := make([]string, len(all))
	for _, name := range cases.Varying(all) {
		for i, facts := range all {
			if facts[name] != "" {
				texts[i] += ", " + name + strings.TrimSuffix(" "+facts[name], " true")
			}
		}
	}
	return texts
}
