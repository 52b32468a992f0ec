package columnar

import (
	"fmt"
	"math"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"

	"github.com/shufflebench/shufflebench/columnar/memory"
)

// FromRecords copies records, in order, into one table in pool's memory. The
// records may be slices, and must have schema's types.
func FromRecords(pool *memory.Pool, schema *arrow.Schema, records ...arrow.Record) (*Table, error) {
	table := NewTable(pool, 0)
	for _, record := range records {
		if int(record.NumCols()) != schema.NumFields() {
			return nil, fmt.Errorf("a record has %d columns and the schema has %d",
				record.NumCols(), schema.NumFields())
		}
		table.Rows += record.NumRows()
	}
	for i, field := range schema.Fields() {
		chunks := make([]arrow.Array, len(records))
		for r, record := range records {
			chunks[r] = record.Column(i)
		}
		if err := table.appendChunks(field, chunks); err != nil {
			table.Release()
			return nil, fmt.Errorf("column %q: %w", field.Name, err)
		}
	}
	return table, nil
}

func (t *Table) appendChunks(field arrow.Field, chunks []arrow.Array) error {
	width, err := Width(field.Type)
	if err != nil {
		return err
	}
	for _, chunk := range chunks {
		if !arrow.TypeEqual(chunk.DataType(), field.Type) {
			return fmt.Errorf("a record holds %s where the schema says %s", chunk.DataType(), field.Type)
		}
	}
	column := Column{Field: field}
	if validity := validityOf(chunks, t.Rows); validity != nil {
		column.Field.Nullable = true
		if column.Validity, err = t.store(validity); err != nil {
			return err
		}
	}
	switch width {
	case Bit:
		column.Values, err = t.store(booleansOf(chunks, t.Rows))
	case Variable:
		column.Offsets, column.Values, err = t.storeStrings(chunks)
	default:
		column.Values, err = t.storeFixed(chunks, width)
	}
	t.Columns = append(t.Columns, column)
	return err
}

// store copies data into a buffer of the table's.
func (t *Table) store(data []byte) (memory.Buffer, error) {
	buffer, err := t.Allocate(int64(len(data)))
	if err != nil {
		return buffer, err
	}
	return buffer, memory.Copy(buffer, memory.Wrap(data))
}

// eachValue calls visit for each row that is not null, with the array and
// index at which its value stands once dictionaries are looked through.
func eachValue(chunks []arrow.Array, visit func(row int, values arrow.Array, index int)) {
	row := 0
	for _, chunk := range chunks {
		values, index := chunk, func(i int) int { return i }
		if dictionary, ok := chunk.(*array.Dictionary); ok {
			values, index = dictionary.Dictionary(), dictionary.GetValueIndex
		}
		if values.DataType().ID() != arrow.NULL {
			for i := range chunk.Len() {
				if chunk.IsValid(i) && values.IsValid(index(i)) {
					visit(row+i, values, index(i))
				}
			}
		}
		row += chunk.Len()
	}
}

// validityOf gives nil when no row is null.
func validityOf(chunks []arrow.Array, rows int64) []byte {
	nulls := 0
	for _, chunk := range chunks {
		nulls += chunk.NullN()
		if dictionary, ok := chunk.(*array.Dictionary); ok {
			nulls += dictionary.Dictionary().NullN()
		}
	}
	if nulls == 0 {
		return nil
	}
	bits := make([]byte, bitmapBytes(rows))
	eachValue(chunks, func(row int, _ arrow.Array, _ int) { bitutil.SetBit(bits, row) })
	return bits
}

func booleansOf(chunks []arrow.Array, rows int64) []byte {
	bits := make([]byte, bitmapBytes(rows))
	eachValue(chunks, func(row int, values arrow.Array, index int) {
		bitutil.SetBitTo(bits, row, values.(*array.Boolean).Value(index))
	})
	return bits
}

func (t *Table) storeFixed(chunks []arrow.Array, width int) (memory.Buffer, error) {
	buffer, err := t.Allocate(t.Rows * int64(width))
	if err != nil {
		return buffer, err
	}
	var at int64
	for _, chunk := range chunks {
		if chunk.Len() == 0 {
			continue
		}
		var data []byte
		if id := chunk.DataType().ID(); id == arrow.DICTIONARY || chunk.NullN() == chunk.Len() {
			data = make([]byte, chunk.Len()*width)
			eachValue([]arrow.Array{chunk}, func(row int, values arrow.Array, index int) {
				copy(data[row*width:], fixedValues(values, width)[index*width:][:width])
			})
		} else {
			data = fixedValues(chunk, width)
		}
		if err := memory.Copy(buffer.Slice(at, int64(len(data))), memory.Wrap(data)); err != nil {
			return buffer, err
		}
		at += int64(len(data))
	}
	return buffer, nil
}

func fixedValues(values arrow.Array, width int) []byte {
	data := values.Data()
	return data.Buffers()[1].Bytes()[data.Offset()*width:][:data.Len()*width]
}

func (t *Table) storeStrings(chunks []arrow.Array) (offsets, values memory.Buffer, err error) {
	ends, longest := make([]int64, t.Rows+1), 0
	eachValue(chunks, func(row int, values arrow.Array, index int) {
		length := len(stringValue(values, index))
		ends[row+1], longest = int64(length), max(longest, length)
	})
	if longest > math.MaxUint32 {
		return offsets, values, fmt.Errorf("one value has %d bytes, and the limit is 4 GiB", longest)
	}
	for row := range t.Rows {
		ends[row+1] += ends[row]
	}
	if offsets, err = t.store(arrow.Int64Traits.CastToBytes(ends)); err != nil {
		return offsets, values, err
	}
	fill := func(data []byte) []byte {
		eachValue(chunks, func(row int, values arrow.Array, index int) {
			copy(data[ends[row]:], stringValue(values, index))
		})
		return data
	}
	if onDevice(t.buffers.Pool()) {
		values, err = t.store(fill(make([]byte, ends[t.Rows])))
	} else if values, err = t.Allocate(ends[t.Rows]); err == nil {
		fill(values.Bytes())
	}
	return offsets, values, err
}

// stringValue views a value of any string or binary array, without a copy.
func stringValue(values arrow.Array, index int) string {
	if binary, ok := values.(interface{ ValueString(int) string }); ok {
		return binary.ValueString(index)
	}
	return values.(array.StringLike).Value(index)
}
