package vector

import (
	"github.com/apache/arrow/go/v15/arrow"
)

// Int128 and Uint128 are the types of Polars' 128-bit integers, which Arrow lacks: the
// narrowest decimal that holds them all. Readers give these very values, so that they
// can be told from each other and from a column that was written as a decimal.
var (
	Int128  = &arrow.Decimal256Type{Precision: 39}
	Uint128 = &arrow.Decimal256Type{Precision: 39}
)

// An UnknownType stands for a type that a file states and this program cannot read.
// It has no width, so its column is refused when it is chosen, and only then.
type UnknownType struct {
	arrow.NullType
	Description string
}

// ID keeps it from passing for the null type.
func (*UnknownType) ID() arrow.Type { return arrow.EXTENSION }

func (t *UnknownType) String() string { return t.Description }

// ValueType returns the type of a dictionary's values, or t itself.
func ValueType(t arrow.DataType) arrow.DataType {
	if d, ok := t.(*arrow.DictionaryType); ok {
		return d.ValueType
	}
	return t
}

// WidthOf returns the width of a vector of the given type, and false for the
// types that no vector holds: nested and unknown ones, and intervals.
func WidthOf(t arrow.DataType) (int, bool) {
	switch t = ValueType(t); t.ID() {
	case arrow.NULL, arrow.STRING, arrow.BINARY, arrow.LARGE_STRING, arrow.LARGE_BINARY,
		arrow.STRING_VIEW, arrow.BINARY_VIEW:
		return Variable, true
	case arrow.BOOL:
		return 1, true
	case arrow.INTERVAL_MONTHS, arrow.INTERVAL_DAY_TIME, arrow.INTERVAL_MONTH_DAY_NANO, arrow.DICTIONARY:
		return 0, false
	}
	fixed, ok := t.(arrow.FixedWidthDataType)
	if !ok || fixed.Bytes() <= 0 {
		return 0, false
	}
	return fixed.Bytes(), true
}
