package arrowfile

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// The members of the union Type in Schema.fbs.
const (
	nullKind = iota + 1
	intKind
	floatKind
	binaryKind
	stringKind
	boolKind
	decimalKind
	dateKind
	timeKind
	timestampKind
	intervalKind
	listKind
	structKind
	unionKind
	fixedBinaryKind
	fixedListKind
	mapKind
	durationKind
	largeBinaryKind
	largeStringKind
	largeListKind
	runEndKind
	binaryViewKind
	stringViewKind
	listViewKind
	largeListViewKind
)

// bufferCounts leaves out children's buffers, and a view's data buffers.
var bufferCounts = map[int]int{
	nullKind: 0, runEndKind: 0,
	structKind: 1, fixedListKind: 1, unionKind: 1,
	intKind: 2, floatKind: 2, boolKind: 2, decimalKind: 2, fixedBinaryKind: 2,
	dateKind: 2, timeKind: 2, timestampKind: 2, intervalKind: 2, durationKind: 2,
	listKind: 2, largeListKind: 2, mapKind: 2, binaryViewKind: 2, stringViewKind: 2,
	binaryKind: 3, stringKind: 3, largeBinaryKind: 3, largeStringKind: 3, listViewKind: 3, largeListViewKind: 3,
}

// An encoding is how the values of a flat type lie in their buffers.
type encoding struct {
	layout layout
	width  int // bytes of a value, an offset or a view
	// number says that byte order matters. One that is stored narrower than its type
	// is extended, with its sign unless it is unsigned.
	number, unsigned bool
}

type layout uint8

const (
	noValues layout = iota
	bits
	fixed
	offsets
	views
)

// plainTypes are those without parameters. Of a nested type, only the kind matters.
var plainTypes = map[int]struct {
	arrow.DataType
	encoding
}{
	nullKind:          {DataType: arrow.Null},
	boolKind:          {arrow.FixedWidthTypes.Boolean, encoding{layout: bits}},
	binaryKind:        {arrow.BinaryTypes.Binary, encoding{layout: offsets, width: 4}},
	stringKind:        {arrow.BinaryTypes.String, encoding{layout: offsets, width: 4}},
	largeBinaryKind:   {arrow.BinaryTypes.LargeBinary, encoding{layout: offsets, width: 8}},
	largeStringKind:   {arrow.BinaryTypes.LargeString, encoding{layout: offsets, width: 8}},
	binaryViewKind:    {arrow.BinaryTypes.BinaryView, encoding{layout: views, width: viewBytes}},
	stringViewKind:    {arrow.BinaryTypes.StringView, encoding{layout: views, width: viewBytes}},
	intervalKind:      {DataType: &vector.UnknownType{Description: "interval"}},
	unionKind:         {DataType: &vector.UnknownType{Description: "union"}},
	runEndKind:        {DataType: &vector.UnknownType{Description: "run_end_encoded"}},
	structKind:        {DataType: arrow.StructOf()},
	mapKind:           {DataType: arrow.MapOf(arrow.Null, arrow.Null)},
	listKind:          {DataType: arrow.ListOf(arrow.Null)},
	largeListKind:     {DataType: arrow.ListOf(arrow.Null)},
	fixedListKind:     {DataType: arrow.ListOf(arrow.Null)},
	listViewKind:      {DataType: arrow.ListOf(arrow.Null)},
	largeListViewKind: {DataType: arrow.ListOf(arrow.Null)},
}

// integerTypes is keyed by width in bits, negative for signed types.
var integerTypes = map[int32]arrow.DataType{
	-8: arrow.PrimitiveTypes.Int8, -16: arrow.PrimitiveTypes.Int16,
	-32: arrow.PrimitiveTypes.Int32, -64: arrow.PrimitiveTypes.Int64,
	8: arrow.PrimitiveTypes.Uint8, 16: arrow.PrimitiveTypes.Uint16,
	32: arrow.PrimitiveTypes.Uint32, 64: arrow.PrimitiveTypes.Uint64,
	-128: vector.Int128, 128: vector.Uint128,
}

// IntegerType returns nil for a width that no type has.
func IntegerType(bits int32, signed bool) arrow.DataType {
	if signed {
		return integerTypes[-max(bits, 0)]
	}
	return integerTypes[max(bits, 0)]
}

func unknown(format string, args ...any) (arrow.DataType, encoding) {
	return &vector.UnknownType{Description: fmt.Sprintf(format, args...)}, encoding{}
}

// readType reads a member of the union Type. Its parameters are the table's fields,
// in the order and with the defaults of Schema.fbs.
func readType(kind int, t table) (arrow.DataType, encoding) {
	if plain, ok := plainTypes[kind]; ok {
		return plain.DataType, plain.encoding
	}
	number := func(t arrow.DataType, bits int32) (arrow.DataType, encoding) {
		return t, encoding{layout: fixed, width: int(bits / 8), number: true}
	}
	const millisecond = 1
	switch kind {
	case intKind:
		bits, signed := t.int(0, 0), t.flag(1)
		if integer := IntegerType(bits, signed); integer != nil {
			return integer, encoding{layout: fixed, width: int(bits / 8), number: true, unsigned: !signed}
		}
		return unknown("int%d", bits)
	case floatKind:
		floats := []arrow.DataType{
			arrow.FixedWidthTypes.Float16, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64,
		}
		if precision := uint(t.short(0, 0)); precision < uint(len(floats)) {
			return number(floats[precision], 16<<precision)
		}
	case decimalKind:
		switch precision, scale, bits := t.int(0, 0), t.int(1, 0), t.int(2, 128); {
		case precision < 1:
		case bits == 256:
			return number(&arrow.Decimal256Type{Precision: precision, Scale: scale}, bits)
		case (bits == 32 || bits == 64 || bits == 128) && precision <= decimal128.MaxPrecision:
			return number(&arrow.Decimal128Type{Precision: precision, Scale: scale}, bits)
		}
	case fixedBinaryKind:
		width := int(t.int(0, 0))
		return &arrow.FixedSizeBinaryType{ByteWidth: width}, encoding{layout: fixed, width: width}
	case dateKind:
		switch t.short(0, millisecond) {
		case 0:
			return number(arrow.FixedWidthTypes.Date32, 32)
		case millisecond:
			return number(arrow.FixedWidthTypes.Date64, 64)
		}
	case timeKind:
		switch unit, bits := arrow.TimeUnit(t.short(0, millisecond)), t.int(1, 32); {
		case bits == 32 && (unit == arrow.Second || unit == arrow.Millisecond):
			return number(&arrow.Time32Type{Unit: unit}, bits)
		case bits == 64 && (unit == arrow.Microsecond || unit == arrow.Nanosecond):
			return number(&arrow.Time64Type{Unit: unit}, bits)
		}
	case timestampKind:
		if unit := arrow.TimeUnit(t.short(0, 0)); isUnit(unit) {
			return number(&arrow.TimestampType{Unit: unit, TimeZone: t.text(1)}, 64)
		}
	case durationKind:
		if unit := arrow.TimeUnit(t.short(0, millisecond)); isUnit(unit) {
			return number(&arrow.DurationType{Unit: unit}, 64)
		}
	}
	return unknown("number %d of Arrow's, in a form newer than this program", kind)
}

func isUnit(unit arrow.TimeUnit) bool { return arrow.Second <= unit && unit <= arrow.Nanosecond }
