package merge

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files"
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
		for record, err := range table.Records() {
			if !yield(record, err) || err != nil {
				return
			}
		}
	}
}
