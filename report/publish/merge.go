package publish

import (
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

func (d *document) mergeSummary(b benchmarks.Benchmark) (header []string, rows [][]any) {
	for _, c := range d.of(b) {
		pooled := c.Pooled()
		rows = append(rows, []any{
			c.Label, units.Count(len(c.Launches)), units.Nanoseconds(c.Each(cases.Time).Median()), spread(c),
			units.BytesPerSecond(pooled.Throughput()), bandwidth(pooled), peak(c),
		})
	}
	return []string{
		strings.ToLower(b.Title), "launches", "time", "range", "throughput", "bandwidth", "peak memory",
	}, rows
}

func (d *document) mergeSection(b benchmarks.Benchmark) {
	merges := d.of(b)
	d.phaseTable(merges)
	d.phasePlots(b, merges)
	d.scalingPlots(merges)
	d.distributionPlots(b.Name+"-distribution", "Distribution of iteration times", "time of an iteration", merges)
	d.heatMaps(b.Name+"-pairs", slices.DeleteFunc(merges, func(c *cases.Case) bool { return c.First().Workers < 3 }))
}
