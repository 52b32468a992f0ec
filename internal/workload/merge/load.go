package merge

import (
	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/verify"
	"github.com/shufflebench/shufflebench/shuffle"
)

// loadGenerated plans the memory and then makes the tables and their checker.
func (w *Worker) loadGenerated() error {
	g := w.spec.Generated
	d := w.generatedDemand(g)
	if err := w.plan(d); err != nil || w.spec.DryRun {
		return err
	}
	err := w.Busy("generate", func() (err error) {
		if rank := int(w.Group.Rank()); w.spec.OneTable() {
			w.inputs = make([]*columnar.Table, 1)
			w.inputs[left], err = g.Left(w.inputPool(), rank)
		} else {
			w.inputs = make([]*columnar.Table, 2)
			w.inputs[left], w.inputs[right], err = g.Tables(w.inputPool(), rank)
		}
		return err
	})
	if err != nil {
		return err
	}
	return w.newChecker(d.Options.Broadcast, w.inputs)
}

func (w *Worker) newChecker(broadcast shuffle.Side, tables []*columnar.Table) (err error) {
	if err := w.Progress("working out the answer", 0, 0); err != nil {
		return err
	}
	w.Group.Enter("expected answer")
	job := verify.Job{
		Join: w.spec.Join, ShuffleOnly: w.spec.ShuffleOnly,
		BroadcastLeft: broadcast == shuffle.Left, BroadcastRight: broadcast == shuffle.Right,
		Threads: w.Threads,
	}
	if w.spec.Files == nil && w.spec.Dataset == nil {
		job.Generated = &w.spec.Generated
	}
	w.checker, err = verify.New(w.Group, w.Transport, job, tables...)
	return err
}

// inputPool returns the pool that the input tables live in.
func (w *Worker) inputPool() *memory.Pool {
	if w.spill != nil {
		return w.spill
	}
	return w.pool
}
