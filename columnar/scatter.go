package columnar

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// A scatter moves one table's rows to a [packed.Target]. One pass moves all that has a
// fixed width, and with it each string's length and where it starts in the input. The
// strings' bytes are then gathered a column at a time, as [packed.Strings].
type scatter struct {
	engine *Engine
	table  *Table
	to     packed.Target
	kept   int64 // the rows that stay

	scratch      *Table
	stringStarts []memory.Buffer // by column, then by position
	// columnScratch holds the offsets of the column whose bytes are being moved.
	columnScratch *Table
	keptOffsets   memory.Buffer
}

func newScatter(e *Engine, table *Table, to packed.Target) *scatter {
	s := &scatter{
		engine: e, table: table, to: to,
		scratch: NewTable(e.pool, 0), columnScratch: NewTable(e.pool, 0),
		stringStarts: make([]memory.Buffer, len(table.Columns)),
	}
	if to.Kept != nil {
		s.kept = to.Kept.Rows()
	}
	return s
}

func (s *scatter) Release() {
	s.columnScratch.Release()
	s.scratch.Release()
}

// staying returns where a column's rows go that are not sent.
func (s *scatter) staying(column int) packed.ColumnData {
	if s.to.Kept == nil {
		return packed.ColumnData{}
	}
	return s.to.Kept.Columns[column].ColumnData
}

func (s *scatter) moveRows(routed backend.Routed, histogram backend.Histogram) error {
	job := backend.Scatter{Routed: routed, Histogram: histogram, Starts: s.to.Starts, Kept: s.kept}
	for i := range s.table.Columns {
		column, kept, sent := &s.table.Columns[i], s.staying(i), &s.to.Send.Columns[i]
		if kept.Valid.Len()+sent.Valid.Len() > 0 {
			job.Moves = append(job.Moves, column.validityMove(kept.Valid, sent.Valid))
		}
		job.Moves = append(job.Moves, column.valueMoves(kept.Values, sent.Values)...)
		if sent.HasText {
			starts, err := s.scratch.Allocate(s.table.Rows * 8)
			if err != nil {
				return err
			}
			s.stringStarts[i] = starts
			job.Moves = append(job.Moves, column.startMove(starts, backend.Skip(starts, int(s.kept*8))))
		}
	}
	if s.table.Rows == 0 {
		return nil
	}
	return s.engine.backend.Scatter(job)
}

func (s *scatter) Send(column int) (keptBytes []int64, err error) {
	send, kept := s.to.Send, s.to.Kept
	offsets, sendBytes, err := s.engine.scan(s.columnScratch, send.Columns[column].Values, send.Bounds...)
	if err != nil {
		return nil, err
	}
	if err := send.AllocateText(column, sendBytes); err != nil {
		return nil, err
	}
	err = s.moveText(column, s.kept, s.table.Rows, offsets, send.Columns[column].Text)
	if err == nil && kept != nil {
		s.keptOffsets, keptBytes, err = s.engine.scan(s.columnScratch, kept.Columns[column].Values, kept.Bounds...)
	}
	return keptBytes, err
}

func (s *scatter) Keep(column int) error {
	return s.moveText(column, 0, s.kept, s.keptOffsets, s.staying(column).Text)
}

// moveText gathers the strings at positions [from, to) into dst, and frees their offsets.
func (s *scatter) moveText(column int, from, to int64, offsets, dst memory.Buffer) error {
	defer s.columnScratch.Release()
	runs := []int64{0, to - from} // the bounds of the buckets
	for _, start := range s.to.Starts {
		if from < int64(start) && int64(start) < to {
			runs = append(runs, int64(start)-from)
		}
	}
	slices.Sort(runs)
	return s.engine.backend.MoveStrings(backend.StringMove{
		Starts: s.stringStarts[column].Slice(from*8, (to-from)*8),
		Src:    s.table.Columns[column].Values, Offsets: offsets, Dst: dst, Runs: runs,
	})
}
