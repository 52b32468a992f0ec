package verify

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/bitutil"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

// KeyType returns a type that holds the keys of both types, and is no dictionary.
func KeyType(left, right arrow.DataType) arrow.DataType { return stored(widerType(left, right)) }

// A family is the types that can hold the same values.
type family string

func familyOf(t arrow.DataType) family {
	switch id := t.ID(); {
	case isText(id):
		return "text"
	case arrow.IsInteger(id), arrow.IsFloating(id), arrow.IsDecimal(id):
		return "number"
	case id == arrow.DATE32, id == arrow.DATE64, id == arrow.TIMESTAMP:
		return "instant"
	case id == arrow.TIME32, id == arrow.TIME64:
		return "time of day"
	}
	return family(t.Name())
}

// Convert returns a column of host memory in an equivalent type, with every value as it
// was. The only float that it makes is float64, with one zero and one NaN, and it makes no
// fixed-size binary. An error reads on from the column's name.
func Convert(c columnar.Column, rows int64, to arrow.DataType, threads int) (columnar.Column, error) {
	from := stored(c.Field.Type)
	c.Field.Type = to
	if arrow.TypeEqual(from, to) && !arrow.IsFloating(to.ID()) {
		return c, nil
	}
	if from.ID() == arrow.NULL || allAreNull(c, rows) {
		return nullColumn(c.Field, rows)
	}
	either := func(is func(arrow.Type) bool) bool { return is(from.ID()) || is(to.ID()) }
	width, err := columnar.Width(from)
	if err != nil || familyOf(from) != familyOf(to) || either(arrow.IsFloating) && either(arrow.IsDecimal) {
		return c, fmt.Errorf("is %s, which is not equivalent to %s", from, to)
	}

	converted, exact := column{width: width, validity: c.Validity, offsets: c.Offsets, values: c.Values}, true
	source, _ := counterOf(from)
	switch target, counts := counterOf(to); {
	case from.ID() == arrow.FIXED_SIZE_BINARY:
		converted = withOffsets(converted, rows)
	case arrow.IsFloating(to.ID()):
		converted, _, exact = toFloat(converted, rows, from, threads)
		converted = oneZeroAndNaN(converted, rows, threads)
	case counts:
		if arrow.IsFloating(from.ID()) {
			converted, source, exact = wholeNumbers(converted, rows, from, threads)
		} else if source.unit.Cmp(target.unit) < 0 {
			converted, exact = divide(converted, rows, source, target.factor(source.unit), threads)
			source.unit = target.unit
		}
		if exact {
			converted, exact = rescale(converted, rows, source, target, threads)
		}
	}
	if !exact {
		return c, fmt.Errorf("is %s, with a value that %s cannot hold exactly", from, to)
	}
	c.Offsets, c.Values = converted.offsets, converted.values
	return c, nil
}

func allAreNull(c columnar.Column, rows int64) bool {
	return rows == 0 || c.Validity.Len() > 0 && bitutil.CountSetBits(c.Validity.Bytes(), 0, int(rows)) == 0
}

func nullColumn(field arrow.Field, rows int64) (columnar.Column, error) {
	bitmap := (rows + 63) / 64 * 8
	c := columnar.Column{Field: field, Validity: newBuffer(bitmap)}
	width, err := columnar.Width(field.Type)
	switch width {
	case columnar.Variable:
		c.Offsets = newBuffer(8 * (rows + 1))
	case columnar.Bit:
		c.Values = newBuffer(bitmap)
	default:
		c.Values = newBuffer(rows * int64(width))
	}
	return c, err
}

// oneZeroAndNaN copies float64s so that those which are equal as keys are equal bit for bit.
func oneZeroAndNaN(c column, rows int64, threads int) column {
	from := memory.View[float64](c.values)
	c.values = newBuffer(8 * rows)
	to := memory.View[float64](c.values)
	parallel.Blocks(threads, rows, threadRows, func(_ int, first, end int64) {
		for row := first; row < end; row++ {
			if value := from[row]; math.IsNaN(value) {
				to[row] = math.NaN()
			} else if value != 0 {
				to[row] = value
			}
		}
	})
	return c
}

// wholeNumbers converts floats to signed 128-bit integers. exact is false if one has a
// fraction, or lies outside the range of int64 and uint64 together.
func wholeNumbers(c column, rows int64, from arrow.DataType, threads int) (_ column, as counter, exact bool) {
	c, _, _ = toFloat(c, rows, from, threads)
	floats, validity := memory.View[float64](c.values), c.validity.Bytes()
	c.width, c.values = 16, newBuffer(16*rows)
	words := c.values.Bytes()

	var lost atomic.Bool
	parallel.Blocks(threads, rows, threadRows, func(_ int, first, end int64) {
		for row := first; row < end; row++ {
			switch value := floats[row]; {
			case isNull(validity, row):
			case value != math.Trunc(value) || value < -(1<<63) || value >= 1<<64:
				lost.Store(true)
			case value < 0:
				binary.LittleEndian.PutUint64(words[16*row:], uint64(int64(value)))
				binary.LittleEndian.PutUint64(words[16*row+8:], math.MaxUint64)
			default:
				binary.LittleEndian.PutUint64(words[16*row:], uint64(value))
			}
		}
	})
	return c, counter{width: c.width, unit: big.NewRat(1, 1)}, !lost.Load()
}

// divide brings whole numbers to a coarser unit. exact is false if one leaves a remainder.
func divide(c column, rows int64, from counter, divisor *big.Int, threads int) (_ column, exact bool) {
	source, validity := c.values.Bytes(), c.validity.Bytes()
	c.values = newBuffer(rows * int64(from.width))
	target := c.values.Bytes()
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(8*from.width)) // of two's complement

	var lost atomic.Bool
	parallel.Blocks(threads, rows, threadRows, func(_ int, first, end int64) {
		var value, remainder big.Int
		for row := first; row < end; row++ {
			if isNull(validity, row) {
				continue
			}
			digits := target[row*int64(from.width):][:from.width]
			copy(digits, source[row*int64(from.width):])
			slices.Reverse(digits)
			if value.SetBytes(digits); extension(digits[0], from.unsigned) != 0 {
				value.Sub(&value, modulus)
			}
			if value.QuoRem(&value, divisor, &remainder); remainder.Sign() != 0 {
				lost.Store(true)
			}
			if value.Sign() < 0 {
				value.Add(&value, modulus)
			}
			slices.Reverse(value.FillBytes(digits))
		}
	})
	return c, !lost.Load()
}
