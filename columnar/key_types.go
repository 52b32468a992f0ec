package columnar

import (
	"errors"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

// A family is a set of types whose values can be compared.
type family uint8

const (
	unusable family = iota
	nulls
	booleans
	integers
	decimals
	floats
	instants
	times
	durations
	texts
)

// A keyType is what comparing needs to know of a type.
type keyType struct {
	family family
	class  backend.Class
	width  int
	scale  int    // decimal digits after the point
	digits int    // decimal digits before it, at most
	tick   uint64 // nanoseconds in one unit of a temporal type
	zoned  bool
}

// maxDigits is how many decimal digits the 256 bits of a comparison hold.
const maxDigits = 76

func describe(t arrow.DataType) keyType {
	t = storedType(t)
	width, _ := Width(t)
	k := keyType{class: backend.Signed, width: max(width, 0)}
	switch t := t.(type) {
	case *arrow.NullType:
		k.family = nulls
	case *arrow.BooleanType:
		k.family, k.class = booleans, backend.Boolean
	case *arrow.Int8Type, *arrow.Int16Type, *arrow.Int32Type, *arrow.Int64Type:
		k.family, k.digits = integers, (width*5+1)/2
	case *arrow.Uint8Type, *arrow.Uint16Type, *arrow.Uint32Type, *arrow.Uint64Type:
		k.family, k.class, k.digits = integers, backend.Unsigned, (width*5+1)/2
	case arrow.DecimalType:
		k.family, k.scale, k.digits = decimals, int(t.GetScale()), int(t.GetPrecision()-t.GetScale())
	case *arrow.Float16Type, *arrow.Float32Type, *arrow.Float64Type:
		k.family, k.class = floats, backend.Float
	case *arrow.Date32Type:
		k.family, k.tick = instants, 86400e9
	case *arrow.Date64Type:
		k.family, k.tick = instants, 1e6
	case *arrow.TimestampType:
		k.family, k.tick, k.zoned = instants, uint64(t.Unit.Multiplier()), t.TimeZone != ""
	case *arrow.Time32Type:
		k.family, k.tick = times, uint64(t.Unit.Multiplier())
	case *arrow.Time64Type:
		k.family, k.tick = times, uint64(t.Unit.Multiplier())
	case *arrow.DurationType:
		k.family, k.tick = durations, uint64(t.Unit.Multiplier())
	case arrow.BinaryDataType, *arrow.FixedSizeBinaryType:
		k.family, k.class = texts, backend.Bytes
	}
	return k
}

func (k keyType) exactNumber() bool { return k.family == integers || k.family == decimals }

// coding reads values of type k in the unit of a type that is no coarser.
func (k keyType) coding(unit keyType) backend.Coding {
	coding := backend.Coding{Class: k.class, Width: k.width}
	if unit.tick > 0 && k.tick > unit.tick {
		coding.Factors[0] = k.tick / unit.tick
	}
	if k.exactNumber() {
		for digit := range unit.scale - k.scale {
			factor := &coding.Factors[digit/19] // 10^19 is the last power of ten in 64 bits
			*factor = max(*factor, 1) * 10
		}
	}
	return coding
}

// checkComparable says why keys of two types cannot be compared.
func checkComparable(leftType, rightType arrow.DataType) error {
	left, right := describe(leftType), describe(rightType)
	either := func(f family) bool { return left.family == f || right.family == f }
	switch {
	case either(unusable):
		return errors.New("that type cannot be a key")
	case either(nulls), either(integers) && either(floats), left.exactNumber() && right.exactNumber():
	case left.family != right.family:
		return errors.New("convert one to the other's type")
	case left.zoned != right.zoned:
		return errors.New("only one has a time zone; give the other one too")
	}
	if max(left.digits, right.digits, 0)+max(left.scale, right.scale)-min(left.scale, right.scale, 0) > maxDigits {
		return errors.New("together they need more than 76 digits; give them one scale")
	}
	return nil
}

// commonCodings says how to read each of some comparable key columns so that equal
// values get equal bits, and whether one 64-bit word tells all their values apart.
func commonCodings(keys []arrow.Field) (codings []backend.Coding, narrow bool) {
	types := make([]keyType, len(keys))
	unit := describe(keys[0].Type) // the finest of all
	var anyInteger, anyFloat, anySigned bool
	for i, key := range keys {
		k := describe(key.Type)
		types[i] = k
		unit.scale, unit.tick = max(unit.scale, k.scale), min(unit.tick, k.tick)
		anyInteger = anyInteger || k.family == integers
		anyFloat = anyFloat || k.family == floats
		anySigned = anySigned || k.class == backend.Signed
	}
	mixed := anyInteger && anyFloat
	narrow = !mixed
	for _, k := range types {
		coding := k.coding(unit)
		if mixed && coding.Class == backend.Float {
			coding.Class = backend.WholeFloat
		}
		signClash := coding.Class == backend.Unsigned && coding.Width == 8 && anySigned
		if coding.Class == backend.Bytes || coding.Width > 8 || coding.Factors[0] != 0 || signClash {
			narrow = false
		}
		codings = append(codings, coding)
	}
	return codings, narrow
}
