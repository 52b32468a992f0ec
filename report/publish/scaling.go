package publish

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/chart"
	"github.com/shufflebench/shufflebench/report/internal/units"
	"github.com/shufflebench/shufflebench/report/internal/versions"
)

// scalingPlots draws throughput against workers and against input size, for
// each family of cases that differ in nothing else.
func (d *document) scalingPlots(merges []*cases.Case) {
	merges = slices.DeleteFunc(slices.Clone(merges), func(c *cases.Case) bool { return c.First().InputBytes == 0 })
	input := func(c *cases.Case) int64 { return c.First().InputBytes }
	workers := func(c *cases.Case) int64 { return int64(c.First().Workers) }
	inAll := func(c *cases.Case) string { return units.Bytes(input(c)) + " of input in all" }
	each := func(c *cases.Case) string { return units.Bytes(input(c)/workers(c)) + " of input a worker" }
	count := func(c *cases.Case) string {
		if !c.Native() {
			return c.Engine() + ", " + parts(c)
		}
		return units.Plural(workers(c), "worker")
	}
	// Another engine's workers are only the parts of its tables.
	native := slices.DeleteFunc(slices.Clone(merges), func(c *cases.Case) bool { return !c.Native() })
	throughput := chart.Axis{Label: "throughput", Unit: chart.Rate}

	d.plots("scaling", "Throughput against workers", lines(
		chart.Lines{Title: "Scaling with workers", X: chart.Axis{Label: "workers", Log: true}, Y: throughput},
		append(families(native, inAll, workers), families(native, each, workers)...)))
	d.plots("scaling-size", "Throughput against input size", lines(
		chart.Lines{
			Title: "Scaling with input", X: chart.Axis{Label: "input of all workers", Unit: chart.Size, Log: true},
			Y: throughput,
		},
		families(merges, count, input)))
}

// families returns a series for each set of cases that have the same work,
// hardware, transport and held quantity, and differ in x.
func families(merges []*cases.Case, held func(*cases.Case) string, x func(*cases.Case) int64) (series []chart.Series) {
	var kinds []cases.Facts
	for _, group := range cases.GroupBy(merges, func(c *cases.Case) string { return work(c).Key() + held(c) }) {
		// One worker uses no transport, so it starts the line of each.
		alone := slices.DeleteFunc(slices.Clone(group), func(c *cases.Case) bool { return c.First().Workers > 1 })
		routes := cases.GroupBy(slices.DeleteFunc(group, func(c *cases.Case) bool { return c.First().Workers == 1 }),
			func(c *cases.Case) string { return c.First().Transport + " (" + c.First().MediaLabel() + ")" })
		if len(routes) == 0 {
			routes = [][]*cases.Case{nil}
		}
		for _, route := range routes {
			family := slices.Concat(alone, route)
			slices.SortStableFunc(family, func(a, b *cases.Case) int { return cmp.Compare(x(a), x(b)) })
			family = slices.CompactFunc(family, func(a, b *cases.Case) bool { return x(a) == x(b) })
			if len(family) < 2 {
				continue
			}
			s := chart.Series{Label: strings.ToUpper(family[0].First().Type) + ", " + held(family[0])}
			if len(route) > 0 && route[0].Native() {
				s.Label += ", " + route[0].First().Transport
			}
			for _, c := range family {
				s.Points = append(s.Points, chart.Point{X: float64(x(c)), Y: c.Pooled().Throughput()})
			}
			series, kinds = append(series, s), append(kinds, work(family[0]))
		}
	}
	for _, fact := range cases.Varying(kinds) {
		for i := range series {
			if value := kinds[i][fact]; value != "" {
				series[i].Label += ", " + fact + " " + value
			}
		}
	}
	return series
}

// work returns a case's hardware and settings, less those that scale.
func work(c *cases.Case) cases.Facts {
	facts := cases.Facts{"on": cmp.Or(processor(c), c.First().Type)}
	maps.Copy(facts, c.First().Params)
	maps.Copy(facts, cases.Identity(c.First()))
	delete(facts, "chunk-size")
	delete(facts, "engine") // the held quantity names it
	if !c.Native() {
		facts["version"] = versions.OfEngine(c.Engine(), c.First().Versions)
	}
	return facts
}
