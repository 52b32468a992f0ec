package merge

import (
	"runtime"
	"time"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/turns"
	"github.com/shufflebench/shufflebench/internal/verify"
)

// extraWarmups bounds the warm-ups that are added while a pool is still growing.
const extraWarmups = 5

// iterate runs one merge and checks it. Only the call of Merge is timed, and the
// barriers keep every rank's untimed work away from every other's timed work.
func (w *Worker) iterate() error {
	if err := w.discardResult(); err != nil {
		return err
	}
	w.receivedRows = 0

	var err error
	w.Group.Enter("barrier")
	if w.options.Start, err = w.Group.Barrier(); err != nil {
		return err
	}
	if w.result, err = w.shuffler.Merge(w.inputs[left], w.inputs[right], w.options); err != nil {
		return err
	}
	w.Group.Enter("barrier")
	if _, err := w.Group.Barrier(); err != nil {
		return err
	}

	w.Group.Enter("check")
	if w.spill == nil {
		if err := w.checkReceived(w.result.Left, w.result.Right); err != nil {
			return err
		}
	}
	if err := w.checker.Output(w.result.Output...); err != nil {
		return err
	}
	return w.checker.Verify()
}

func (w *Worker) checkReceived(left, right *columnar.Table) error {
	w.receivedRows += rows(left, right)
	return w.checker.Received(left, right)
}

// inspectRound checks the tables of one round of a spilling merge, and poisons them.
func (w *Worker) inspectRound(left, right *columnar.Table) error {
	if err := w.checkReceived(left, right); err != nil {
		return err
	}
	return verify.Poison(w.inputs[:], left, right)
}

// discardResult poisons the last result's buffers and releases them. The next
// iteration gets the same ones, and must not find the right answer already there.
func (w *Worker) discardResult() error {
	if w.result == nil {
		return nil
	}
	w.Group.Enter("poison")
	err := verify.Poison(w.inputs[:], append([]*columnar.Table{w.result.Left, w.result.Right}, w.result.Output...)...)
	w.result.Release()
	w.result = nil
	return err
}

// warmUp runs the untimed iterations and returns their number. If the last of
// them made a pool grow, the next may too, so it adds more until none does.
func (w *Worker) warmUp() (done int64, err error) {
	for growing := false; done < w.spec.Warmups || growing && done < w.spec.Warmups+extraWarmups; done++ {
		if err := w.Progress("warm-up", done, max(w.spec.Warmups, done+1)); err != nil {
			return 0, err
		}
		before := w.growths()
		if err := w.iterate(); err != nil {
			return 0, err
		}
		if growing, err = w.Any(w.growths() > before); err != nil {
			return 0, err
		}
	}
	return done, nil
}

// measure runs the timed iterations. pace is what a warm-up took.
func (w *Worker) measure(pace time.Duration) (*samples, error) {
	if err := w.discardResult(); err != nil {
		return nil, err
	}
	w.pool.ResetPeak()
	runtime.GC()
	s, before := newSamples(w.Group.Size()-1), w.growths()
	timed := func() error {
		if w.TakesTurns() {
			return w.InTurns(w.spec.Stop, pace, func(turn turns.Grant) error {
				for range turn.LeadIn {
					if err := w.iterate(); err != nil {
						return err
					}
				}
				return w.record(s, harness.StopRule{Iterations: turn.Timed})
			})
		}
		return w.record(s, w.spec.Stop)
	}
	err := w.Profiled(func() error { return w.Watched(timed) })
	if w.Settings.NoPool {
		w.Warnf("with --disable-rmm-pool, the times include allocating, mapping and freeing every buffer")
	} else if w.growths() > before {
		w.Warnf("a pool grew during a timed iteration, whose time includes that; more --warmup-iter or a larger --rmm-init-pool-size avoids it")
	}
	return s, err
}

// record adds timed iterations to s until the rule ends them.
func (w *Worker) record(s *samples, rule harness.StopRule) error {
	start := time.Now()
	for done, stop := int64(0), false; !stop; {
		if err := w.Progress("merge", int64(len(s.wall)), w.spec.Stop.Iterations); err != nil {
			return err
		}
		err := w.iterate()
		if err != nil {
			return err
		}
		done++
		if stop, err = s.add(w.Group, w.result, rule.Done(done, time.Since(start))); err != nil {
			return err
		}
	}
	return nil
}

// growths counts the times that a pool which keeps its memory has taken more.
func (w *Worker) growths() (n int) {
	if !w.Settings.NoPool {
		n = w.pool.Stats().Growths
		if w.spill != nil {
			n += w.spill.Stats().Growths
		}
	}
	return n
}

func rows(tables ...*columnar.Table) (n int64) {
	for _, t := range tables {
		if t != nil {
			n += t.Rows
		}
	}
	return n
}
