package columnar

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// packedWidth is the bytes a row that a column's values take while rows are
// being moved, when a bit is a byte and a string is its length.
func packedWidth(width int) int64 {
	switch width {
	case Bit:
		return 1
	case Variable:
		return lengthBytes
	}
	return int64(width)
}

// validityMove moves a column's validity bits into bytes.
func (c *Column) validityMove(dst, beyond memory.Buffer) backend.ColumnMove {
	return backend.ColumnMove{Form: backend.BitValue, Width: 1, Stride: 1, Src: c.Validity, Dst: dst, Beyond: beyond}
}

// valueMoves move a column's values into their packed form.
func (c *Column) valueMoves(dst, beyond memory.Buffer) []backend.ColumnMove {
	width := c.width()
	switch width {
	case Bit:
		return []backend.ColumnMove{{
			Form: backend.BitValue, Width: 1, Stride: 1, Src: c.Values, Dst: dst, Beyond: beyond,
		}}
	case Variable:
		return []backend.ColumnMove{{
			Form: backend.Length, Width: lengthBytes, Stride: lengthBytes, Src: c.Offsets, Dst: dst, Beyond: beyond,
		}}
	}
	return backend.ColumnMove{Width: pieceWidth(width), Stride: width, Src: c.Values, Dst: dst, Beyond: beyond}.Pieces()
}

// bitmap turns a byte a row into a bitmap that owner holds.
func (e *Engine) bitmap(owner *Table, bytes memory.Buffer) (memory.Buffer, error) {
	bits, err := owner.Allocate(bitmapBytes(bytes.Len()))
	if err != nil || bytes.Len() == 0 {
		return bits, err
	}
	return bits, e.backend.Pack(bits, bytes)
}

// scan turns strings' lengths into offsets that owner holds. It also gives the bytes of
// each piece, where piece i is rows [bounds[i], bounds[i+1]).
func (e *Engine) scan(
	owner *Table, lengths memory.Buffer, bounds ...int64,
) (offsets memory.Buffer, pieceBytes []int64, err error) {
	if offsets, err = owner.Allocate(offsetBytes(lengths.Len() / lengthBytes)); err != nil {
		return offsets, nil, err
	}
	starts, err := e.backend.Scan(offsets, lengths, bounds...)
	for i := 1; i < len(starts); i++ {
		pieceBytes = append(pieceBytes, starts[i]-starts[i-1])
	}
	return offsets, pieceBytes, err
}

// startMove moves where each of a column's strings starts, for a later
// [backend.StringMove] of their bytes.
func (c *Column) startMove(dst, beyond memory.Buffer) backend.ColumnMove {
	return backend.ColumnMove{Width: 8, Stride: 8, Src: c.Offsets, Dst: dst, Beyond: beyond}
}
