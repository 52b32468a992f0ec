package external

import (
	"encoding/json"
	"fmt"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/proctree"
	"github.com/shufflebench/shufflebench/internal/verify"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// A worker is the one rank of a job.
type worker struct {
	*harness.Rank
	spec Spec
	// gpus are those that the engine may use; none on the CPU.
	gpus []cuda.Info
	tree *proctree.Tree

	join       plainJoin
	inputBytes int64
	checker    *verify.ResultChecker

	engine *process
	// stated and versions gather what goes into the result.
	stated   report.Engine
	versions map[string]string
	// ownNS is the last join's time by the engine's clock.
	ownNS int64
	timed bool // the warm-up is over
}

// Work is the life of the worker. spec is a Spec as JSON.
func Work(g *group.Group, spec []byte, send func(message []byte) error) (err error) {
	w := &worker{versions: map[string]string{}}
	if err := json.Unmarshal(spec, &w.spec); err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	if w.tree, err = proctree.Adopt(); err != nil {
		return err
	}
	if w.gpus, err = w.spec.Placement.GPUs(); err != nil {
		return err
	}
	setup := harness.Setup{Group: g, Send: send, Settings: w.spec.Settings, ChildrenCPU: w.tree.CPUTime}
	if w.gpus = w.gpus[:min(len(w.gpus), w.spec.Workers)]; len(w.gpus) > 0 {
		setup.GPU = &w.gpus[0]
	}
	if w.Rank, err = harness.Open(setup); err != nil {
		return err
	}
	if err = w.run(); err != nil && w.engine != nil {
		_ = w.engine.kill() // err is the cause, or says already that this failed
	}
	return w.Close(err)
}

func (w *worker) run() error {
	var in input
	err := w.Busy("open", func() (err error) {
		in, err = w.spec.input(w.CPUs)
		return err
	})
	if err != nil {
		return err
	}
	w.join = newPlainJoin(w.spec.Join, in.schemas)
	// The engine starts first, so that it refuses a job before the tables are made.
	if err := w.startEngine(); err != nil {
		return err
	}
	if err := w.load(in); err != nil {
		return err
	}
	samples, err := w.Measure(w.loop())
	if err != nil {
		return err
	}
	run, err := w.describe(samples)
	if err != nil {
		return err
	}
	if err := w.engine.finish(); err != nil {
		return err
	}
	return w.Report(run, samples)
}
