package verify

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// The tests hold tables as rows of bytes, and join them by nested loops on
// labels that say which keys are equal. Nothing in this file compares values.

// A cell is a value's bytes, or nil for a null.
type cell []byte

type row struct {
	cells []cell
	label string // equal for equal keys, with nulls equal
	null  bool   // whether any key is null
	// widened holds, by column, a shared key's value in a right or outer join's output.
	widened map[int]cell
}

type model struct {
	fields []arrow.Field
	rows   []row
}

func width(t arrow.DataType) int {
	w, err := columnar.Width(t)
	if err != nil {
		panic(err)
	}
	return w
}

// encode lays out a value: text for strings, floats or whole numbers, as t needs.
// A float16 is given by its bits.
func encode(t arrow.DataType, value any) cell {
	if value == nil {
		return nil
	}
	text := fmt.Sprint(value)
	switch id := stored(t).ID(); {
	case id == arrow.FLOAT64:
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(value.(float64)))
	case id == arrow.FLOAT32:
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(value.(float64))))
	case id == arrow.FIXED_SIZE_BINARY || width(t) == columnar.Variable:
		return append(cell{}, text...)
	}
	n, ok := new(big.Int).SetString(text, 0)
	if !ok {
		panic(text + " is not a whole number")
	}
	size := max(width(t), 1)
	data := n.Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size))).FillBytes(make(cell, size))
	slices.Reverse(data)
	return data
}

// build lays out rows in pool. Nulls and padding hide bytes that differ from row to row.
func build(t testing.TB, pool *memory.Pool, fields []arrow.Field, rows []row) *columnar.Table {
	table := columnar.NewTable(pool, int64(len(rows)))
	store := func(data []byte) memory.Buffer {
		buffer, err := table.Allocate(int64(len(data)))
		if err == nil {
			err = memory.Copy(buffer, memory.Wrap(data))
		}
		if err != nil {
			t.Error(err)
		}
		return buffer
	}
	for c, field := range fields {
		w := width(field.Type)
		validity := slices.Repeat([]byte{0xff}, (len(rows)+63)/64*8)
		var offsets, values []byte
		switch w {
		case columnar.Bit:
			values = slices.Clone(validity)
		case columnar.Variable:
			offsets = make([]byte, 8)
		}
		anyNull := false
		for i, r := range rows {
			value := r.cells[c]
			if value == nil {
				validity[i/8] &^= 1 << (i % 8)
				value, anyNull = slices.Repeat(cell{byte(i * 37)}, max(w, 1)), true
			}
			if w == columnar.Bit {
				values[i/8] &^= ^value[0] & 1 << (i % 8)
				continue
			}
			values = append(values, value...)
			if w == columnar.Variable {
				offsets = binary.LittleEndian.AppendUint64(offsets, uint64(len(values)))
			}
		}
		if !anyNull {
			validity = nil
		}
		table.Columns = append(table.Columns, columnar.Column{Field: field, Validity: store(validity),
			Offsets: store(offsets), Values: store(values)})
	}
	return table
}

// readGenerated returns the rows of a generated table in host memory.
func readGenerated(table *columnar.Table) []row {
	rows := make([]row, table.Rows)
	for i := range rows {
		for _, column := range table.Columns {
			size := int(column.Values.Len() / table.Rows)
			value := cell(slices.Clone(column.Values.Bytes()[i*size:][:size]))
			if validity := column.Validity.Bytes(); len(validity) > 0 && validity[i/8]>>(i%8)&1 == 0 {
				value = nil
			}
			rows[i].cells = append(rows[i].cells, value)
		}
		key := rows[i].cells[0]
		rows[i].label, rows[i].null, rows[i].widened = string(key), key == nil, map[int]cell{0: key}
	}
	return rows
}

// naiveJoin joins tables whose shared keys are in the same columns on both sides.
func naiveJoin(join columnar.Join, left, right model) (output []row) {
	keepsRight := join.Kind == columnar.Right || join.Kind == columnar.Outer
	pairs := join.Kind != columnar.Semi && join.Kind != columnar.Anti
	emit := func(l, r *row) {
		cells := make([]cell, len(left.fields))
		keySource := r
		if l != nil {
			copy(cells, l.cells)
			keySource = l
		}
		for c, field := range right.fields {
			k := slices.Index(join.RightOn, field.Name)
			switch shared := k >= 0 && join.LeftOn[k] == field.Name; {
			case shared && keepsRight:
				cells[c] = keySource.widened[c]
			case shared || !pairs:
			case r == nil:
				cells = append(cells, nil)
			default:
				cells = append(cells, r.cells[c])
			}
		}
		output = append(output, row{cells: cells})
	}
	matched := make([]bool, len(right.rows))
	for _, l := range left.rows {
		found := false
		for j := range right.rows {
			if r := &right.rows[j]; l.label == r.label && (!l.null || join.NullsEqual) {
				found, matched[j] = true, true
				if pairs {
					emit(&l, r)
				}
			}
		}
		if found && join.Kind == columnar.Semi || !found &&
			(join.Kind == columnar.Left || join.Kind == columnar.Outer || join.Kind == columnar.Anti) {
			emit(&l, nil)
		}
	}
	for j := range right.rows {
		if keepsRight && !matched[j] {
			emit(nil, &right.rows[j])
		}
	}
	return output
}
