package columnar

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// A scattering moves one table's rows, in one pass, to where they are sent
// from. Rows that stay on this rank go straight to where they are received.
type scattering struct {
	table  *Table
	job    backend.Scatter // all but the moves
	outbox *parcel
	// inbox is nil when no rows stay. Otherwise they are its piece self.
	inbox *parcel
	self  int
	// sizeInbox learns the bytes of a string column in each piece of this
	// rank's, and allocates the inbox's for that column.
	sizeInbox func(column int, pieceBytes []int64) error
}

// staying gives where a column's rows go that are not sent.
func (s *scattering) staying(column int) (valid, values, text memory.Buffer) {
	if s.inbox == nil {
		return valid, values, text
	}
	return s.inbox.column(column, s.self)
}

func (e *Engine) scatter(s scattering) (err error) {
	scratch := NewTable(e.pool, 0)
	defer scratch.Release()
	starts := make([]memory.Buffer, len(s.table.Columns))
	for i := range s.table.Columns {
		column, out := &s.table.Columns[i], &s.outbox.columns[i]
		valid, values, _ := s.staying(i)
		if valid.Len()+out.valid.Len() > 0 {
			s.job.Moves = append(s.job.Moves, column.validityMove(valid, out.valid))
		}
		s.job.Moves = append(s.job.Moves, column.valueMoves(values, out.values)...)
		if out.width == Variable {
			if starts[i], err = scratch.Allocate(s.table.Rows * 8); err != nil {
				return err
			}
			s.job.Moves = append(s.job.Moves, column.startMove(starts[i], skip(starts[i], int(s.job.Kept*8))))
		}
	}
	if s.table.Rows > 0 {
		if err := e.backend.Scatter(s.job); err != nil {
			return err
		}
	}
	for i := range s.outbox.columns {
		if s.outbox.columns[i].width == Variable {
			if err := e.scatterText(&s, i, starts[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// scatterText moves a column's string bytes after their lengths have moved.
func (e *Engine) scatterText(s *scattering, i int, starts memory.Buffer) error {
	scratch := NewTable(e.pool, 0)
	defer scratch.Release()
	kept, out, src := s.job.Kept, &s.outbox.columns[i], s.table.Columns[i].Values
	offsets, err := scratch.Allocate(offsetBytes(s.table.Rows - kept))
	if err != nil {
		return err
	}
	bounds, err := e.backend.Scan(offsets, out.values, s.outbox.bounds...)
	if err != nil {
		return err
	}
	pieceBytes := make([]int64, len(bounds)-1)
	for piece := range pieceBytes {
		pieceBytes[piece] = bounds[piece+1] - bounds[piece]
	}
	if err := s.outbox.allocateText(i, pieceBytes); err != nil {
		return err
	}
	err = e.backend.MoveStrings(backend.StringMove{
		Starts: skip(starts, int(kept*8)), Src: src, Offsets: offsets, Dst: out.text, Runs: s.runs(kept, s.table.Rows),
	})
	if err != nil || s.inbox == nil {
		return err
	}

	scratch.Release()
	_, lengths, _ := s.staying(i)
	if offsets, pieceBytes[s.self], err = e.scan(scratch, lengths); err != nil {
		return err
	}
	if err := s.sizeInbox(i, pieceBytes); err != nil {
		return err
	}
	_, _, text := s.staying(i)
	return e.backend.MoveStrings(backend.StringMove{Starts: starts.Slice(0, kept*8), Src: src, Offsets: offsets, Dst: text, Runs: s.runs(0, kept)})
}

// runs gives the bounds of the buckets between two positions, from the first.
func (s *scattering) runs(from, to int64) []int64 {
	bounds := []int64{0, to - from}
	for _, start := range s.job.Starts {
		if from < int64(start) && int64(start) < to {
			bounds = append(bounds, int64(start)-from)
		}
	}
	slices.Sort(bounds)
	return bounds
}
