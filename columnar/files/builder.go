package files

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

var errChanged = errors.New("the file changed while it was read")

// A builder is a column of known size, whose stretches of rows are written side by side.
type builder struct {
	field   arrow.Field
	width   int // as columnar.Width gives it
	rows    int64
	memory  *parallel.Memory
	values  []byte
	offsets []int64
	truths  []uint64 // the values of a boolean column

	// nulls has a 1 for each null, and exists from the first one on.
	nulls     []uint64
	firstNull sync.Once

	last writer // the latest that next made
}

// newBuilder makes room for that many rows, whose strings take text bytes.
func newBuilder(field arrow.Field, rows, text int64, m *parallel.Memory) (*builder, error) {
	width, err := columnar.Width(field.Type)
	b := &builder{field: field, width: width, rows: rows, memory: m}
	// Whole words, so that a small buffer is aligned too.
	bytes := func(n int64) []byte { return arrow.Uint64Traits.CastToBytes(parallel.Make[uint64](m, (n+7)/8))[:n] }
	switch width {
	case columnar.Bit:
		b.truths = b.newBitmap()
		b.values = arrow.Uint64Traits.CastToBytes(b.truths)
	case columnar.Variable:
		b.offsets, b.values = parallel.Make[int64](m, rows+1), bytes(text)
	default:
		b.values = bytes(rows * int64(width))
	}
	return b, err
}

func (b *builder) newBitmap() []uint64 { return parallel.Make[uint64](b.memory, (b.rows+63)/64) }

// next returns the writer of the rows that follow the last one's.
func (b *builder) next(rows, text int64) writer {
	row, at := b.last.endRow, b.last.endText
	b.last = writer{column: b, row: row, endRow: row + rows, text: at, endText: at + text}
	return b.last
}

// finish returns the column, once all its writers are closed.
func (b *builder) finish() columnar.Column {
	for i := range b.nulls {
		b.nulls[i] = ^b.nulls[i]
	}
	if b.nulls != nil && b.rows%64 != 0 {
		b.nulls[b.rows/64] &= 1<<(b.rows%64) - 1
	}
	return columnar.Column{
		Field: b.field, Validity: wrap(arrow.Uint64Traits.CastToBytes(b.nulls)),
		Offsets: wrap(arrow.Int64Traits.CastToBytes(b.offsets)), Values: wrap(b.values),
	}
}

func wrap(data []byte) memory.Buffer {
	if len(data) == 0 {
		return memory.Buffer{}
	}
	return memory.Wrap(data)
}

// A writer fills rows [row, endRow) of a column, and bytes [text, endText) of its strings.
type writer struct {
	column        *builder
	row, endRow   int64
	text, endText int64
}

// write appends values of the column's type.
func (w *writer) write(v vector.Vector) error {
	b, rows := w.column, int64(v.Len())
	if rows > w.endRow-w.row {
		return errChanged
	}
	switch {
	case vector.ValueType(b.field.Type).ID() == arrow.NULL:
	case b.width == columnar.Bit:
		setBits(b.truths, w.row, v.Data, 0)
	case b.width == columnar.Variable:
		if err := w.writeStrings(v); err != nil {
			return err
		}
	default:
		copy(b.values[w.row*int64(b.width):], v.Data)
	}
	if slices.Contains(v.Null, true) {
		b.firstNull.Do(func() { b.nulls = b.newBitmap() })
		setBits(b.nulls, w.row, v.Null, false)
	}
	w.row += rows
	return nil
}

func (w *writer) writeStrings(v vector.Vector) error {
	first, ends := v.Offsets[0], v.Offsets[1:]
	text := v.Data[first:v.Offsets[len(ends)]]
	if int64(len(text)) > w.endText-w.text {
		return errChanged
	}
	for i := 0; len(text) > math.MaxUint32 && i < len(ends); i++ {
		if length := len(v.At(i)); length > math.MaxUint32 {
			return fmt.Errorf("column %q: one value has %d bytes, and the limit is 4 GiB", w.column.field.Name, length)
		}
	}
	offsets, shift := w.column.offsets[w.row+1:][:len(ends)], w.text-first
	for i, end := range ends {
		offsets[i] = end + shift
	}
	w.text += int64(copy(w.column.values[w.text:], text))
	return nil
}

// close fails unless the stretch is full.
func (w *writer) close() error {
	if w.row != w.endRow || w.column.width == columnar.Variable && w.text != w.endText {
		return errChanged
	}
	return nil
}

// setBits sets a bit, from position at on, for each value other than unset. Another
// thread may be setting the bits of the next rows, in the same word.
func setBits[T comparable](bitmap []uint64, at int64, values []T, unset T) {
	for len(values) > 0 {
		var word uint64
		n := min(int(64-at%64), len(values))
		for i, value := range values[:n] {
			if value != unset {
				word |= 1 << i
			}
		}
		atomic.OrUint64(&bitmap[at/64], word<<(at%64))
		at, values = at+int64(n), values[n:]
	}
}
