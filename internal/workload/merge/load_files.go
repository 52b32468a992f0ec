package merge

import (
	"errors"
	"runtime/debug"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/files"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// loadFiles reads this rank's share into host memory, where the checker counts the
// rows of the answer. Only then is the job's size known, and its memory planned.
func (w *Worker) loadFiles() (err error) {
	sources, bytes, err := w.openFiles()
	if err != nil {
		return err
	}
	staging, err := memory.NewPool(memory.Options{Kind: memory.Host, InitialBytes: bytes})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, staging.Close()) }()
	tables, err := w.readFiles(sources, staging)
	if err != nil {
		return err
	}
	d, err := w.filesDemand(tables)
	if err != nil {
		return err
	}
	if err := w.newChecker(d.Options.Broadcast, tables); err != nil {
		return err
	}
	debug.FreeOSMemory() // so that the plan counts the checker's garbage as free
	d.setOutput(w.checker.Rows(), likelyShare(w.checker.Rows(), w.Group.Size()))
	d.setOutputText(w.checker.TextBytes())
	if err := w.plan(d); err != nil || w.spec.DryRun {
		return err
	}
	return w.Busy("load", func() (err error) {
		w.inputs = make([]*columnar.Table, len(tables))
		for side, table := range tables {
			if w.inputs[side], err = copyTable(w.inputPool(), table); err != nil {
				return err
			}
		}
		return nil
	})
}

// openFiles returns the bytes that this rank's share of both tables takes in a pool, and
// refuses a job whose input cannot even be read.
func (w *Worker) openFiles() (sources []*files.Source, bytes int64, err error) {
	var shares [2]int64
	var groups int64
	err = w.Busy("open", func() (err error) {
		if sources, err = w.spec.OpenFiles(); err != nil {
			return exit.Wrap(exit.BadInput, err)
		}
		for side, source := range sources {
			rows := source.Rows()/int64(w.Group.Size()) + 1
			// A column has up to three buffers, and one is of validity bits.
			padding := harness.MultiplyBytes(int64(source.Schema().NumFields()), rows/8+3*memory.Alignment)
			shares[side] = harness.AddBytes(source.ShareBytes(int(w.Group.Rank()), w.Group.Size()), padding)
			if !w.spec.ShuffleOnly {
				groups = harness.AddBytes(groups, harness.MultiplyBytes(rows, groupingBytes))
			}
		}
		return nil
	})
	if err != nil {
		return sources, 0, err
	}
	// Both tables, and beside them first the records of one, then the checker's groups.
	bytes = harness.AddBytes(shares[:]...)
	beside := max(shares[left], shares[right], groups)
	err = w.RequireHost(harness.AddBytes(bytes, beside), "that is only to read the input; "+fewerColumns)
	return sources, bytes, err
}

func (w *Worker) readFiles(sources []*files.Source, pool *memory.Pool) ([]*columnar.Table, error) {
	tables := make([]*columnar.Table, len(sources))
	return tables, w.Busy("read", func() error {
		for side, source := range sources {
			records, err := source.Read(int(w.Group.Rank()), w.Group.Size())
			if err != nil {
				return exit.Wrap(exit.BadInput, err)
			}
			tables[side], err = columnar.FromRecords(pool, source.Schema(), records...)
			for _, record := range records {
				record.Release()
			}
			if err != nil {
				return err
			}
			debug.FreeOSMemory()
		}
		return nil
	})
}

// copyTable copies a table into pool, which frees the copy even if this fails.
func copyTable(pool *memory.Pool, from *columnar.Table) (*columnar.Table, error) {
	to := columnar.NewTable(pool, from.Rows)
	var copies packed.Copies
	for _, column := range from.Columns {
		if err := copies.Mirror(to.Allocate, &column.Validity, &column.Offsets, &column.Values); err != nil {
			return nil, err
		}
		to.Columns = append(to.Columns, column)
	}
	for i, src := range copies.Src {
		if err := memory.Copy(copies.Dst[i], src); err != nil {
			return nil, err
		}
	}
	return to, nil
}
