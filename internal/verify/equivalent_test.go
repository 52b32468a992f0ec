package verify

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// A numericType is a type, with what the test knows of it apart from the code under test.
type numericType struct {
	arrow.DataType
	unit string // empty for floats
}

var numericFamilies = func() [][]numericType {
	n, f := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	integers := []numericType{{n.Int8, "1"}, {n.Uint8, "1"}, {n.Int32, "1"}, {n.Int64, "1"}, {n.Uint64, "1"}}
	return [][]numericType{
		append([]numericType{{n.Float32, ""}, {n.Float64, ""}}, integers...),
		append([]numericType{
			{&arrow.Decimal128Type{Precision: 38}, "1"}, {&arrow.Decimal128Type{Precision: 38, Scale: 2}, "1/100"},
			{&arrow.Decimal256Type{Precision: 76, Scale: 22}, "1e-22"},
		}, integers...),
		{
			{f.Date32, "86400"}, {f.Date64, "1e-3"}, {f.Timestamp_s, "1"},
			{&arrow.TimestampType{Unit: arrow.Nanosecond}, "1e-9"},
		},
		{{f.Time32s, "1"}, {f.Time32ms, "1e-3"}, {f.Time64ns, "1e-9"}},
		{{f.Duration_s, "1"}, {f.Duration_us, "1e-6"}},
	}
}()

// encode returns the bytes of value in t, or false if t cannot hold it.
func (t numericType) encode(value *big.Rat) ([]byte, bool) {
	switch t.ID() {
	case arrow.FLOAT32:
		f, exact := value.Float32()
		return arrow.Float32Traits.CastToBytes([]float32{f}), exact
	case arrow.FLOAT64:
		f, exact := value.Float64()
		return arrow.Float64Traits.CastToBytes([]float64{f}), exact
	}
	unit, _ := new(big.Rat).SetString(t.unit)
	count, bits := new(big.Rat).Quo(value, unit), uint(t.DataType.(arrow.FixedWidthDataType).BitWidth())
	span, least := new(big.Int).Lsh(big.NewInt(1), bits), new(big.Int)
	if !arrow.IsUnsignedInteger(t.ID()) {
		least.Neg(new(big.Int).Rsh(span, 1))
	}
	if above := new(big.Int).Sub(count.Num(), least); !count.IsInt() || above.Sign() < 0 || above.Cmp(span) >= 0 {
		return nil, false
	}
	encoded := new(big.Int).Mod(count.Num(), span).FillBytes(make([]byte, bits/8))
	slices.Reverse(encoded)
	return encoded, true
}

func TestConvertKeepsEveryValueOrSaysThatItCannot(t *testing.T) {
	const seed = 15
	random := rand.New(rand.NewPCG(seed, 0))
	factors := []string{
		"1", "-1", "1/4", "-1/100", "1e-9", "86400", "-86400", "256", "9007199254740993", "-9223372036854775808",
		"9223372036854775808",
	}
	var kept, refused int
	for range 20000 {
		family := numericFamilies[random.IntN(len(numericFamilies))]
		from, to := family[random.IntN(len(family))], family[random.IntN(len(family))]
		value, _ := new(big.Rat).SetString(factors[random.IntN(len(factors))])
		value.Mul(value, big.NewRat([]int64{0, 1, 1, 2, 127, 128}[random.IntN(6)], 1))
		source, holds := from.encode(value)
		if !holds || to.ID() == arrow.FLOAT32 {
			continue
		}
		// The second row is null, over bytes that would not convert.
		values := newBuffer(2 * int64(len(source)))
		copy(values.Bytes(), append(source, slices.Repeat([]byte{0x7f}, len(source))...))
		validity := newBuffer(8)
		validity.Bytes()[0] = 1
		got, err := Convert(columnar.Column{
			Field: arrow.Field{Type: from.DataType}, Validity: validity, Values: values,
		}, 2, to.DataType, 1)
		switch want, fits := to.encode(value); {
		case fits && err == nil && slices.Equal(got.Values.Bytes()[:len(want)], want):
			kept++
		case !fits && err != nil:
			refused++
		default:
			t.Fatalf("seed %d: %v from %s to %s gave %x and %v, want %x", seed, value, from, to, got.Values.Bytes(),
				err, want)
		}
	}
	if min(kept, refused) < 500 {
		t.Errorf("only %d values were kept and %d refused", kept, refused)
	}
}

func TestConvertMakesEqualKeysEqualBits(t *testing.T) {
	floats := []float64{math.Copysign(0, -1), 0, math.NaN(), math.Float64frombits(0xfff8000000000123), -1}
	c := columnar.Column{
		Field:  arrow.Field{Type: arrow.PrimitiveTypes.Float64},
		Values: memory.Wrap(arrow.Float64Traits.CastToBytes(floats)),
	}
	c, err := Convert(c, 5, arrow.PrimitiveTypes.Float64, 1)
	nan := math.Float64bits(math.NaN())
	got := memory.View[uint64](c.Values)
	if err != nil || !slices.Equal(got, []uint64{0, 0, nan, nan, math.Float64bits(-1)}) {
		t.Errorf("%x, %v", got, err)
	}
}

func TestConvertRefusesAnotherMeaningUnlessAllIsNull(t *testing.T) {
	n, f := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	for _, types := range [][2]arrow.DataType{
		{n.Int64, f.Timestamp_s}, {f.Duration_s, f.Time64ns}, {n.Int64, arrow.BinaryTypes.String}, {n.Int8, f.Boolean},
		{n.Float64, &arrow.Decimal128Type{Precision: 5}}, {n.Int32, arrow.Null},
	} {
		c := columnar.Column{Field: arrow.Field{Type: types[0]}, Values: newBuffer(8)}
		if _, err := Convert(c, 1, types[1], 1); err == nil || !strings.Contains(err.Error(), "not equivalent") {
			t.Errorf("%s to %s: %v", types[0], types[1], err)
		}
		c.Validity = newBuffer(8)
		c, err := Convert(c, 1, types[1], 1)
		_, shape := rowsOf(&columnar.Table{Rows: 1, Columns: []columnar.Column{c}}, []arrow.Field{{Type: types[1]}})
		if err != nil || shape != nil {
			t.Errorf("a null from %s to %s: %v, %v", types[0], types[1], err, shape)
		}
	}
}
