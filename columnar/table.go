package columnar

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/owned"
)

// A Column is one Arrow array with offset 0. Values under nulls, and the bits
// that pad a bitmap to a multiple of 8 bytes, are undefined.
type Column struct {
	// Field has the logical type. A dictionary is stored decoded.
	Field arrow.Field
	// Validity is a bitmap with a 1 for each value that is not null. Empty
	// means no nulls.
	Validity memory.Buffer
	// Offsets holds Rows+1 int64s, from 0, for strings and binaries of every
	// kind, and is empty for other types.
	Offsets memory.Buffer
	// Values has the layout that [Width] gives.
	Values memory.Buffer
}

// A Table is a set of equally long columns in one kind of memory. It owns the
// buffers that came from its [Table.Allocate] and borrows any others, so a
// Table literal over the caller's buffers is valid.
type Table struct {
	Rows    int64
	Columns []Column

	buffers owned.Buffers
	// transit are the buffers in which bits and lengths arrived from other ranks.
	transit []memory.Buffer
}

// NewTable makes a table with no columns yet, whose buffers come from pool.
func NewTable(pool *memory.Pool, rows int64) *Table {
	return &Table{Rows: rows, buffers: owned.In(pool)}
}

// Allocate gives n bytes, not zeroed, that live until [Table.Release]. The
// table must have come from [NewTable].
func (t *Table) Allocate(n int64) (memory.Buffer, error) {
	if t.buffers.Pool() == nil {
		return memory.Buffer{}, errors.New("this table has no pool to allocate from: make it with NewTable")
	}
	return t.buffers.Allocate(n)
}

// Release gives the table's own buffers back to its pool and empties it. It
// does nothing to a nil table.
func (t *Table) Release() {
	if t == nil {
		return
	}
	t.buffers.Release()
	*t = Table{buffers: t.buffers}
}

// Schema gives the columns' fields.
func (t *Table) Schema() *arrow.Schema {
	return arrow.NewSchema(t.fields(), nil)
}

func (t *Table) fields() []arrow.Field {
	fields := make([]arrow.Field, len(t.Columns))
	for i := range t.Columns {
		fields[i] = t.Columns[i].Field
	}
	return fields
}

// Bytes is the table's decoded size: values, validity bits, and 4 bytes for
// each string's length. Padding does not count.
func (t *Table) Bytes() int64 {
	var total int64
	for i := range t.Columns {
		column := &t.Columns[i]
		if column.Validity.Len() > 0 {
			total += (t.Rows + 7) / 8
		}
		switch width := column.width(); width {
		case Bit:
			total += (t.Rows + 7) / 8
		case Variable:
			total += t.Rows*lengthBytes + column.Values.Len()
		default:
			total += t.Rows * int64(width)
		}
	}
	return total
}

// Buffers lists the buffers, other than empty ones, that hold the table's data
// or through which it was received.
func (t *Table) Buffers() []memory.Buffer {
	buffers := append(make([]memory.Buffer, 0, len(t.transit)+3*len(t.Columns)), t.transit...)
	for _, column := range t.Columns {
		buffers = append(buffers, column.Validity, column.Offsets, column.Values)
	}
	return slices.DeleteFunc(buffers, func(b memory.Buffer) bool { return b.Len() == 0 })
}

// validate refuses a table that would make a kernel read out of bounds.
func (t *Table) validate() error {
	for i := range t.Columns {
		if err := t.Columns[i].validate(t.Rows); err != nil {
			return fmt.Errorf("column %q: %w", t.Columns[i].Field.Name, err)
		}
	}
	return nil
}

func (c *Column) validate(rows int64) error {
	width, err := Width(c.Field.Type)
	if err != nil || rows == 0 {
		return err
	}
	short := func(part string, have memory.Buffer, want int64, align int) error {
		if have.Len() < want {
			return fmt.Errorf("its %s hold %d bytes, and %d rows need %d", part, have.Len(), rows, want)
		}
		if have.Address()%uintptr(align) != 0 {
			return fmt.Errorf("its %s must start at a multiple of %d bytes", part, align)
		}
		return nil
	}
	if c.Validity.Len() > 0 {
		if err := short("validity bits", c.Validity, (rows+7)/8, 1); err != nil {
			return err
		}
	}
	switch width {
	case Bit:
		return short("values", c.Values, (rows+7)/8, 1)
	case Variable:
		return short("offsets", c.Offsets, offsetBytes(rows), 8)
	}
	return short("values", c.Values, rows*int64(width), pieceWidth(width))
}

// pieceWidth is the widest machine word that a value divides into.
func pieceWidth(width int) int { return min(width&-width, 8) }
