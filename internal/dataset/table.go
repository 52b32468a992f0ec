package dataset

import (
	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/datagen"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

// A Table describes one table of a dataset, over all workers. It has no nulls.
type Table struct {
	// Rows counts its rows, and Keys their distinct join keys.
	Rows, Keys int64

	columns []column
}

// A column gives each row's value through one of its two functions.
type column struct {
	field arrow.Field
	// number gives an integer, a date's day, a decimal's unscaled value or a float's bits.
	number func(row int64) int64
	// text appends a string to dst.
	text func(dst []byte, row int64) []byte
}

func numbers(name string, t arrow.DataType, value func(row int64) int64) column {
	return column{field: arrow.Field{Name: name, Type: t}, number: value}
}

func texts(name string, value func(dst []byte, row int64) []byte) column {
	return column{field: arrow.Field{Name: name, Type: arrow.BinaryTypes.String}, text: value}
}

// Schema returns the table's columns.
func (t *Table) Schema() *arrow.Schema {
	var fields []arrow.Field
	for _, c := range t.columns {
		fields = append(fields, c.field)
	}
	return arrow.NewSchema(fields, nil)
}

// Share returns the rows [from, to) that a rank holds. No rank has more than the last.
func (t *Table) Share(rank, workers int) (from, to int64) {
	return t.Rows * int64(rank) / int64(workers), t.Rows * int64(rank+1) / int64(workers)
}

// RowBytes returns the mean size of a row, as [columnar.Table.Bytes] counts it, and the
// part of that which is text. It measures the strings of a sample of the rows.
func (t *Table) RowBytes() (all, text float64) {
	const lengthBytes = 4
	samples := min(t.Rows, 4096)
	var scratch []byte
	for _, c := range t.columns {
		if c.text == nil {
			width, _ := columnar.Width(c.field.Type)
			all += float64(width)
			continue
		}
		all += lengthBytes
		for i := range samples {
			scratch = c.text(scratch[:0], i*t.Rows/samples)
			text += float64(len(scratch)) / float64(samples)
		}
	}
	return all + text, text
}

// blockRows is what a thread makes at a time.
const blockRows = 1 << 14

// Make makes rows [from, to) in a pool of host memory. The caller releases the table.
func (t *Table) Make(pool *memory.Pool, from, to int64, threads int) (*columnar.Table, error) {
	table := columnar.NewTable(pool, to-from)
	for _, c := range t.columns {
		fill := c.fillNumbers
		if c.text != nil {
			fill = c.fillTexts
		}
		made := columnar.Column{Field: c.field}
		if err := fill(table, &made, from, threads); err != nil {
			table.Release()
			return nil, err
		}
		table.Columns = append(table.Columns, made)
	}
	return table, nil
}

func (c *column) fillNumbers(table *columnar.Table, made *columnar.Column, first int64, threads int) (err error) {
	width, _ := columnar.Width(c.field.Type)
	if made.Values, err = table.Allocate(table.Rows * int64(width)); err != nil {
		return err
	}
	var store func(i, value int64)
	switch width {
	case 4:
		values := memory.View[int32](made.Values)
		store = func(i, value int64) { values[i] = int32(value) }
	case 8:
		values := memory.View[int64](made.Values)
		store = func(i, value int64) { values[i] = value }
	default:
		values := arrow.Decimal128Traits.CastFromBytes(made.Values.Bytes())
		store = func(i, value int64) { values[i] = decimal128.FromI64(value) }
	}
	parallel.Blocks(threads, table.Rows, blockRows, func(_ int, from, to int64) {
		for i := from; i < to; i++ {
			store(i, c.number(first+i))
		}
	})
	return nil
}

// fillTexts spells every string twice: first to learn where each starts, and then in its place.
func (c *column) fillTexts(table *columnar.Table, made *columnar.Column, first int64, threads int) (err error) {
	if made.Offsets, err = table.Allocate(8 * (table.Rows + 1)); err != nil {
		return err
	}
	offsets := memory.View[int64](made.Offsets)
	parallel.Blocks(threads, table.Rows, blockRows, func(_ int, from, to int64) {
		var scratch []byte
		for i := from; i < to; i++ {
			scratch = c.text(scratch[:0], first+i)
			offsets[i+1] = int64(len(scratch))
		}
	})
	offsets[0] = 0
	for i := range table.Rows {
		offsets[i+1] += offsets[i]
	}
	if made.Values, err = table.Allocate(offsets[table.Rows]); err != nil {
		return err
	}
	values := made.Values.Bytes()
	parallel.Blocks(threads, table.Rows, blockRows, func(_ int, from, to int64) {
		for i := from; i < to; i++ {
			c.text(values[offsets[i]:offsets[i]:offsets[i+1]], first+i)
		}
	})
	return nil
}

// Fullest returns the rows that the fullest rank gets when rows that have that many distinct keys, each
// about as often, are shuffled by key. It allows for chance, so it is seldom exceeded.
func Fullest(rows, keys int64, workers int) int64 {
	var load datagen.Load
	each := float64(rows) / float64(max(keys, 1))
	load.Add(float64(keys), each, each+1)
	return datagen.Count(load.Fullest(float64(workers), false))
}
