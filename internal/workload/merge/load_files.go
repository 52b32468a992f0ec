package merge

import (
	"errors"
	"runtime/debug"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/packed"
	"github.com/shufflebench/shufflebench/internal/parallel"
	"github.com/shufflebench/shufflebench/internal/sealed"
	"github.com/shufflebench/shufflebench/internal/verify"
)

// loadFiles reads this rank's share into host memory, where the checker counts the
// rows of the answer. Only then is the job's size known, and its memory planned.
func (w *Worker) loadFiles() (err error) {
	shares, err := w.openFiles()
	if err != nil {
		return err
	}
	var staging parallel.Memory
	defer func() { err = errors.Join(err, staging.Free()) }()
	tables, err := w.readFiles(shares, &staging)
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

// A fileShare is this rank's rows of a table, measured but not yet read.
type fileShare interface {
	Bytes() int64
	Table(*parallel.Memory) (*columnar.Table, error)
}

// openFiles measures this rank's share of each table, and refuses a job whose input
// cannot even be read.
func (w *Worker) openFiles() (shares []fileShare, err error) {
	var bytes [2]int64
	var groups int64
	err = w.Busy("open", func() error {
		sources, err := w.spec.OpenFiles()
		if err != nil {
			return exit.Wrap(exit.BadInput, err)
		}
		for side, source := range sources {
			shares = append(shares, sealed.Open(source)(int(w.Group.Rank()), w.Group.Size(), w.CPUs))
			rows := source.Rows()/int64(w.Group.Size()) + 1
			// A column has up to three buffers, and one is of validity bits.
			padding := harness.MultiplyBytes(int64(source.Schema().NumFields()), rows/8+3*memory.Alignment)
			bytes[side] = harness.AddBytes(shares[side].Bytes(), padding)
			if !w.spec.ShuffleOnly {
				groups = harness.AddBytes(groups, harness.MultiplyBytes(rows, verify.GroupingBytes))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// Both tables, and beside them first what is being decoded, then the checker's groups. The
	// former is as large as a table if that is one text file, record batch or page.
	need := harness.AddBytes(bytes[left], bytes[right], max(bytes[left], bytes[right], groups))
	return shares, w.RequireHost(need, "that is only to read the input; "+fewerColumns)
}

func (w *Worker) readFiles(shares []fileShare, staging *parallel.Memory) ([]*columnar.Table, error) {
	tables := make([]*columnar.Table, len(shares))
	return tables, w.Busy("read", func() (err error) {
		for side, share := range shares {
			if tables[side], err = share.Table(staging); err != nil {
				return exit.Wrap(exit.BadInput, err)
			}
			debug.FreeOSMemory()
		}
		return nil
	})
}

// copyTable copies a table into pool, which frees the copy even if this fails.
func copyTable(pool *memory.Pool, from *columnar.Table) (_ *columnar.Table, err error) {
	to := columnar.NewTable(pool, from.Rows)
	var copies packed.Copies
	for _, column := range from.Columns {
		if err := copies.Mirror(to.Allocate, &column.Validity, &column.Offsets, &column.Values); err != nil {
			return nil, err
		}
		to.Columns = append(to.Columns, column)
	}
	var bulk harness.BulkCopier
	defer func() { err = errors.Join(err, bulk.Close()) }()
	for i, src := range copies.Src {
		if err := bulk.Copy(copies.Dst[i], src); err != nil {
			return nil, err
		}
	}
	return to, nil
}
