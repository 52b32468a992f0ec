package columnar

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
)

// What [Width] gives for types whose values are not a fixed number of bytes.
const (
	Bit      = -1 // booleans: Values is a bitmap
	Variable = -2 // strings and binaries: Offsets bounds each value
)

// Width gives the bytes that one value of type t takes in a [Column], or [Bit]
// or [Variable]. A dictionary has the width of its values, since it is stored
// decoded; the null type is stored as one byte a row. Nested and other
// unsupported types are an error.
func Width(t arrow.DataType) (int, error) {
	stored := storedType(t)
	switch stored.ID() {
	case arrow.NULL:
		return 1, nil
	case arrow.BOOL:
		return Bit, nil
	case arrow.STRING, arrow.BINARY, arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return Variable, nil
	}
	if fixed, ok := stored.(arrow.FixedWidthDataType); ok && stored.ID() != arrow.EXTENSION && fixed.BitWidth() > 0 {
		return fixed.BitWidth() / 8, nil
	}
	return 0, fmt.Errorf("type %s is not supported: only flat columns can be merged", t)
}

// storedType is the type whose layout a column of type t has.
func storedType(t arrow.DataType) arrow.DataType {
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		return storedType(dictionary.ValueType)
	}
	return t
}

// width is the [Width] of a column whose type has been checked.
func (c *Column) width() int {
	width, _ := Width(c.Field.Type)
	return width
}

// bitmapBytes is the size of a bitmap, in the whole words that kernels read.
func bitmapBytes(rows int64) int64 { return (rows + 63) / 64 * 8 }

// offsetBytes is the size of a string column's offsets.
func offsetBytes(rows int64) int64 { return (rows + 1) * 8 }

// lengthBytes is the size of a string's length, which is what travels between
// ranks in place of its offset.
const lengthBytes = 4
