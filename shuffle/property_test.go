package shuffle_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/race"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

var (
	integerTypes = []arrow.DataType{
		numbers.Int8, numbers.Int16, numbers.Int32, numbers.Int64, numbers.Uint8, numbers.Uint16, numbers.Uint32, numbers.Uint64,
		&arrow.DictionaryType{IndexType: numbers.Int16, ValueType: numbers.Int64},
	}
	floatTypes   = []arrow.DataType{arrow.FixedWidthTypes.Float16, numbers.Float32, numbers.Float64}
	decimalTypes = []arrow.DataType{
		&arrow.Decimal128Type{Precision: 12, Scale: 2}, &arrow.Decimal128Type{Precision: 38, Scale: 25}, &arrow.Decimal256Type{Precision: 50, Scale: 41},
	}
	// Any two types in one of these lists can be a pair of keys.
	families = [][]arrow.DataType{
		{numbers.Int64}, {numbers.Int64, numbers.Int32}, integerTypes, floatTypes,
		slices.Concat(integerTypes, floatTypes), slices.Concat(integerTypes[2:4], decimalTypes),
		{numbers.Date32, numbers.Date64, &arrow.TimestampType{Unit: arrow.Second}, &arrow.TimestampType{Unit: arrow.Nanosecond}},
		{arrow.FixedWidthTypes.Time32s, arrow.FixedWidthTypes.Time64us}, {arrow.FixedWidthTypes.Duration_ms, arrow.FixedWidthTypes.Duration_ns},
		{arrow.FixedWidthTypes.Boolean, arrow.Null},
		{arrow.BinaryTypes.String},
		{arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString, arrow.BinaryTypes.Binary, arrow.BinaryTypes.LargeBinary,
			&arrow.DictionaryType{IndexType: numbers.Int8, ValueType: arrow.BinaryTypes.String}},
		{&arrow.FixedSizeBinaryType{ByteWidth: 7}}, {&arrow.FixedSizeBinaryType{ByteWidth: 12}},
	}
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomMerge draws two tables and a way to merge them.
func randomMerge(random *rand.Rand) (left, right arrow.Record, o shuffle.Options) {
	o.Join = columnar.Join{Kind: columnar.Kind(random.IntN(6)), NullsEqual: random.IntN(3) == 0}
	rows := [2]int{pick(random, 0, 3, 70, 300, 300, 700), pick(random, 1, 64, 300, 300, 900)}
	var columns [2][]any
	add := func(side int, name string, t arrow.DataType, distinct int64) {
		nullEvery := pick(random, 1<<30, 1<<30, 10, 50)
		columns[side] = append(columns[side], name, column(t, rows[side], func(int) (int64, bool) {
			return random.Int64N(distinct) - distinct/4, random.IntN(nullEvery) > 0
		}))
	}
	keys := pick(random, 1, 1, 1, 2, 3)
	for k := range keys {
		family, names := pick(random, families...), [2]string{fmt.Sprint("key", k), fmt.Sprint(pick(random, "key", "key", "other"), k)}
		for side, name := range names {
			add(side, name, pick(random, family...), []int64{400, 20, 8}[keys-1])
		}
		o.Join.LeftOn, o.Join.RightOn = append(o.Join.LeftOn, names[0]), append(o.Join.RightOn, names[1])
	}
	for side := range columns {
		for p := range random.IntN(5) {
			add(side, fmt.Sprint("payload", p), pick(random, pick(random, families...)...), 1000)
		}
	}
	if kind := o.Join.Kind; kind != columnar.Outer && random.IntN(4) == 0 {
		if o.Broadcast = shuffle.Right; kind == columnar.Right || kind == columnar.Inner && random.IntN(2) == 0 {
			o.Broadcast = shuffle.Left
		}
	}
	o.Rounds, o.InPlace = pick(random, 0, 0, 0, 0, 1, 3), random.IntN(3) > 0
	if random.IntN(3) > 0 {
		o.Batches, o.Compress = pick(random, 0, 1, 2, 3, 4, 7, 20), random.IntN(2) == 0
		o.BloomFilter = random.IntN(2) == 0 && o.Join.Kind != columnar.Outer && o.Broadcast == shuffle.None
	}
	return record(columns[0]...), record(columns[1]...), o
}

func TestAnyMergeGivesTheReferenceRows(t *testing.T) {
	byEveryMethod(t, func(t *testing.T, s setup) {
		seeds := cudatest.Size[uint64](200, 30)
		if testing.Short() || race.Enabled {
			seeds = 40
		}
		rows := 0
		for seed := range seeds {
			t.Run(fmt.Sprint("seed_", seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 0))
				left, right, options := randomMerge(random)
				s := setup{
					kind: s.kind, method: s.method, ranks: pick(random, rankCounts(1, 1, 2, 2, 3, 5, 8)...), transport: pick(random, transport.IPC, transport.TCP),
					threads: 1 + random.IntN(3), unpooled: seed%4 == 0, asLarge: seed%3 == 0,
				}
				rows += s.expect(t, left, right, options)
			})
		}
		t.Logf("%d rows compared", rows)
	})
}

// Tables this large fill several tiles, groups, blocks and threads.
func TestLargerMergesGiveTheReferenceRows(t *testing.T) {
	byEveryMethod(t, func(t *testing.T, s setup) {
		for how := columnar.Inner; how <= columnar.Anti; how++ {
			t.Run(how.String(), func(t *testing.T) {
				random := rand.New(rand.NewPCG(uint64(how), 1))
				keyType := []arrow.DataType{numbers.Int64, arrow.BinaryTypes.String, numbers.Int32}[how%3]
				table := func(rows int, hot int64) arrow.Record {
					keys := column(keyType, rows, func(i int) (int64, bool) {
						switch {
						case i%5 == 0:
							return hot, true
						case i < 3:
							return 8 + 15 - hot, true // the other side's hot key
						}
						return 7*random.Int64N(90_000) + 100, i%11 > 0
					})
					return record("key", keys, "row", int64s(rows, func(i int) int64 { return int64(i) }),
						"flag", column(arrow.FixedWidthTypes.Boolean, rows, func(i int) (int64, bool) { return int64(i), i%7 > 0 }))
				}
				options, rows := on(how, "key"), cudatest.Size(70_000, 21_000)
				options.Rounds, options.InPlace = int(how)/4*2, true
				s := setup{kind: s.kind, method: s.method, ranks: slices.Max(rankCounts(1, 1+int(how)%2)), threads: 3, unpooled: true, asLarge: true}
				s.expect(t, table(rows+1, 8), table(rows*9/7+3, 15), options)
			})
		}
	})
}
