package packed

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/owned"
)

// A Table is rows in transit, cut into a piece for each rank, batch or round.
//
// Arrow's own layout cannot be received in its final position: a piece of a bitmap
// starts in the middle of a byte, and offsets depend on what lies before them. Here a
// bit is a byte, and a string is a length and its bytes, so pieces from any ranks lie
// end to end. Fixed-width values and string bytes, nearly all of the data, are then
// already where the unpacked table needs them.
type Table struct {
	Bounds  []int64 // piece i is rows [Bounds[i], Bounds[i+1])
	Columns []Column
	Buffers owned.Buffers
}

// A Column holds one column of all the pieces.
type Column struct {
	ColumnShape
	ColumnData
	TextBounds []int64 // of the pieces in Text
}

// ColumnData is the buffers of a column, or of one piece of it.
type ColumnData struct {
	Valid  memory.Buffer // a byte a row; empty unless the column has nulls
	Values memory.Buffer // for strings, their lengths
	Text   memory.Buffer
}

// prefixSums returns the bounds of consecutive pieces.
func prefixSums(sizes []int64) []int64 {
	bounds := make([]int64, len(sizes)+1)
	for i, size := range sizes {
		bounds[i+1] = bounds[i] + size
	}
	return bounds
}

// New allocates all but the strings' bytes, whose sizes come later.
func New(pool *memory.Pool, columns []ColumnShape, pieceRows []int64) (*Table, error) {
	t := &Table{Bounds: prefixSums(pieceRows), Columns: make([]Column, len(columns)), Buffers: owned.In(pool)}
	for i, shape := range columns {
		column := &t.Columns[i]
		column.ColumnShape = shape
		var err error
		if column.Values, err = t.Buffers.Allocate(t.Rows() * shape.Width); err == nil && shape.HasNulls {
			column.Valid, err = t.Buffers.Allocate(t.Rows())
		}
		if err != nil {
			t.Release()
			return nil, err
		}
	}
	return t, nil
}

// AllocateText allocates a string column's bytes.
func (t *Table) AllocateText(column int, pieceBytes []int64) (err error) {
	c := &t.Columns[column]
	c.TextBounds = prefixSums(pieceBytes)
	c.Text, err = t.Buffers.Allocate(c.TextBounds[len(pieceBytes)])
	return err
}

// Release frees the buffers. It does nothing to a nil table.
func (t *Table) Release() {
	if t != nil {
		t.Buffers.Release()
	}
}

// Rows returns the rows of all the pieces.
func (t *Table) Rows() int64 { return t.Bounds[len(t.Bounds)-1] }

// PieceRows returns the rows of one piece.
func (t *Table) PieceRows(piece int) int64 { return t.Bounds[piece+1] - t.Bounds[piece] }

// ColumnPiece returns one column's part of a piece.
func (t *Table) ColumnPiece(column, piece int) ColumnData {
	cut := func(buffer memory.Buffer, bounds []int64, unit int64) memory.Buffer {
		if buffer.Len() == 0 {
			return buffer
		}
		return buffer.Slice(bounds[piece]*unit, (bounds[piece+1]-bounds[piece])*unit)
	}
	c := &t.Columns[column]
	return ColumnData{
		Valid:  cut(c.Valid, t.Bounds, 1),
		Values: cut(c.Values, t.Bounds, c.Width),
		Text:   cut(c.Text, c.TextBounds, 1),
	}
}

// Runs lists the buffers of a piece that are not empty. Two pieces with the same
// rows list buffers of the same sizes, in the same order.
func (t *Table) Runs(piece int) []Run {
	var runs []Run
	for column := range t.Columns {
		data := t.ColumnPiece(column, piece)
		for _, run := range [...]Run{{data.Valid, 1}, {data.Values, t.Columns[column].Width}, {Values: data.Text}} {
			if run.Values.Len() > 0 {
				runs = append(runs, run)
			}
		}
	}
	return runs
}

// MostRuns bounds the runs of any piece.
func (t *Table) MostRuns() (n int) {
	for _, c := range t.Columns {
		for _, has := range [...]bool{c.HasNulls, true, c.HasText} {
			if has {
				n++
			}
		}
	}
	return n
}

// Piece is [Table.Runs] without the widths.
func (t *Table) Piece(piece int) []memory.Buffer { return BuffersOf(t.Runs(piece)) }

// View returns a table, which owns no buffer yet, of some consecutive rows. Its text
// comes later, from [Table.ViewText].
func (t *Table) View(first int64, pieceRows []int64) *Table {
	view := &Table{Bounds: prefixSums(pieceRows), Columns: slices.Clone(t.Columns), Buffers: owned.In(t.Buffers.Pool())}
	for i := range view.Columns {
		c := &view.Columns[i]
		c.Values = c.Values.Slice(first*c.Width, view.Rows()*c.Width)
		if c.HasNulls {
			c.Valid = c.Valid.Slice(first, view.Rows())
		}
	}
	return view
}

// ViewText gives a string column the bytes of text from first on.
func (t *Table) ViewText(column int, text memory.Buffer, first int64, pieceBytes []int64) {
	c := &t.Columns[column]
	c.TextBounds = prefixSums(pieceBytes)
	c.Text = text.Slice(first, c.TextBounds[len(pieceBytes)])
}

// Mirror allocates a table of the same shape in pool, and lists the copies that fill it.
func (t *Table) Mirror(pool *memory.Pool) (mirror *Table, copies Copies, err error) {
	mirror = &Table{Bounds: t.Bounds, Columns: slices.Clone(t.Columns), Buffers: owned.In(pool)}
	for i := range mirror.Columns {
		c := &mirror.Columns[i]
		if err := copies.Mirror(mirror.Buffers.Allocate, &c.Valid, &c.Values, &c.Text); err != nil {
			mirror.Release()
			return nil, Copies{}, err
		}
	}
	return mirror, copies, nil
}
