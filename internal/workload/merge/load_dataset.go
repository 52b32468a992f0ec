package merge

import (
	"errors"
	"runtime/debug"
	"slices"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/datagen"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/verify"
	"github.com/shufflebench/shufflebench/shuffle"
)

// loadDataset plans the memory, and then makes this rank's share of a dataset and its checker.
// The rows are made and grouped on the host, so for a GPU they pass through a pool there.
func (w *Worker) loadDataset() (err error) {
	set, err := dataset.New(*w.spec.Dataset)
	if err != nil {
		return err
	}
	d := w.datasetDemand(set)
	if err := w.plan(d); err != nil || w.spec.DryRun {
		return err
	}
	pool := w.inputPool()
	if w.Device != nil {
		if pool, err = memory.NewPool(memory.Options{Kind: memory.Host, InitialBytes: d.inputBuffers()}); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, pool.Close()) }()
	}

	tables := make([]*columnar.Table, len(set.Tables))
	w.inputs = slices.Clone(tables)
	err = w.Busy("generate", func() (err error) {
		for side, table := range set.Tables {
			from, to := table.Share(int(w.Group.Rank()), w.Group.Size())
			tables[side], err = table.Make(pool, from, to, w.Threads)
			if w.inputs[side] = tables[side]; err == nil && w.Device != nil {
				w.inputs[side], err = copyTable(w.inputPool(), tables[side])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	defer debug.FreeOSMemory() // the checker's groups
	return w.newChecker(d.Options.Broadcast, tables)
}

// datasetDemand returns the size of the job on a dataset.
func (w *Worker) datasetDemand(set *dataset.Dataset) demand {
	workers := w.Group.Size()
	var loads [2]shuffle.Load
	var totals [2]extent
	var outputRowText float64
	for side, table := range set.Tables {
		from, to := table.Share(workers-1, workers)
		row, text := table.RowBytes()
		loads[side] = shuffle.Load{
			Schema: table.Schema(), Rows: to - from, Bytes: datagen.Count(row * float64(to-from)),
			ReceivedRows: dataset.Fullest(table.Rows, table.Keys, workers),
		}
		totals[side] = extent{Rows: table.Rows, Bytes: datagen.Count(row * float64(table.Rows))}
		outputRowText += text
	}
	d := w.evenDemand(workers, loads, totals)

	fullest := dataset.Fullest(set.OutputRows, set.OutputKeys, workers)
	if w.spec.Broadcast { // The output stays with the large table's rows, however few keys they have.
		fullest = likelyShare(set.OutputRows, workers)
	}
	d.setOutput(set.OutputRows, fullest)
	d.allOutputText = datagen.Count(outputRowText * float64(d.allOutputRows))
	d.OutputTextBytes = datagen.Count(outputRowText * float64(d.OutputRows))

	if !w.spec.ShuffleOnly {
		d.loading = harness.MultiplyBytes(loads[left].Rows+loads[right].Rows, verify.GroupingBytes)
	}
	if w.Device != nil {
		d.loading = harness.AddBytes(d.loading, d.inputBuffers())
	}
	return d
}

// inputBuffers returns the pool bytes that the fullest rank's tables take, if they have no nulls.
func (d demand) inputBuffers() (bytes int64) {
	for _, load := range []shuffle.Load{d.Left, d.Right} {
		bytes += load.Bytes + load.Bytes/64 // The length of the text is an estimate.
		for _, field := range load.Schema.Fields() {
			bytes += 2 * memory.Alignment
			if width, _ := columnar.Width(field.Type); width == columnar.Variable {
				bytes += 4 * load.Rows // Bytes counts a 4-byte length in place of an 8-byte offset.
			}
		}
	}
	return bytes
}
