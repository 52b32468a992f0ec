package columnar

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// A scattering moves one table's rows, in one pass, to where they are sent
// from. Rows that stay on this rank go straight to where they are received.
type scattering struct {
	table  *Table
	job    backend.Scatter // all but the lanes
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
	for i := range s.table.Columns {
		column, out := &s.table.Columns[i], &s.outbox.columns[i]
		valid, values, _ := s.staying(i)
		if valid.Len()+out.valid.Len() > 0 {
			s.job.Lanes = append(s.job.Lanes, column.validityLane(valid, out.valid))
		}
		s.job.Lanes = append(s.job.Lanes, column.valueLanes(values, out.values)...)
		if out.width == Variable && s.job.Positions.Len() == 0 {
			if s.job.Positions, err = scratch.Allocate(s.table.Rows * 4); err != nil {
				return err
			}
		}
	}
	if s.table.Rows > 0 {
		if err := e.backend.Scatter(s.job); err != nil {
			return err
		}
	}
	for i := range s.outbox.columns {
		if s.outbox.columns[i].width == Variable {
			if err := e.scatterText(&s, i); err != nil {
				return err
			}
		}
	}
	return nil
}

// scatterText moves a column's string bytes after their lengths have moved.
func (e *Engine) scatterText(s *scattering, i int) error {
	scratch := NewTable(e.pool, 0)
	defer scratch.Release()
	offsets, err := scratch.Allocate(offsetBytes(s.table.Rows))
	if err != nil {
		return err
	}
	// The offsets of the rows that stay, then of those that leave, continued.
	_, keptLengths, _ := s.staying(i)
	kept, out := s.job.Kept, &s.outbox.columns[i]
	keptBytes, err := e.backend.Scan(offsets.Slice(0, offsetBytes(kept)), keptLengths, kept)
	if err != nil {
		return err
	}
	leaving := skip(offsets, int(kept*8))
	bounds, err := e.backend.Scan(leaving, out.values, s.outbox.bounds...)
	if err != nil {
		return err
	}
	if err := e.backend.Rebase(leaving, -keptBytes[0]); err != nil {
		return err
	}
	pieceBytes := make([]int64, len(bounds)-1)
	for piece := range pieceBytes {
		pieceBytes[piece] = bounds[piece+1] - bounds[piece]
	}
	if err := s.outbox.allocateText(i, pieceBytes); err != nil {
		return err
	}
	if s.inbox != nil {
		pieceBytes[s.self] = keptBytes[0]
		if err := s.sizeInbox(i, pieceBytes); err != nil {
			return err
		}
	}
	_, _, keptText := s.staying(i)
	source := &s.table.Columns[i]
	return e.backend.MoveStrings(backend.Move{
		Rows: s.table.Rows, SrcOffsets: source.Offsets, Src: source.Values,
		To: s.job.Positions, DstOffsets: offsets, Dst: keptText, Beyond: out.text,
	})
}
