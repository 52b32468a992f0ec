package verify

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/exit"
)

// A keyCase lists distinct key values. Each is spelt in the left type, the
// right type and the type that holds both; nil where a side lacks it.
type keyCase struct {
	left, right arrow.DataType
	values      [][3]any
}

func same(values ...any) (spelt [][3]any) {
	for _, value := range values {
		spelt = append(spelt, [3]any{value, value, value})
	}
	return spelt
}

var (
	types      = arrow.PrimitiveTypes
	fixed      = arrow.FixedWidthTypes
	dictionary = &arrow.DictionaryType{IndexType: types.Int8, ValueType: arrow.BinaryTypes.String}
	minusZero  = math.Copysign(0, -1)
	otherNaN   = math.Float64frombits(0xfff8000000001234)
	e30        = strings.Repeat("0", 30)
)

func decimal(precision, scale int32) arrow.DataType {
	if precision > 38 {
		return &arrow.Decimal256Type{Precision: precision, Scale: scale}
	}
	return &arrow.Decimal128Type{Precision: precision, Scale: scale}
}

var keyCases = []keyCase{
	{types.Int64, types.Int64, same(0, -1, math.MinInt64, math.MaxInt64)},
	{types.Int32, types.Int64, append(same(-50, 0, 49), [3]any{nil, 1<<32 - 50, 1<<32 - 50})},
	{types.Int8, types.Uint8, append(same(0, 127), [3]any{-1, nil, -1}, [3]any{nil, 255, 255})},
	{types.Uint16, types.Int64, append(same(65535), [3]any{nil, -1, -1})},
	{types.Uint64, types.Int64, append(same(7), [3]any{"0xffffffffffffffff", nil, "0xffffffffffffffff"},
		[3]any{nil, -1, -1})},
	{types.Int64, types.Float64, [][3]any{{0, minusZero, 0.0}, {-3, -3.0, -3.0}, {nil, 2.5, 2.5}, {2, nil, 2.0},
		{math.MinInt64, -0x1p63, -0x1p63}, {nil, 0x1p63, 0x1p63}}},
	{types.Float32, types.Uint8, [][3]any{{200.0, 200, 200.0}, {-56.0, nil, -56.0}, {math.NaN(), nil, otherNaN}}},
	{types.Float64, types.Float64, append(same(1.5, math.Inf(1)), [3]any{minusZero, 0.0, nil},
		[3]any{otherNaN, math.NaN(), nil})},
	{types.Float32, types.Float64, append(same(0.5, math.NaN()), [3]any{0.1, nil, float64(float32(0.1))},
		[3]any{nil, 0.1, 0.1})},
	{fixed.Float16, types.Float32, [][3]any{{0xc100, -2.5, -2.5}, {1, 0x1p-24, 0x1p-24},
		{0xfc00, math.Inf(-1), math.Inf(-1)}, {0x7e01, math.NaN(), math.NaN()}}},
	{decimal(10, 2), types.Int32, [][3]any{{-700, -7, -700}, {7, nil, 7}, {nil, -700, -70000}}},
	{decimal(38, 0), decimal(38, 30), [][3]any{{-5, "-5" + e30, "-5" + e30}, {"1" + e30, nil, "1" + e30 + e30},
		{nil, -5, -5}}},
	{decimal(50, 1), decimal(5, -2), [][3]any{{3000, 3, 3000}, {3, nil, 3}}},
	{&arrow.TimestampType{Unit: arrow.Second}, &arrow.TimestampType{Unit: arrow.Microsecond},
		[][3]any{{-2, -2000000, -2000000}, {nil, -2, -2}}},
	{fixed.Date32, &arrow.TimestampType{Unit: arrow.Nanosecond},
		[][3]any{{1, 86400000000000, 86400000000000}, {nil, 86400000000001, 86400000000001}}},
	{fixed.Date64, fixed.Date32, [][3]any{{-86400000, -1, -86400000}, {nil, 2, 172800000}}},
	{fixed.Time32s, fixed.Time64us, [][3]any{{60, 60000000, 60000000}, {nil, 60, 60}}},
	{fixed.Duration_ms, fixed.Duration_s, [][3]any{{-1000, -1, -1000}, {1, nil, 1}}},
	{fixed.Boolean, fixed.Boolean, same(0, 1)},
	{dictionary, arrow.BinaryTypes.LargeString,
		same("", "a", "a\x00", "12345678", "123456789", "a key that is longer than four words")},
	{arrow.BinaryTypes.Binary, arrow.BinaryTypes.String, same("ab", "b", "a", "")},
	{&arrow.FixedSizeBinaryType{ByteWidth: 11}, &arrow.FixedSizeBinaryType{ByteWidth: 11},
		same("hello world", "hello worle")},
	{arrow.Null, types.Float32, [][3]any{{nil, 1.0, 1.0}}},
	{arrow.BinaryTypes.String, arrow.Null, [][3]any{{"x", nil, "x"}}},
}

var payloadTypes = []arrow.DataType{
	types.Int8, types.Uint16, types.Float32, types.Int64, fixed.Boolean, arrow.BinaryTypes.String, dictionary,
	decimal(20, 2), decimal(60, 2), &arrow.FixedSizeBinaryType{ByteWidth: 3}, fixed.Date32,
}

func randomCell(random *rand.Rand, t arrow.DataType) cell {
	size := width(t)
	switch {
	case random.IntN(5) == 0:
		return nil
	case size == columnar.Bit:
		return cell{byte(random.IntN(2))}
	case size == columnar.Variable:
		size = random.IntN(20)
	}
	value := make(cell, size)
	for i := range value {
		value[i] = byte(random.Uint32())
	}
	return value
}

// randomModel makes one side's table: its keys first, then the payloads.
func randomModel(random *rand.Rand, side int, names []string, keys []keyCase, payloads []arrow.DataType,
	rows int) (m model) {
	for k, key := range keys {
		m.fields = append(m.fields, arrow.Field{Name: names[k], Type: [2]arrow.DataType{key.left, key.right}[side],
			Nullable: true})
	}
	for i, t := range payloads {
		m.fields = append(m.fields, arrow.Field{Name: fmt.Sprint("payload", i), Type: t, Nullable: true})
	}
	for range rows {
		r := row{widened: map[int]cell{}}
		for k, key := range keys {
			var value [3]any
			pick := random.IntN(len(key.values) + 1)
			if pick < len(key.values) && key.values[pick][side] != nil {
				value = key.values[pick]
			} else {
				pick, r.null = -1, true
			}
			r.cells, r.label = append(r.cells, encode(m.fields[k].Type, value[side])), fmt.Sprint(r.label, pick, ",")
			r.widened[k] = r.cells[k]
			if common := key.common(); common != nil && pick >= 0 {
				r.widened[k] = encode(common, value[2])
			}
		}
		for _, t := range payloads {
			r.cells = append(r.cells, randomCell(random, t))
		}
		m.rows = append(m.rows, r)
	}
	return m
}

// common returns the key's type in an outer join, or nil if it is not converted.
func (k keyCase) common() arrow.DataType {
	schema := func(t arrow.DataType) *arrow.Schema {
		return arrow.NewSchema([]arrow.Field{{Name: "key", Type: t}}, nil)
	}
	output, err := columnar.Join{Kind: columnar.Outer, LeftOn: onKey, RightOn: onKey}.
		Schema(schema(k.left), schema(k.right))
	if err != nil || arrow.TypeEqual(k.left, k.right) {
		return nil
	}
	return output.Field(0).Type
}

func TestKeysCompareByValue(t *testing.T) {
	inEachMemory(t, func(t *testing.T, pool *memory.Pool) {
		c, random := newCluster(t, pool, 2), rand.New(rand.NewPCG(1, 1))
		for _, key := range keyCases {
			left := randomModel(random, 0, onKey, []keyCase{key}, payloadTypes[:1], 30)
			right := randomModel(random, 1, onKey, []keyCase{key}, payloadTypes[:1], 30)
			for _, join := range joins(onKey, onKey) {
				c.mustStart(Job{Join: join}, left, right).accepts(fmt.Sprint(key.left, " and ", key.right))
			}
		}
	})
}

func TestRandomJobsAgreeWithANaiveJoin(t *testing.T) {
	inEachMemory(t, func(t *testing.T, pool *memory.Pool) {
		clusters := []*cluster{newCluster(t, pool, 1), newCluster(t, pool, 3), newCluster(t, pool, 5)}
		for seed := range uint64(150) {
			random := rand.New(rand.NewPCG(seed, 0))
			var keys []keyCase
			var names [2][]string
			for k := range 1 + random.IntN(3) {
				keys = append(keys, keyCases[random.IntN(len(keyCases))])
				names[0] = append(names[0], fmt.Sprint("key", k))
				names[1] = append(names[1], fmt.Sprint([]string{"key", "other"}[random.IntN(2)], k))
			}
			var input [2]model
			for side := range input {
				var payloads []arrow.DataType
				for range random.IntN(4) {
					payloads = append(payloads, payloadTypes[random.IntN(len(payloadTypes))])
				}
				input[side] = randomModel(random, side, names[side], keys, payloads,
					[]int{0, 1, 70, 130}[random.IntN(4)])
			}
			all := joins(names[0], names[1])
			job := Job{Join: all[random.IntN(len(all))], ShuffleOnly: random.IntN(4) == 0}
			job.BroadcastRight = random.IntN(4) == 0 && kinds[job.Join.Kind].mayBroadcast(rightSide)
			clusters[random.IntN(len(clusters))].mustStart(job, input[0], input[1]).accepts(fmt.Sprint("seed ", seed))
		}
	})
}

// These keys compare, but no one column holds them all.
func TestKeysThatDoNotWiden(t *testing.T) {
	c, random := newCluster(t, newPool(t, memory.Host), 1), rand.New(rand.NewPCG(2, 2))
	for _, key := range []keyCase{
		{types.Int64, types.Float64, [][3]any{{1 << 53, 0x1p53, 0x1p53}, {1<<53 + 1, nil, 0x1p53},
			{math.MaxInt64, nil, 0x1p63}, {nil, 0x1p63, 0x1p63}}},
		{fixed.Duration_s, fixed.Duration_ns, [][3]any{{0, 0, 0}, {1 << 55, nil, 0}}}, // 2^55 x 10^9 is 0 mod 2^64
		{&arrow.FixedSizeBinaryType{ByteWidth: 2}, arrow.BinaryTypes.Binary,
			append(same("ab"), [3]any{nil, "ab\x00", nil})},
	} {
		left, right := randomModel(random, 0, onKey, []keyCase{key}, nil, 30),
			randomModel(random, 1, onKey, []keyCase{key}, nil, 30)
		c.mustStart(Job{Join: columnar.Join{LeftOn: onKey, RightOn: onKey}}, left, right).accepts(key.left.String())
		if key.common() == nil {
			continue
		}
		c.mustStart(Job{Join: columnar.Join{Kind: columnar.Right, LeftOn: onKey, RightOn: onKey}}, left, right).
			accepts(key.left.String())
		_, err := c.start(Job{Join: columnar.Join{Kind: columnar.Outer, LeftOn: onKey, RightOn: onKey}}, left, right)
		if exit.Status(err) != exit.BadInput || !strings.Contains(err.Error(), `left key "key"`) {
			t.Errorf("outer join of %v and %v: got %v, want a refusal", key.left, key.right, err)
		}
	}
}
