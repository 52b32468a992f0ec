package columnar

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// aligner returns the hash table, if it can write the pairs and the left rows with no partner in
// one pass. That is so where each left row is output once, as in most left joins with a small table.
func (j *hashJoin) aligner() backend.Aligner {
	keeps := j.plan.keeps
	if j.Method != packed.Unpartitioned || j.Build != rightSide || !keeps.Pairs || !keeps.Unmatched[leftSide] {
		return nil
	}
	if aligner, ok := j.hashTable.(backend.Aligner); ok && aligner.CanAlign() {
		return aligner
	}
	return nil
}

// writeAligned outputs a row for each left row, in their order.
func (j *hashJoin) writeAligned(aligner backend.Aligner) error {
	rows := j.tables[leftSide].Rows
	out, err := j.newOutput(j.tables, rows)
	if err != nil {
		return err
	}
	err = aligner.Align(j.job(out))
	for i := 0; i < len(out.columns) && err == nil; i++ {
		if pending := &out.columns[i]; pending.side == rightSide && pending.source != nil {
			if pending.valid.Len() == 0 {
				pending.valid = j.sides[leftSide].Matched
			}
			pending.source, err = withEmptyString(*pending.source, j.tables[rightSide].Rows, out.scratch)
		}
	}
	return j.keep(out, rows, err)
}

// withEmptyString gives a column of strings an empty one as row rows+1. It lies at the start of
// the text, since strings near its end take a slow path. The row before it must not be read.
func withEmptyString(column Column, rows int64, scratch *Table) (*Column, error) {
	if column.width() != Variable {
		return &column, nil
	}
	old := column.Offsets.Slice(0, offsetBytes(rows))
	longer, err := scratch.Allocate(offsetBytes(rows + 2))
	if err == nil {
		err = memory.Copy(longer.Slice(0, old.Len()), old)
	}
	if err == nil {
		err = memory.Fill(longer.Slice(old.Len(), 16), 0)
	}
	column.Offsets = longer
	return &column, err
}
