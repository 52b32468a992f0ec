package columnar

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
)

// commonType is the type of a column that holds the keys of both sides. The
// two types have passed checkComparable.
func commonType(leftType, rightType arrow.DataType) (arrow.DataType, error) {
	if arrow.TypeEqual(leftType, rightType) {
		return leftType, nil
	}
	leftType, rightType = storedType(leftType), storedType(rightType)
	left, right := describe(leftType), describe(rightType)
	switch {
	case right.family == nulls || arrow.TypeEqual(leftType, rightType):
		return leftType, nil
	case left.family == nulls:
		return rightType, nil
	case left.family == texts:
		return commonText(leftType, rightType)
	case left.family == floats || right.family == floats:
		return arrow.PrimitiveTypes.Float64, nil
	case left.family == integers && right.family == integers:
		return commonInteger(leftType, rightType), nil
	case left.exactNumber():
		scale := max(left.scale, right.scale)
		return decimalOf(max(left.digits, right.digits)+scale, scale), nil
	}
	// Dates and times: the finer unit, and a timestamp over a date.
	unit := min(left.tick, right.tick)
	for _, t := range []arrow.DataType{leftType, rightType} {
		if stamp, ok := t.(*arrow.TimestampType); ok {
			for candidate := arrow.Second; ; candidate++ {
				if uint64(candidate.Multiplier()) <= unit {
					return &arrow.TimestampType{Unit: candidate, TimeZone: stamp.TimeZone}, nil
				}
			}
		}
	}
	if left.tick == unit {
		return leftType, nil
	}
	return rightType, nil
}

func commonText(left, right arrow.DataType) (arrow.DataType, error) {
	l, leftVaries := left.(arrow.BinaryDataType)
	r, rightVaries := right.(arrow.BinaryDataType)
	switch {
	case !leftVaries || !rightVaries:
		return nil, fmt.Errorf("one column cannot hold both %s and %s: give both sides one type, "+
			"or the keys different names", left, right)
	case l.IsUtf8() && r.IsUtf8():
		return arrow.BinaryTypes.LargeString, nil
	}
	return arrow.BinaryTypes.LargeBinary, nil
}

func commonInteger(leftType, rightType arrow.DataType) arrow.DataType {
	left, right := describe(leftType), describe(rightType)
	if left.width < right.width {
		leftType, left, right = rightType, right, left
	}
	if left.class == right.class || arrow.IsSignedInteger(leftType.ID()) && left.width > right.width {
		return leftType
	}
	// The unsigned one needs a signed type of twice its width.
	switch left.width {
	case 1:
		return arrow.PrimitiveTypes.Int16
	case 2:
		return arrow.PrimitiveTypes.Int32
	case 4:
		return arrow.PrimitiveTypes.Int64
	}
	return decimalOf(left.digits, 0)
}

func decimalOf(precision, scale int) arrow.DataType {
	if precision <= 38 {
		return &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
	}
	return &arrow.Decimal256Type{Precision: int32(precision), Scale: int32(scale)}
}
