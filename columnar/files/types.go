package files

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/parquetfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// withoutViews replaces the view types, which Polars writes, by the large
// types, which hold the same values.
func withoutViews(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.StringViewType:
		return arrow.BinaryTypes.LargeString
	case *arrow.BinaryViewType:
		return arrow.BinaryTypes.LargeBinary
	case *arrow.DictionaryType:
		return &arrow.DictionaryType{IndexType: t.IndexType, ValueType: withoutViews(t.ValueType), Ordered: t.Ordered}
	}
	return t
}

// commonType returns the type of a column that has type a in some files and b
// in others, if one of the two holds the other's values.
func commonType(a, b arrow.DataType) (arrow.DataType, bool) {
	first, isDictionary := a.(*arrow.DictionaryType)
	second, bothAre := b.(*arrow.DictionaryType)
	if isDictionary && bothAre {
		values, ok := commonType(first.ValueType, second.ValueType)
		indices, related := commonType(first.IndexType, second.IndexType)
		if !related {
			indices = arrow.PrimitiveTypes.Int64
		}
		return &arrow.DictionaryType{
			IndexType: indices, ValueType: values, Ordered: first.Ordered && second.Ordered,
		}, ok
	}
	switch {
	case b.ID() == arrow.NULL:
		return a, true
	case a.ID() == arrow.NULL:
		return b, true
	}
	a, b = vector.ValueType(a), vector.ValueType(b)
	if holds(a, b) {
		return a, true
	}
	return b, holds(b, a)
}

// holds reports whether widen can convert values of type narrow to type wide.
func holds(wide, narrow arrow.DataType) bool {
	wideWidth, _ := vector.WidthOf(wide)
	narrowWidth, _ := vector.WidthOf(narrow)
	switch w, n := wide.ID(), narrow.ID(); {
	case arrow.IsInteger(w) && arrow.IsInteger(n) && w != n:
		return wideWidth > narrowWidth && (arrow.IsSignedInteger(w) || arrow.IsUnsignedInteger(n))
	case w == arrow.FLOAT64 && arrow.IsInteger(n): // pandas makes floats of a part's integers if one is missing
		return true
	case arrow.IsDecimal(w) && arrow.IsDecimal(n):
		wide, narrow := wide.(arrow.DecimalType), narrow.(arrow.DecimalType)
		return wideWidth >= narrowWidth &&
			wide.GetScale() == narrow.GetScale() && wide.GetPrecision() >= narrow.GetPrecision()
	case w == arrow.TIMESTAMP && n == arrow.TIMESTAMP:
		wide, narrow := wide.(*arrow.TimestampType), narrow.(*arrow.TimestampType)
		return wide.Unit >= narrow.Unit && (wide.TimeZone == "") == (narrow.TimeZone == "")
	case w == arrow.LARGE_STRING && n == arrow.STRING, w == arrow.LARGE_BINARY && n == arrow.BINARY,
		w == arrow.FLOAT64 && n == arrow.FLOAT32:
		return true
	}
	return arrow.TypeEqual(wide, narrow)
}

// widen converts one file's values to the table's type, or fails if a value
// would change.
func widen(v vector.Vector, from, to arrow.DataType) (vector.Vector, error) {
	from, to = vector.ValueType(from), vector.ValueType(to)
	width, _ := vector.WidthOf(to)
	var convert func(word uint64) (converted uint64, exact bool)
	switch signed := !arrow.IsUnsignedInteger(from.ID()); {
	case from.ID() == arrow.NULL:
		return vector.Nulls(width, v.Len()), nil
	case from.ID() == arrow.TIMESTAMP && v.Width == parquetfile.Int96Bytes:
		return parquetfile.FromInt96(v, to.(*arrow.TimestampType).Unit)
	case from.ID() == arrow.FLOAT32 && to.ID() == arrow.FLOAT64:
		convert = func(word uint64) (uint64, bool) {
			return math.Float64bits(float64(math.Float32frombits(uint32(word)))), true
		}
	case arrow.IsInteger(from.ID()) && to.ID() == arrow.FLOAT64:
		convert = func(word uint64) (uint64, bool) {
			const largest = 1 << 53
			value := int64(word)
			return math.Float64bits(float64(value)), value <= largest && (value >= 0 || signed && value >= -largest)
		}
	case from.ID() == arrow.TIMESTAMP && !arrow.TypeEqual(from, to):
		factor := int64(from.(*arrow.TimestampType).Unit.Multiplier() / to.(*arrow.TimestampType).Unit.Multiplier())
		convert = func(word uint64) (uint64, bool) {
			return word * uint64(factor), int64(word)*factor/factor == int64(word)
		}
	default:
		return v.Resize(width, signed), nil
	}
	v = v.Resize(width, !arrow.IsUnsignedInteger(from.ID()))
	return v.Map(width, func(out, in []byte) error {
		word := binary.LittleEndian.Uint64(in)
		converted, exact := convert(word)
		if !exact {
			return fmt.Errorf("its %s value %d does not fit %s, the type in other files; give all files one type",
				from, int64(word), to)
		}
		binary.LittleEndian.PutUint64(out, converted)
		return nil
	})
}
