package columnar

import (
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/memory"
)

// ErrDamaged is wrapped by the error for received data that contradicts itself.
var ErrDamaged = errors.New("the received data is damaged")

// A parcel is rows on their way between ranks, cut into a piece for each.
//
// Arrow's own layout cannot be sent into final position: a piece of a bitmap
// starts in the middle of a byte, and offsets depend on what lies before them.
// In a parcel a bit is a byte and a string is a length and its bytes, so pieces
// from any ranks lie end to end. Fixed-width values and string bytes, nearly
// all of the data, are then already where the table needs them.
type parcel struct {
	owner   *Table
	bounds  []int64 // piece i is rows [bounds[i], bounds[i+1])
	columns []parcelColumn
}

type parcelColumn struct {
	field        arrow.Field
	width        int
	valid        memory.Buffer // a byte a row, if any rank has nulls
	values, text memory.Buffer
	textBounds   []int64
}

// runningTotal gives the bounds of consecutive pieces.
func runningTotal(sizes []int64) []int64 {
	bounds := make([]int64, len(sizes)+1)
	for i, size := range sizes {
		bounds[i+1] = bounds[i] + size
	}
	return bounds
}

// newParcel allocates all but the strings' bytes, whose sizes come later.
func newParcel(pool *memory.Pool, fields []arrow.Field, hasNulls []bool, pieceRows []int64) (*parcel, error) {
	p := &parcel{bounds: runningTotal(pieceRows), columns: make([]parcelColumn, len(fields))}
	rows := p.bounds[len(pieceRows)]
	p.owner = NewTable(pool, rows)
	for i, field := range fields {
		column := &p.columns[i]
		column.field = field
		column.width, _ = Width(field.Type)
		var err error
		if column.values, err = p.owner.Allocate(rows * looseWidth(column.width)); err == nil && hasNulls[i] {
			column.valid, err = p.owner.Allocate(rows)
		}
		if err != nil {
			p.release()
			return nil, err
		}
	}
	return p, nil
}

func (p *parcel) allocateText(i int, pieceBytes []int64) (err error) {
	column := &p.columns[i]
	column.textBounds = runningTotal(pieceBytes)
	column.text, err = p.owner.Allocate(column.textBounds[len(pieceBytes)])
	return err
}

func (p *parcel) release() {
	if p != nil {
		p.owner.Release()
	}
}

// cut gives piece i of a buffer with unit bytes between bounds.
func cut(buffer memory.Buffer, bounds []int64, i int, unit int64) memory.Buffer {
	if buffer.Len() == 0 {
		return buffer
	}
	return buffer.Slice(bounds[i]*unit, (bounds[i+1]-bounds[i])*unit)
}

// column gives one column's part of piece i.
func (p *parcel) column(c, i int) (valid, values, text memory.Buffer) {
	column := &p.columns[c]
	valid = cut(column.valid, p.bounds, i, 1)
	values = cut(column.values, p.bounds, i, looseWidth(column.width))
	return valid, values, cut(column.text, column.textBounds, i, 1)
}

// piece lists the buffers of piece i that are not empty.
func (p *parcel) piece(i int) []memory.Buffer {
	var buffers []memory.Buffer
	for c := range p.columns {
		valid, values, text := p.column(c, i)
		for _, buffer := range []memory.Buffer{valid, values, text} {
			if buffer.Len() > 0 {
				buffers = append(buffers, buffer)
			}
		}
	}
	return buffers
}

// unpack makes the parcel's owner a table of its rows.
func (e *Engine) unpack(p *parcel) error {
	table := p.owner
	table.Columns = make([]Column, len(p.columns))
	for i, loose := range p.columns {
		column := &table.Columns[i]
		*column = Column{Field: loose.field, Values: loose.values}
		var err error
		if column.Validity, err = e.pack(table, loose.valid); err != nil {
			return err
		}
		table.transit = append(table.transit, loose.valid)
		if loose.width < 0 {
			table.transit = append(table.transit, loose.values)
		}
		switch loose.width {
		case Bit:
			column.Values, err = e.pack(table, loose.values)
		case Variable:
			var total int64
			column.Values = loose.text
			if column.Offsets, total, err = e.scan(table, loose.values); err == nil && total != loose.text.Len() {
				err = fmt.Errorf("%w: the strings of column %q add up to %d bytes, and %d were sent", ErrDamaged, loose.field.Name, total, loose.text.Len())
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *parcel) fields() []arrow.Field {
	fields := make([]arrow.Field, len(p.columns))
	for i := range p.columns {
		fields[i] = p.columns[i].field
	}
	return fields
}

// twin allocates a parcel of the same shape, and lists the copies that fill it.
func (p *parcel) twin(pool *memory.Pool) (twin *parcel, dst, src []memory.Buffer, err error) {
	twin = &parcel{owner: NewTable(pool, p.owner.Rows), bounds: p.bounds}
	for _, column := range p.columns {
		for _, buffer := range []*memory.Buffer{&column.valid, &column.values, &column.text} {
			src = append(src, *buffer)
			if *buffer, err = twin.owner.Allocate(buffer.Len()); err != nil {
				return twin, nil, nil, err
			}
			dst = append(dst, *buffer)
		}
		twin.columns = append(twin.columns, column)
	}
	return twin, dst, src, nil
}
