package external

import (
	"maps"
	"slices"

	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/report"
)

// describe gathers the figures of the run, while the engine still lives.
func (w *worker) describe(samples *harness.Samples) (report.Run, error) {
	run, err := w.Describe(harness.Account{}, samples)
	if err != nil {
		return run, err
	}
	engine := w.stated
	if slices.Contains(engine.OwnNS, 0) {
		engine.OwnNS = nil
	}
	if w.spec.Engine.SchedulerAddress != "" {
		engine.PeakBytes = 0 // only the client's is known
	}
	run.Benchmark, run.Engine, run.Params = report.Merge, &engine, map[string]string{"engine": engine.Name}
	run.Workers, run.Rows, run.InputBytes = w.spec.Workers, w.checker.Rows(), w.inputBytes
	run.Transport, run.Ranks[0].Phases = "", nil

	maps.Copy(w.versions, run.Versions) // an engine cannot restate ours
	run.Versions = w.versions
	maps.Copy(run.Environment, steering.OfEngines())
	return run, nil
}
