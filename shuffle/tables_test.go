package shuffle_test

import (
	"fmt"
	"math"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/decimal128"
	"github.com/apache/arrow/go/v15/arrow/decimal256"
	"github.com/apache/arrow/go/v15/arrow/float16"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

var numbers = arrow.PrimitiveTypes

// record makes a table of names and arrays, in turn.
func record(namesAndArrays ...any) arrow.Record {
	var fields []arrow.Field
	var arrays []arrow.Array
	for i := 0; i < len(namesAndArrays); i += 2 {
		values := namesAndArrays[i+1].(arrow.Array)
		fields = append(fields, arrow.Field{Name: namesAndArrays[i].(string), Type: values.DataType(), Nullable: values.NullN() > 0})
		arrays = append(arrays, values)
	}
	return array.NewRecord(arrow.NewSchema(fields, nil), arrays, int64(arrays[0].Len()))
}

// keyed makes a table of keys and their row numbers.
func keyed(keys arrow.Array) arrow.Record {
	return record("key", keys, "row", int64s(keys.Len(), func(i int) int64 { return int64(i) }))
}

func int64s(n int, value func(i int) int64) arrow.Array {
	return column(numbers.Int64, n, func(i int) (int64, bool) { return value(i), true })
}

func fromJSON(t arrow.DataType, text string) arrow.Array {
	values, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(text), array.WithUseNumber())
	if err != nil {
		panic(err)
	}
	return values
}

// column makes an array of any type from numbers, such that a small number
// mostly gives equal values in types that can be compared.
func column(t arrow.DataType, n int, value func(i int) (v int64, valid bool)) arrow.Array {
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		const entries = 100
		values := column(dictionary.ValueType, entries, func(i int) (int64, bool) { return int64(i), i != 17 })
		indexes := column(dictionary.IndexType, n, func(i int) (int64, bool) {
			v, valid := value(i)
			return int64(uint64(v) % entries), valid
		})
		return array.NewDictionaryArray(t, indexes, values)
	}
	builder := array.NewBuilder(memory.DefaultAllocator, t)
	for i := range n {
		if v, valid := value(i); valid {
			appendValue(builder, v)
		} else {
			builder.AppendNull()
		}
	}
	return builder.NewArray()
}

func appendValue(builder array.Builder, v int64) {
	float := float64(v)
	if special := []float64{math.NaN(), math.Inf(1), math.Copysign(0, -1), 0.5}; v > 0 && v <= int64(len(special)) {
		float = special[v-1]
	}
	text := strings.Repeat(fmt.Sprint(v), int(uint64(v)%7))
	if v%29 == 5 {
		text = strings.Repeat(text, 40)
	}
	var day int64
	if timed, ok := builder.Type().(arrow.TemporalWithUnit); ok {
		day = 86400e9 / int64(timed.TimeUnit().Multiplier())
	}
	switch b := builder.(type) {
	case *array.NullBuilder:
		b.AppendNull()
	case *array.BooleanBuilder:
		b.Append(v%2 == 0)
	case *array.Int8Builder:
		b.Append(int8(v))
	case *array.Int16Builder:
		b.Append(int16(v))
	case *array.Int32Builder:
		b.Append(int32(v))
	case *array.Int64Builder:
		b.Append(v)
	case *array.Uint8Builder:
		b.Append(uint8(v))
	case *array.Uint16Builder:
		b.Append(uint16(v))
	case *array.Uint32Builder:
		b.Append(uint32(v))
	case *array.Uint64Builder:
		b.Append(uint64(v) << (uint64(v) >> 63 * 40)) // few enough bits for a float64
	case *array.Float16Builder:
		b.Append(float16.New(float32(float)))
	case *array.Float32Builder:
		b.Append(float32(float))
	case *array.Float64Builder:
		b.Append(float)
	case *array.Decimal128Builder:
		b.Append(decimal128.FromI64(v).IncreaseScaleBy(b.Type().(arrow.DecimalType).GetScale()).Add(decimal128.FromI64(v % 5 / 4)))
	case *array.Decimal256Builder:
		b.Append(decimal256.FromI64(v).IncreaseScaleBy(b.Type().(arrow.DecimalType).GetScale()))
	case *array.Date32Builder:
		b.Append(arrow.Date32(v))
	case *array.Date64Builder:
		b.Append(arrow.Date64(v * 86400e3))
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(v*day + v%5/4))
	case *array.Time32Builder:
		b.Append(arrow.Time32(v * (day / 86400)))
	case *array.Time64Builder:
		b.Append(arrow.Time64(v * (day / 86400)))
	case *array.DurationBuilder:
		b.Append(arrow.Duration(v * (day / 86400)))
	case *array.FixedSizeBinaryBuilder:
		b.Append(fmt.Appendf(nil, "%-*d", b.Type().(*arrow.FixedSizeBinaryType).ByteWidth, v))
	case *array.BinaryBuilder:
		b.AppendString(text)
	case array.StringLikeBuilder:
		b.Append(text)
	default:
		panic(fmt.Sprintf("no values for %s", builder.Type()))
	}
}
