package report

import (
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
	"github.com/shufflebench/shufflebench/report/internal/versions"
)

// engineMerge prints a merge that another engine did.
func (p *printer) engineMerge(r *Run) {
	p.Fields(
		page.Field{Name: "Result", Value: r.mergeResult()},
		page.Field{Name: "Time", Value: r.mergeTime()},
		page.Field{Name: "Own clock", Value: r.ownClock()},
		page.Field{Name: "Throughput", Value: r.mergeThroughput()},
		page.Field{Name: "Peak memory", Value: r.processMemory()},
		page.Field{Name: "Engine", Value: r.describeEngine()},
		page.Field{Name: "Settings", Value: pairs(r.Params, "=")})
	p.phases(r, "time")
}

// engineName is empty for a native run. A run that failed may have only the parameter.
func (r *Run) engineName() string {
	if r.Engine != nil {
		return r.Engine.Name
	}
	return r.Params["engine"]
}

func (r *Run) describeEngine() string {
	return r.Engine.Name + prefixed(", version ", versions.OfEngine(r.Engine.Name, r.Versions)) +
		prefixed(", with ", pairs(r.Engine.Settings, "="))
}

// ownClock is empty unless the engine timed every iteration.
func (r *Run) ownClock() string {
	own := r.Engine.OwnNS
	if len(own) == 0 || len(own) != len(r.WallNS) || slices.Min(own) <= 0 {
		return ""
	}
	ratios := make([]float64, len(own))
	for i, ns := range own {
		ratios[i] = float64(r.WallNS[i]) / float64(ns)
	}
	return fmt.Sprintf("%s (p50 by the engine's clock); the harness adds %s",
		units.Time(sample.Of(own).Median()), units.Percent(sample.Of(ratios).Median()-1))
}

func (r *Run) processMemory() string {
	if r.Engine.PeakBytes == 0 {
		return ""
	}
	text := units.Bytes(r.Engine.PeakBytes) + " of host memory in the engine's processes"
	if r.Type == "gpu" {
		return text + "; GPU memory is not counted"
	}
	if r.InputBytes > 0 {
		text += fmt.Sprintf(", %.2f times the input", float64(r.Engine.PeakBytes)/float64(r.InputBytes))
	}
	return text
}
