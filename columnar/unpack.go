package columnar

import (
	"fmt"

	"github.com/shufflebench/shufflebench/internal/packed"
)

// ErrDamaged is wrapped by the error for received data that contradicts itself.
var ErrDamaged = packed.ErrDamaged

// Unpack makes one table of all the pieces, and moves their buffers to it. Only bitmaps
// and offsets are made anew.
func (s steps) Unpack(rows *packed.Table) (*Table, error) {
	table := &Table{Rows: rows.Rows(), Columns: make([]Column, len(rows.Columns)), buffers: rows.Buffers.Take()}
	for i := range rows.Columns {
		if err := s.engine.unpackColumn(table, &table.Columns[i], &rows.Columns[i]); err != nil {
			table.Release()
			return nil, err
		}
	}
	return table, nil
}

func (e *Engine) unpackColumn(table *Table, column *Column, from *packed.Column) (err error) {
	*column = Column{Field: from.Field, Values: from.Values}
	if column.Validity, err = e.bitmap(table, from.Valid); err != nil {
		return err
	}
	table.transit = append(table.transit, from.Valid)
	switch column.width() {
	case Bit:
		table.transit = append(table.transit, from.Values)
		column.Values, err = e.bitmap(table, from.Values)
	case Variable:
		table.transit = append(table.transit, from.Values)
		column.Values = from.Text
		var text []int64
		column.Offsets, text, err = e.scan(table, from.Values, 0, table.Rows)
		if err == nil && text[0] != from.Text.Len() {
			err = fmt.Errorf("%w: the strings of column %q add up to %d bytes, and %d were sent",
				ErrDamaged, from.Field.Name, text[0], from.Text.Len())
		}
	}
	return err
}
