package merge

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files"
)

// The most rows, and roughly the most bytes, of the result that are on the Go heap at once.
const (
	batchRows  = 1 << 20
	batchBytes = 128 << 20
)

// writeOutput writes this rank's part of the last result, which has been checked.
func (w *Worker) writeOutput() error {
	if w.spec.Output == "" {
		return nil
	}
	schema, err := w.spec.Join.Schema(w.inputs[left].Schema(), w.inputs[right].Schema())
	if err != nil {
		return err
	}
	return w.Busy("write", func() error {
		if err := files.WritePart(w.spec.Output, int(w.Group.Rank()), schema, w.records); err != nil {
			return fmt.Errorf("--output: %w", err)
		}
		return nil
	})
}

// records yields the last result in batches.
func (w *Worker) records(yield func(arrow.Record, error) bool) {
	for _, table := range w.result.Output {
		batches := max(table.Rows/batchRows, table.Bytes()/batchBytes) + 1
		step := table.Rows/batches + 1
		for from := int64(0); from < table.Rows; {
			to := min(from+step, table.Rows)
			record, err := table.Record(from, to)
			if err != nil && step > 1 {
				step /= 2 // Fewer rows may fit 32-bit offsets, or a dictionary's narrow index.
				continue
			}
			if !yield(record, err) || err != nil {
				return
			}
			from = to
		}
	}
}
