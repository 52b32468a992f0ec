package external

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"

	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/verify"
)

func (w *worker) loop() harness.Loop {
	return harness.Loop{
		Name: "merge", Phases: []string{join},
		Warmup: harness.StopRule{Iterations: w.spec.Warmups}, Timed: w.spec.Stop,
		Iterate:     w.iterate,
		BeforeTimed: func() error { w.timed = true; return nil },
		Keep:        func() { w.stated.OwnNS = append(w.stated.OwnNS, w.ownNS) },
	}
}

// iterate times one join and checks it.
func (w *worker) iterate(timeline *harness.Timeline) error {
	w.tree.Scan()
	w.tree.ResetPeaks()
	// The kernel keeps each process's peak, so a look after the join finds all but those of processes
	// that ended in it. The warm-up does the same work, and can afford to look meanwhile.
	watch := w.notePeak
	if w.timed {
		watch = nil
	}
	answer, span, err := w.engine.ask(request{Do: join}, watch)
	if err != nil {
		return err
	}
	timeline.Add(span)
	w.ownNS = int64(answer.NS)
	w.notePeak()

	path := filepath.Join(w.spec.Scratch, "result.arrow")
	if _, _, err := w.engine.ask(request{Do: write, Path: path}, nil); err != nil {
		return err
	}
	if err := w.checkResult(path); err != nil {
		if _, wrong := errors.AsType[*verify.MismatchError](err); wrong {
			return w.engine.blame(fmt.Errorf("gave a %w", err))
		}
		return w.engine.blame(fmt.Errorf("wrote no result that can be read: %w", err))
	}
	debug.FreeOSMemory() // or the collector would take a CPU from the next join
	return nil
}

func (w *worker) notePeak() {
	w.tree.Scan()
	w.stated.PeakBytes = max(w.stated.PeakBytes, w.tree.PeakBytes())
}
