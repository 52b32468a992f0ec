package verify

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// Widths beside those of columnar.Width. sum.cu holds the same numbers.
const (
	allNull = 0  // a column with no buffers
	byValue = -3 // float64s, of which all zeros and all NaNs hash alike
)

// hashed is the width of a column that holds the finished hashes of other columns, and
// stands in for them. It is its factor's only column, and never reaches a GPU.
const hashed = -4

// A column is what hashing needs of a columnar.Column. The zero value is null
// in every row.
type column struct {
	width                     int
	validity, offsets, values memory.Buffer
	// nullIsFree marks a key in which a null lets the row be on any rank.
	nullIsFree bool
	// poison, if not 0, overwrites the values as they are hashed. It needs isWords.
	poison byte
}

// isWords reports whether the values are 64-bit words with no nulls among them.
func (c *column) isWords() bool { return c.width == 8 && c.validity.Len() == 0 }

// bytesAt returns a value of a column in host memory that is neither boolean nor all null.
func (c *column) bytesAt(row int64) []byte {
	if c.width == columnar.Variable {
		offsets := memory.View[int64](c.offsets)
		return c.values.Bytes()[offsets[row]:offsets[row+1]]
	}
	return c.values.Bytes()[row*int64(c.width):][:c.width]
}

// rows is a table whose buffers are known to be long enough.
type rows struct {
	count   int64
	columns []column
}

// A product is a set of rows that each hash to h(factors[0]) x g(factors[1]).
type product struct {
	rows    int64
	factors [2][]column
}

// whole hashes every column bit for bit.
func (r rows) whole() product { return product{r.count, [2][]column{r.columns}} }

// rowsOf checks that a table has these fields and that its buffers cover its
// rows. For a table that fails, or is nil, it returns no rows. An error reads on
// from "the table".
func rowsOf(table *columnar.Table, fields []arrow.Field) (rows, error) {
	none := rows{columns: make([]column, len(fields))}
	switch {
	case table == nil || table.Rows == 0:
		return none, nil
	case table.Rows < 0:
		return none, fmt.Errorf("has %d rows", table.Rows)
	case len(table.Columns) != len(fields):
		return none, fmt.Errorf("has %d columns, not %d", len(table.Columns), len(fields))
	}
	found := rows{count: table.Rows, columns: make([]column, len(fields))}
	for i, want := range fields {
		have := table.Columns[i]
		if have.Field.Name != want.Name || !arrow.TypeEqual(have.Field.Type, want.Type) {
			return none, fmt.Errorf("has the column %q (%s) in place of %q (%s)",
				have.Field.Name, have.Field.Type, want.Name, want.Type)
		}
		if stored(want.Type).ID() == arrow.NULL {
			continue
		}
		width, err := columnar.Width(want.Type)
		if err != nil {
			return none, fmt.Errorf("cannot be checked: %w", err)
		}
		found.columns[i] = column{width: width, validity: have.Validity, offsets: have.Offsets, values: have.Values}
		if !found.columns[i].covers(table.Rows) {
			return none, fmt.Errorf("has %d rows, and the buffers of its column %q hold fewer", table.Rows, want.Name)
		}
	}
	return found, nil
}

func (c *column) covers(rows int64) bool {
	switch {
	case c.validity.Len() > 0 && c.validity.Len()*8 < rows:
		return false
	case c.width == columnar.Bit:
		return c.values.Len()*8 >= rows
	case c.width == columnar.Variable:
		return c.offsets.Len()/8 > rows
	}
	return c.values.Len()/int64(c.width) >= rows
}

func (c *column) buffers() [3]*memory.Buffer {
	return [3]*memory.Buffer{&c.validity, &c.offsets, &c.values}
}

// stored returns the type whose layout a column of type t has.
func stored(t arrow.DataType) arrow.DataType {
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		return stored(dictionary.ValueType)
	}
	return t
}

// onHost returns the columns with a copy in Go memory of each GPU buffer.
func onHost(columns ...column) ([]column, error) {
	columns = slices.Clone(columns)
	for i := range columns {
		for _, buffer := range columns[i].buffers() {
			if !buffer.OnDevice() {
				continue
			}
			copied := newBuffer(buffer.Len())
			if err := memory.Copy(copied, *buffer); err != nil {
				return nil, err
			}
			*buffer = copied
		}
	}
	return columns, nil
}

// newBuffer returns n zero bytes of Go memory that can be viewed as words.
func newBuffer(n int64) memory.Buffer {
	return memory.Wrap(make([]byte, n, (n+7)&^7))
}

// asBuffer returns the memory of values that hold no pointers.
func asBuffer[T uint64 | record | sum | deviceColumn](values []T) memory.Buffer {
	first := (*byte)(unsafe.Pointer(unsafe.SliceData(values)))
	return memory.Wrap(unsafe.Slice(first, len(values)*int(unsafe.Sizeof(values[0]))))
}
