package publish

import (
	"slices"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

func (d *document) mergeSummary(b benchmarks.Benchmark) (header []string, rows [][]any) {
	for _, c := range d.of(b) {
		pooled := c.Pooled()
		rows = append(rows, []any{
			units.Count(len(c.Launches)), p50(c), spread(c), p99(pooled),
			units.BytesPerSecond(pooled.Throughput()), bandwidth(pooled), peak(c),
		})
	}
	return []string{"launches", "p50", "range", "p99", "throughput", "bandwidth", "peak memory"}, rows
}

func (d *document) mergeOverview(b benchmarks.Benchmark) (header []string, rows [][]any) {
	for _, c := range d.of(b) {
		pooled, limit := c.Pooled(), c.Bottleneck()
		rows = append(rows, []any{
			p50(c), p99(pooled), units.BytesPerSecond(pooled.Throughput()), limit.Phase, ofCeiling(limit),
		})
	}
	// Beside a long description a browser would part a time from its unit, unless the header cannot be parted.
	return []string{"p50\u00a0time", "p99\u00a0time", "throughput", "limited by", "of ceiling"}, rows
}

func (d *document) mergeSection(b benchmarks.Benchmark) {
	merges := d.of(b)
	d.phaseTable(merges)
	d.distributionPlots(b.Name+"-distribution", "Distribution of iteration times", "time of an iteration", merges)
	d.heatMaps(b.Name+"-pairs", slices.DeleteFunc(merges, func(c *cases.Case) bool { return c.First().Workers < 3 }))
}
