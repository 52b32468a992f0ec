package publish

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// noiseFindings says where a GPU was throttled or shared, a host was busy, or the times scatter.
func (d *document) noiseFindings() []page.Field {
	findings := d.noticed("Disturbed GPU", (*cases.Case).GPUWarnings)
	for _, sign := range []struct {
		name    string
		measure func(*cases.Case) float64
		from    float64
		words   func(float64) string
	}{
		{"Busy machine", (*cases.Case).Busy, cases.NotablyBusy, func(share float64) string {
			return "Other work took up to " + units.Percent(share) + " of the CPU time"
		}},
		{"Noisy launches", launchSpread, 1.25, func(ratio float64) string {
			return fmt.Sprintf("The slowest launch took up to %.2f times as long as the fastest", ratio)
		}},
		{"Noisy iterations", iterationSpread, 1.5, func(ratio float64) string {
			return fmt.Sprintf("Within a launch, the p90 is up to %.2f times the p50", ratio)
		}},
	} {
		measured := map[*cases.Case]float64{}
		var noisy []*cases.Case
		for _, c := range d.latest {
			if measured[c] = sign.measure(c); measured[c] >= sign.from {
				noisy = append(noisy, c)
			}
		}
		slices.SortStableFunc(noisy, func(a, b *cases.Case) int { return cmp.Compare(measured[b], measured[a]) })
		if len(noisy) > 0 {
			text := sign.words(measured[noisy[0]]) + ", in " + someCases(noisy) + "."
			findings = append(findings, page.Field{Name: sign.name, Value: text})
		}
	}
	return findings
}

func launchSpread(c *cases.Case) float64 {
	times := c.Each(cases.Time)
	return times[len(times)-1] / times[0]
}

// iterationSpread is that of the median launch. With under 20 iterations one stall would decide it.
func iterationSpread(c *cases.Case) float64 {
	return c.Each(func(r *report.Run) float64 {
		if len(r.WallNS) < 20 {
			return 1
		}
		return r.Percentile(90) / r.Percentile(50)
	}).Median()
}
