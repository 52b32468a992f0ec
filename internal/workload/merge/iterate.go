package merge

import (
	"runtime"
	"slices"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/datagen"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/trace"
	"github.com/shufflebench/shufflebench/shuffle"
)

// loop returns the job as the harness measures it.
func (w *Worker) loop() harness.Loop {
	phases := w.phases()
	w.linkNS = make([][]int64, w.Group.Size()-1)
	if w.Settings.Trace {
		w.collectTransfers()
	}
	return harness.Loop{
		Name: "merge", Phases: phases, KeepsMedian: true,
		Warmup: harness.StopRule{Iterations: w.spec.Warmups}, Timed: w.spec.Stop,
		Iterate: func(timeline *harness.Timeline) error {
			if err := w.iterate(); err != nil {
				return err
			}
			w.fill(timeline, phases)
			return nil
		},
		BeforeTimed: func() error {
			err := w.discardResult()
			w.pool.ResetPeak()
			runtime.GC()
			return err
		},
		Keep: w.keepTraffic,
	}
}

// collectTransfers has the shuffler tell of each transfer. That happens inside the timing, so
// their room is made here.
func (w *Worker) collectTransfers() {
	const filterExchanges = 2
	exchanges := max(w.options.Rounds, 1) * (max(w.spec.Batches, 1) + filterExchanges)
	w.transfers = make([]shuffle.Transfer, 0, exchanges*(w.Group.Size()-1))
	w.options.OnTransfer = func(t shuffle.Transfer) { w.transfers = append(w.transfers, t) }
}

// fill copies the last iteration's spans and transfers to its timeline.
func (w *Worker) fill(timeline *harness.Timeline, phases []string) {
	for _, s := range w.result.Spans {
		timeline.Add(trace.Span{
			Phase: slices.Index(phases, s.Phase), Start: harness.At(s.Start), End: harness.At(s.End),
			Round: s.Round, Batch: s.Batch, Concurrent: s.Batch > 0 && s.Phase == "exchange",
		})
	}
	timeline.Overlap(w.result.Hidden)
	for _, t := range w.transfers {
		transfer := trace.Transfer{Peer: int(t.Peer), Bytes: t.Bytes, Start: harness.At(t.Start)}
		if !t.End.IsZero() {
			transfer.Duration, transfer.Active = t.End.Sub(t.Start), t.Elapsed
		}
		timeline.AddTransfer(transfer)
	}
}

// phases lists those that the job has, in the order of the work.
func (w *Worker) phases() (phases []string) {
	s := &w.spec
	for _, phase := range []struct {
		name string
		has  bool
	}{
		{"filter", s.BloomFilter}, {"partition", true}, {"compress", s.Compress}, {"wait", true}, {"exchange", true},
		{"decompress", s.Compress}, {"join", !s.ShuffleOnly}, {"unpack", s.ShuffleOnly}, {"spill", w.spill != nil},
	} {
		if phase.has {
			phases = append(phases, phase.name)
		}
	}
	return phases
}

// iterate runs one merge and checks it. Only the shuffler's call is timed, and the
// barriers keep every rank's untimed work away from every other's timed work.
func (w *Worker) iterate() (err error) {
	if err := w.discardResult(); err != nil {
		return err
	}
	w.receivedRows, w.transfers = 0, w.transfers[:0]

	w.Group.Enter("barrier")
	if w.options.Start, err = w.Group.Barrier(); err != nil {
		return err
	}
	var received []*columnar.Table
	if w.result, received, err = w.shuffle(); err != nil {
		return err
	}
	w.Group.Enter("barrier")
	if _, err := w.Group.Barrier(); err != nil {
		return err
	}

	// The check also poisons what it has read. The next iteration gets the same
	// buffers, and must not find the right answer already there.
	w.Group.Enter("check")
	if w.spill == nil && w.spec.Batches <= 1 { // or the rows of each round and batch have been checked already
		if err := w.checkReceived(received); err != nil {
			return err
		}
	}
	checkOutput := w.checker.Output
	if w.spec.Output != "" {
		checkOutput = w.checker.KeptOutput
	}
	if err := checkOutput(w.result.Output...); err != nil {
		return err
	}
	return w.checker.Verify()
}

// shuffle is the timed work.
func (w *Worker) shuffle() (result *shuffle.Result, received []*columnar.Table, err error) {
	if w.spec.OneTable() {
		keys := shuffle.Keys{On: [][]string{w.spec.Join.LeftOn}, NullsEqual: w.spec.Join.NullsEqual}
		if result, err = w.shuffler.Shuffle(w.inputs, keys, w.options); err != nil {
			return nil, nil, err
		}
		return result, result.Received, nil
	}
	if result, err = w.shuffler.Merge(w.inputs[left], w.inputs[right], w.options); err != nil {
		return nil, nil, err
	}
	return result, []*columnar.Table{result.Left, result.Right}, nil
}

func (w *Worker) checkReceived(tables []*columnar.Table) error {
	w.receivedRows += rows(tables...)
	return w.checker.Received(tables...)
}

func (w *Worker) checkPassed(side shuffle.Side, table *columnar.Table) error {
	return w.checker.Passed(datagen.Side(side-shuffle.Left), table)
}

// discardResult releases the last result, and first poisons an output that was kept for writing.
func (w *Worker) discardResult() (err error) {
	if w.result == nil {
		return nil
	}
	if w.spec.Output != "" {
		w.Group.Enter("poison")
		err = w.checker.Poison(w.result.Output...)
	}
	w.result.Release()
	w.result = nil
	return err
}

// keepTraffic notes the times of the last iteration's exchange.
func (w *Worker) keepTraffic() {
	w.exchangeNS = append(w.exchangeNS, int64(w.result.Exchange))
	if w.spec.Batches > 1 {
		w.exposedNS = append(w.exposedNS, int64(w.result.Exchange-w.result.Hidden))
	}
	if ranks := w.Group.Size(); len(w.exchangeNS)*ranks*(ranks-1) > harness.MaxSamples {
		w.linkNS = nil
	}
	for i := range w.linkNS {
		w.linkNS[i] = append(w.linkNS[i], int64(w.result.Links[i].Elapsed))
	}
}

func rows(tables ...*columnar.Table) (n int64) {
	for _, t := range tables {
		n += t.Rows
	}
	return n
}
