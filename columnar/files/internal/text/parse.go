package text

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strconv"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/decimal128"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// Type returns one type that holds every value of the settled columns: string
// if no other does, and null if there are no values. With exact set, numbers
// with a fraction are decimals rather than floats where they can be.
func Type(columns []*Column, exact bool) arrow.DataType {
	var open reading
	var d digits
	var t times
	blank := false
	for _, c := range columns {
		if blank = blank || c.blank; c.values == 0 {
			continue
		}
		r := every &^ c.closed
		if bits.OnesCount8(uint8(r)) != 1 {
			return arrow.BinaryTypes.String
		}
		if open |= r; r&numbers != 0 {
			d = d.union(c.digits[bits.TrailingZeros8(uint8(r))])
		}
		t = t.union(c.times)
	}
	switch {
	case open == 0 && !blank:
		return arrow.Null
	case open == 0:
		return arrow.BinaryTypes.String
	case open&^numbers == 0:
		return d.numberType(exact)
	case open == boolean:
		return arrow.FixedWidthTypes.Boolean
	case open == clock:
		return &arrow.Time64Type{Unit: t.unit()}
	case open&^dates == 0:
		return t.dateType()
	}
	return arrow.BinaryTypes.String
}

func (d digits) union(o digits) digits {
	return digits{
		whole: max(d.whole, o.whole), fraction: max(d.fraction, o.fraction), inexact: d.inexact || o.inexact,
		beyondInt64: d.beyondInt64 || o.beyondInt64, beyondFloat64: d.beyondFloat64 || o.beyondFloat64,
	}
}

func (t times) union(o times) times {
	return times{
		clock: t.clock || o.clock, zoned: t.zoned || o.zoned, local: t.local || o.local,
		nanoseconds: t.nanoseconds || o.nanoseconds, beyondNanoseconds: t.beyondNanoseconds || o.beyondNanoseconds,
	}
}

func (d digits) numberType(exact bool) arrow.DataType {
	fitsDecimal := !d.inexact && d.whole+d.fraction <= decimal128.MaxPrecision
	switch {
	case d.fraction == 0 && !d.inexact && !d.beyondInt64:
		return arrow.PrimitiveTypes.Int64
	case fitsDecimal && (exact || d.beyondFloat64):
		return &arrow.Decimal128Type{Precision: decimal128.MaxPrecision, Scale: int32(d.fraction)}
	case d.beyondFloat64:
		return arrow.BinaryTypes.String
	}
	return arrow.PrimitiveTypes.Float64
}

func (t times) unit() arrow.TimeUnit {
	if t.nanoseconds {
		return arrow.Nanosecond
	}
	return arrow.Microsecond
}

func (t times) dateType() arrow.DataType {
	switch {
	case !t.clock:
		return arrow.FixedWidthTypes.Date32
	case t.zoned && t.local, t.nanoseconds && t.beyondNanoseconds:
		return arrow.BinaryTypes.String
	case t.zoned:
		return &arrow.TimestampType{Unit: t.unit(), TimeZone: "UTC"}
	}
	return &arrow.TimestampType{Unit: t.unit()}
}

// Parse converts the column's cells to t, which is what Type returned for a
// set of columns that includes this one, or float32 in place of float64, or
// string, or int64 where AllDigits holds. It is safe for concurrent use.
func (c *Column) Parse(cells vector.Vector, t arrow.DataType) (vector.Vector, error) {
	width, _ := vector.WidthOf(t)
	if width == vector.Variable {
		return cells, nil
	}
	if c.blank {
		null := make([]bool, cells.Len())
		for i := range null {
			null[i] = cells.IsNull(i) || c.isBlank(bytes.TrimSpace(cells.At(i)))
		}
		cells.Null = null
	}
	p := parser{reading: every &^ c.closed, to: t}
	return cells.Map(width, func(to, cell []byte) error {
		if !p.parse(to, bytes.TrimSpace(cell)) {
			return fmt.Errorf("%.60q cannot be read as %s", cell, t)
		}
		return nil
	})
}

type parser struct {
	reading reading
	to      arrow.DataType
	number  number
}

func (p *parser) parse(to, cell []byte) bool {
	var word uint64
	var ok bool
	switch {
	case p.reading == 0: // digits with leading zeros
		value, err := strconv.ParseUint(string(cell), 10, 63)
		word, ok = value, err == nil
	case p.reading == boolean:
		var value bool
		if value, ok = scanBoolean(cell); value {
			word = 1
		}
	case p.reading&numbers == 0:
		var m moment
		m, ok = scanMoment(cell, p.reading)
		word = uint64(p.ticks(m))
	case !p.number.scan(cell, markOf(p.reading)):
	case p.to.ID() == arrow.DECIMAL128:
		return p.decimal(to)
	default:
		word, ok = p.numberBits()
	}
	var wide [8]byte
	binary.LittleEndian.PutUint64(wide[:], word)
	copy(to, wide[:])
	return ok
}

func (p *parser) numberBits() (uint64, bool) {
	switch p.to.ID() {
	case arrow.FLOAT32:
		value, err := strconv.ParseFloat(string(p.number.plain), 32)
		return uint64(math.Float32bits(float32(value))), err == nil
	case arrow.FLOAT64:
		value, err := strconv.ParseFloat(string(p.number.plain), 64)
		return math.Float64bits(value), err == nil
	}
	value, err := strconv.ParseInt(string(p.number.plain), 10, 64)
	return uint64(value), err == nil
}

func (p *parser) decimal(to []byte) bool {
	scaled := slices.DeleteFunc(p.number.plain, func(b byte) bool { return b == '.' })
	for range int(p.to.(*arrow.Decimal128Type).Scale) - p.number.fraction {
		scaled = append(scaled, '0')
	}
	value, ok := new(big.Int).SetString(string(scaled), 10)
	if ok {
		arrow.Decimal128Traits.PutValue(to, decimal128.FromBigInt(value))
	}
	return ok
}

func (p *parser) ticks(m moment) int64 {
	const secondsPerDay = 24 * 60 * 60
	timed, ok := p.to.(arrow.TemporalWithUnit)
	switch {
	case !ok:
		return m.time.Unix() / secondsPerDay
	case timed.TimeUnit() == arrow.Nanosecond:
		return m.time.UnixNano()
	}
	return m.time.UnixMicro()
}
