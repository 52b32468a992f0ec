package verify

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"sync/atomic"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

// A counter is a type whose values are a whole number of some unit: an integer,
// decimal, date, time, timestamp or duration.
type counter struct {
	width    int
	unsigned bool
	unit     *big.Rat // in ones, or in nanoseconds
}

func counterOf(t arrow.DataType) (counter, bool) {
	unit := big.NewRat(1, 1)
	switch t := t.(type) {
	case arrow.DecimalType:
		scale := int64(t.GetScale())
		unit.SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(max(scale, -scale)), nil))
		if scale > 0 {
			unit.Inv(unit)
		}
	case *arrow.Date32Type:
		unit.SetInt64(24 * 60 * 60 * 1e9)
	case *arrow.Date64Type:
		unit.SetInt64(1e6)
	case arrow.TemporalWithUnit:
		unit.SetInt64(int64(t.TimeUnit().Multiplier()))
	default:
		if !arrow.IsInteger(t.ID()) {
			return counter{}, false
		}
	}
	width := t.(arrow.FixedWidthDataType).BitWidth() / 8
	return counter{width: width, unsigned: arrow.IsUnsignedInteger(t.ID()), unit: unit}, true
}

// factor returns how many of a unit that is no coarser make one of c's.
func (c counter) factor(unit *big.Rat) *big.Int { return new(big.Rat).Quo(c.unit, unit).Num() }

// words returns the 64-bit words that hold any value of c, with a sign, in unit.
func (c counter) words(unit *big.Rat) int {
	needed := 8*c.width + new(big.Int).Sub(c.factor(unit), big.NewInt(1)).BitLen()
	if c.unsigned {
		needed++
	}
	return (needed + 63) / 64
}

// widen converts a key column to the type that it has in the output. exact is
// false if a value does not fit.
func widen(c column, rows int64, from, to arrow.DataType, threads int) (converted column, exact bool) {
	from, to = stored(from), stored(to)
	if c.width == allNull || arrow.TypeEqual(from, to) {
		return c, true
	}
	if arrow.IsFloating(to.ID()) {
		converted, _, exact = toFloat(c, rows, from, threads)
		return converted, exact
	}
	source, counts := counterOf(from)
	if !counts {
		return c, true // strings and binaries of every kind have one layout
	}
	target, _ := counterOf(to)
	return rescale(c, rows, source, target, threads)
}

// rescale converts whole numbers to another width and a unit that is no coarser.
func rescale(c column, rows int64, from, to counter, threads int) (converted column, exact bool) {
	if from.width == to.width && from.unsigned == to.unsigned && from.unit.Cmp(to.unit) == 0 {
		return c, true
	}
	words := max(from.words(to.unit), to.width/8+1)
	factor := from.factor(to.unit).Bits()
	converted = column{width: to.width, validity: c.validity, values: newBuffer(rows * int64(to.width))}
	validity, source, target := c.validity.Bytes(), c.values.Bytes(), converted.values.Bytes()

	var overflowed atomic.Bool
	parallel.Blocks(threads, rows, threadRows, func(_ int, first, end int64) {
		value, scaled := make([]byte, 8*words), make([]byte, 8*words)
		for row := first; row < end; row++ {
			copy(value, source[row*int64(from.width):][:from.width])
			sign := extension(value[from.width-1], from.unsigned)
			for i := from.width; i < len(value); i++ {
				value[i] = sign
			}
			multiply(scaled, value, factor)
			copy(target[row*int64(to.width):], scaled[:to.width])
			sign = extension(scaled[to.width-1], to.unsigned)
			for _, dropped := range scaled[to.width:] {
				if dropped != sign && !isNull(validity, row) {
					overflowed.Store(true)
				}
			}
		}
	})
	return converted, !overflowed.Load()
}

// extension returns the byte that extends a number whose highest byte is top.
func extension(top byte, unsigned bool) byte {
	if unsigned {
		return 0
	}
	return byte(int8(top) >> 7)
}

// multiply sets result to value x factor, in little-endian two's complement.
func multiply(result, value []byte, factor []big.Word) {
	clear(result)
	for shift, word := range factor {
		var carry uint64
		for at := 8 * shift; at < len(result); at += 8 {
			high, low := bits.Mul64(binary.LittleEndian.Uint64(value[at-8*shift:]), uint64(word))
			low, first := bits.Add64(low, carry, 0)
			low, second := bits.Add64(low, binary.LittleEndian.Uint64(result[at:]), 0)
			binary.LittleEndian.PutUint64(result[at:], low)
			carry = high + first + second
		}
	}
}

// toFloat converts integers or floats to float64. rest is 0 for each value that
// it kept exactly. For the others it holds the bits that rounding may have lost,
// so that the two columns together tell all values apart.
func toFloat(c column, rows int64, from arrow.DataType, threads int) (converted, rest column, exact bool) {
	converted = column{width: byValue, validity: c.validity, values: c.values}
	rest = column{width: 2, validity: c.validity, values: newBuffer(2 * rows)}
	if from.ID() == arrow.FLOAT64 {
		return converted, rest, true
	}
	converted.values = newBuffer(8 * rows)
	validity, source := c.validity.Bytes(), c.values.Bytes()
	floats, lost := memory.View[float64](converted.values), memory.View[uint16](rest.values)
	id, unused := from.ID(), 64-8*c.width

	var rounded atomic.Bool
	parallel.Blocks(threads, rows, threadRows, func(_ int, first, end int64) {
		for row := first; row < end; row++ {
			data := source[row*int64(c.width):][:c.width]
			switch word := littleEndian(data); {
			case arrow.IsFloating(id):
				floats[row] = floatOf(data)
			case arrow.IsUnsignedInteger(id):
				floats[row], lost[row] = roundToFloat(word)
			default:
				value := int64(word<<unused) >> unused
				floats[row], lost[row] = roundToFloat(uint64((value ^ value>>63) - value>>63))
				floats[row] = math.Copysign(floats[row], float64(value))
			}
			if lost[row] != 0 && !isNull(validity, row) {
				rounded.Store(true)
			}
		}
	})
	return converted, rest, !rounded.Load()
}

func roundToFloat(magnitude uint64) (rounded float64, lost uint16) {
	if bits.Len64(magnitude)-bits.TrailingZeros64(magnitude) > 53 {
		lost = uint16(magnitude) | 1<<15
	}
	return float64(magnitude), lost
}

// floatOf decodes a float of 2, 4 or 8 bytes.
func floatOf(data []byte) float64 {
	switch len(data) {
	case 2:
		return halfToFloat(littleEndian(data))
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(data))
}

// halfToFloat decodes an IEEE 754 binary16. Arrow's decoder gets subnormals wrong.
func halfToFloat(half uint64) float64 {
	sign, exponent, fraction := 1-2*float64(half>>15), int(half>>10&31), float64(half&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}
