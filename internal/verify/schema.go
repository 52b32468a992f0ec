package verify

import (
	"math/big"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
)

// outputFields derives the names and types of the output's columns from the
// rule in the manual. Asking the join's planner would accept whatever it planned.
func (l *layout) outputFields() []arrow.Field {
	fields := slices.Clone(l.inputs[leftSide])
	if l.keeps.lone[rightSide] {
		for _, pair := range l.shared {
			fields[pair[leftSide]].Type = widerType(l.keyTypes(pair))
		}
	}
	for _, source := range l.rightOutputs {
		fields = append(fields, l.inputs[rightSide][source])
	}
	addSuffixes(fields[:l.split], fields[l.split:])
	return fields
}

// addSuffixes gives _x and _y to each left and right column of one name, as
// many times as it takes to reach a name that no other column has.
func addSuffixes(left, right []arrow.Field) {
	uses := map[string]int{}
	for _, field := range slices.Concat(left, right) {
		uses[field.Name]++
	}
	unpaired := map[string][]int{}
	for i, field := range right {
		unpaired[field.Name] = append(unpaired[field.Name], i)
	}
	extend := func(name *string, suffix string) {
		uses[*name]--
		for *name += suffix; uses[*name] > 0; {
			*name += suffix
		}
		uses[*name]++
	}
	for i := range left {
		if twins := unpaired[left[i].Name]; len(twins) > 0 {
			unpaired[left[i].Name] = twins[1:]
			extend(&left[i].Name, "_x")
			extend(&right[twins[0]].Name, "_y")
		}
	}
}

// widerType returns the type of a column that holds keys of both types.
func widerType(left, right arrow.DataType) arrow.DataType {
	if arrow.TypeEqual(left, right) {
		return left
	}
	left, right = stored(left), stored(right)
	both := func(is func(arrow.Type) bool) bool { return is(left.ID()) && is(right.ID()) }
	either := func(is func(arrow.Type) bool) bool { return is(left.ID()) || is(right.ID()) }
	switch {
	case right.ID() == arrow.NULL || arrow.TypeEqual(left, right):
		return left
	case left.ID() == arrow.NULL:
		return right
	case both(func(id arrow.Type) bool { return id == arrow.STRING || id == arrow.LARGE_STRING }):
		return arrow.BinaryTypes.LargeString
	case either(isText):
		return arrow.BinaryTypes.LargeBinary
	case either(arrow.IsFloating):
		return arrow.PrimitiveTypes.Float64
	case both(arrow.IsInteger):
		return widerInteger(left, right)
	case either(arrow.IsDecimal):
		return widerDecimal(left, right)
	}
	return finerTime(left, right)
}

func isText(id arrow.Type) bool { return arrow.IsBaseBinary(id) || id == arrow.FIXED_SIZE_BINARY }

// widerInteger returns the narrowest integer type that has the range of both,
// or a decimal if there is none.
func widerInteger(left, right arrow.DataType) arrow.DataType {
	holds := func(wide, narrow arrow.DataType) bool {
		w, _ := counterOf(wide)
		n, _ := counterOf(narrow)
		return w.unsigned == n.unsigned && w.width >= n.width || n.unsigned && w.width > n.width
	}
	p := arrow.PrimitiveTypes
	for _, candidate := range []arrow.DataType{left, right, p.Int16, p.Int32, p.Int64} {
		if holds(candidate, left) && holds(candidate, right) {
			return candidate
		}
	}
	return widerDecimal(left, right)
}

// integerDigits is how many digits an integer counts for, by its bytes.
var integerDigits = map[int]int32{1: 3, 2: 5, 4: 10, 8: 20}

// widerDecimal has the most digits of either type before the point, and after it.
func widerDecimal(left, right arrow.DataType) arrow.DataType {
	digits := func(t arrow.DataType) (before, after int32) {
		if decimal, ok := t.(arrow.DecimalType); ok {
			return decimal.GetPrecision() - decimal.GetScale(), decimal.GetScale()
		}
		integer, _ := counterOf(t)
		return integerDigits[integer.width], 0
	}
	leftBefore, leftAfter := digits(left)
	rightBefore, rightAfter := digits(right)
	scale := max(leftAfter, rightAfter)
	precision := max(leftBefore, rightBefore) + scale
	if precision > 38 {
		return &arrow.Decimal256Type{Precision: precision, Scale: scale}
	}
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

// finerTime returns the type with the finer unit. If either is a timestamp, so
// is the result, in the zone of the first that is.
func finerTime(left, right arrow.DataType) arrow.DataType {
	l, _ := counterOf(left)
	r, _ := counterOf(right)
	finer, unit := left, l.unit
	if r.unit.Cmp(unit) < 0 {
		finer, unit = right, r.unit
	}
	stamp, ok := left.(*arrow.TimestampType)
	if !ok {
		if stamp, ok = right.(*arrow.TimestampType); !ok {
			return finer
		}
	}
	result := &arrow.TimestampType{Unit: arrow.Second, TimeZone: stamp.TimeZone}
	for big.NewRat(int64(result.Unit.Multiplier()), 1).Cmp(unit) > 0 {
		result.Unit++
	}
	return result
}
