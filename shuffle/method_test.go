package shuffle_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	arrowmemory "github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/packed"
	"github.com/shufflebench/shufflebench/shuffle"
)

// inspect merges two tables, and shows each rank's inputs and result to look.
func (s setup) inspect(
	t *testing.T, left, right arrow.Record, o shuffle.Options, look func(inputs []*columnar.Table, result *shuffle.Result),
) {
	t.Helper()
	err := s.run(func(r rank) error {
		inputs, release, err := r.load(&o, left, right)
		defer release()
		if err != nil {
			return err
		}
		result, err := r.Merge(inputs[0], inputs[1], o)
		if err == nil {
			look(inputs, result)
			result.Release()
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyATableThatKeepsItsRankIsLeftInPlaceAndOnlyIfAsked(t *testing.T) {
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		for _, c := range []struct {
			ranks     int
			broadcast shuffle.Side
			inPlace   bool
			shared    [2]bool
		}{
			{1, shuffle.None, true, [2]bool{true, true}},
			{1, shuffle.None, false, [2]bool{}},
			{3, shuffle.Left, true, [2]bool{false, true}},
			{3, shuffle.Right, true, [2]bool{true, false}},
			{3, shuffle.Left, false, [2]bool{}},
			{3, shuffle.None, true, [2]bool{}},
		} {
			o := on(columnar.Inner, "key")
			o.Broadcast, o.InPlace = c.broadcast, c.inPlace
			s := setup{kind: kind, ranks: slices.Max(rankCounts(1, c.ranks))}
			s.inspect(t, distinct(100), distinct(2000), o, func(inputs []*columnar.Table, result *shuffle.Result) {
				for side, table := range []*columnar.Table{result.Left, result.Right} {
					shared := table.Columns[0].Values.Address() == inputs[side].Columns[0].Values.Address()
					if s.ranks == c.ranks && shared != c.shared[side] {
						t.Errorf("%+v: side %d shares its input's buffers: %v", c, side, shared)
					}
				}
			})
		}
	})
}

func TestTheBuildSideIsTheSmallOneOrThatOfFewerCopies(t *testing.T) {
	const rows = 20_000
	repeated := keyed(int64s(rows, func(i int) int64 { return int64(i / 500) }))
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		for _, c := range []struct {
			left, right arrow.Record
			method      string
			build       shuffle.Side
		}{
			{distinct(10), distinct(rows), "unpartitioned", shuffle.Left},
			{distinct(rows), distinct(10), "unpartitioned", shuffle.Right},
			{distinct(rows), repeated, "partitioned", shuffle.Left},
			{repeated, distinct(rows), "partitioned", shuffle.Right},
		} {
			setup{kind: kind, ranks: 1}.inspect(t, c.left, c.right, on(columnar.Inner, "key"),
				func(_ []*columnar.Table, result *shuffle.Result) {
					if result.Method != c.method || result.Build != c.build {
						t.Errorf("got %s on side %d, want %s on side %d", result.Method, result.Build, c.method, c.build)
					}
				})
		}
	})
}

func TestAGPUSetsTheFlagsOfAKeyThatIsFrequentOnBothSidesUnpartitioned(t *testing.T) {
	cudatest.Device(t)
	table := copies(20_000, 5)
	setup{kind: memory.GPU, ranks: 1}.inspect(t, table, table, on(columnar.Semi, "key"),
		func(_ []*columnar.Table, result *shuffle.Result) {
			if wantRows(t, int(result.Output[0].Rows), 20_000); result.Method != "unpartitioned" {
				t.Errorf("the join was %s", result.Method)
			}
		})
}

// Lists of very different lengths make some tiles of probe rows far heavier than others.
func TestKeysThatRepeatOnBothSidesGiveTheReferenceRows(t *testing.T) {
	byEveryMethod(t, func(t *testing.T, s setup) {
		for how := columnar.Inner; how <= columnar.Anti; how++ {
			random := rand.New(rand.NewPCG(uint64(how), 2))
			keyType := []arrow.DataType{arrow.BinaryTypes.String, numbers.Int64}[how%2]
			table := func(rows, hot int) arrow.Record {
				return keyed(column(keyType, rows, func(i int) (int64, bool) {
					if i < hot {
						return 7, true
					}
					return 10 + random.Int64N(900), i%13 > 0
				}))
			}
			tables := []arrow.Record{table(1500, 140), table(2500, 130)}
			options := on(how, "key")
			options.InPlace, s.threads = how < columnar.Outer, 3
			s.expect(t, tables[how/2%2], tables[1-how/2%2], options)
		}
	})
}

// Each left row is output once, so the host copies them in order.
func TestALeftJoinWithUniqueRightKeysGivesTheReferenceRows(t *testing.T) {
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		for seed := range cudatest.Size[uint64](12, 2) {
			random := rand.New(rand.NewPCG(seed, 3))
			keyType := pick[arrow.DataType](random, numbers.Int64, numbers.Int32, arrow.BinaryTypes.String)
			table := func(rows int, key func(i int) int64) arrow.Record {
				columns := []any{"key", column(keyType, rows, func(i int) (int64, bool) { return key(i), i%17 > 0 })}
				for i, payload := range []arrow.DataType{
					arrow.BinaryTypes.String, arrow.FixedWidthTypes.Boolean, pick(random, pick(random, families...)...),
				} {
					nullEvery := pick(random, 1<<30, 5)
					columns = append(columns, fmt.Sprint("payload", i),
						column(payload, rows, func(i int) (int64, bool) { return int64(i % 100), (i+1)%nullEvery > 0 }))
				}
				return record(columns...)
			}
			left := table(pick(random, 301, 2048, 5000), func(int) int64 { return random.Int64N(400) })
			right := table(pick(random, 1, 300), func(i int) int64 { return int64(i + 150) })
			options := on(pick(random, columnar.Left, columnar.Outer), "key")
			options.InPlace = true
			setup{kind: kind, ranks: 1, threads: 2, unpooled: true}.expect(t, left, right, options)
		}
	})
}

// One row makes all the pairs. Where the sample misses it, the first room is too small.
func TestPairsThatASampleMissesAreNotLost(t *testing.T) {
	const rows, often = 2 * packed.SampleRows, 500
	options := on(columnar.Inner, "key")
	options.InPlace = true
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		for row := range int64(2) { // of which the sample takes one
			wantRows(t, setup{kind: kind, ranks: 1, threads: 2}.expect(t, copies(often, row), distinct(rows), options), often)
		}
	})
}

func TestAStringOf16MiBIsGatheredWhole(t *testing.T) {
	large(t)
	texts := []string{"a", strings.Repeat("0123456789abcdef", 1<<20) + "g", "", "bc"}
	builder := array.NewStringBuilder(arrowmemory.DefaultAllocator)
	builder.AppendValues(texts, nil)
	left := record("key", int64s(len(texts), func(i int) int64 { return int64(i) }), "text", builder.NewArray())
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		if kind == memory.GPU {
			cudatest.RequireReal(t, "one warp copies the string")
		}
		records, err := setup{kind: kind, ranks: 1}.output(left, distinct(len(texts)), on(columnar.Inner, "key"))
		rows := 0
		for _, r := range records {
			for row, key := range r.Column(0).(*array.Int64).Int64Values() {
				if rows++; r.Column(1).(*array.String).Value(row) != texts[key] {
					t.Errorf("the text of key %d changed", key)
				}
			}
		}
		if err != nil || rows != len(texts) {
			t.Errorf("got %d rows and error %v", rows, err)
		}
	})
}

func TestAJoinInPlaceFitsInThePoolThatItsDemandAsksFor(t *testing.T) {
	large(t)
	const rows, few = 200_000, 1000
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		for _, keyType := range cudatest.Size([]arrow.DataType{numbers.Int64, numbers.Int32}, []arrow.DataType{numbers.Int32}) {
			width, _ := columnar.Width(keyType)
			table := func(rows int64) (arrow.Record, shuffle.Load) {
				r := keyed(column(keyType, int(rows), func(i int) (int64, bool) { return int64(i % (10 * few)), true }))
				return r, shuffle.Load{Schema: r.Schema(), Rows: rows, Bytes: rows * int64(width+8), ReceivedRows: rows}
			}
			d := shuffle.Demand{Ranks: 1}
			var left, right arrow.Record
			left, d.Left = table(few)
			right, d.Right = table(rows)
			for how, output := range map[columnar.Kind]int64{columnar.Inner: rows / 10, columnar.Right: rows, columnar.Semi: few} {
				t.Run(fmt.Sprint(keyType.Name(), "_", how), func(t *testing.T) {
					d.Options, d.OutputRows = on(how, "key"), output
					copying := d.Need()
					if d.Options.InPlace = true; d.Need() >= copying {
						t.Errorf("it needs %d bytes, and with copies %d", d.Need(), copying)
					}
					if _, err := (setup{kind: kind, ranks: 1, limit: d.Need()}).output(left, right, d.Options); err != nil {
						t.Error(err)
					}
				})
			}
		}
	})
}

// The host partitions these tables, and a GPU leaves them in place.
func TestADemandFollowsTheEngineThatJoins(t *testing.T) {
	large(t)
	rows := packed.SmallRows(false) + 1
	table := distinct(int(rows))
	load := shuffle.Load{Schema: table.Schema(), Rows: rows, Bytes: 16 * rows, ReceivedRows: rows}
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		d := shuffle.Demand{Left: load, Right: load, Ranks: 1, OutputRows: rows, Options: on(columnar.Inner, "key")}
		d.Options.InPlace, d.OnGPU = true, kind == memory.GPU
		setup{kind: kind, ranks: 1, limit: d.Need()}.inspect(t, table, table, d.Options, func(_ []*columnar.Table, result *shuffle.Result) {
			if (result.Method == "unpartitioned") != d.OnGPU {
				t.Errorf("the join was %s", result.Method)
			}
		})
	})
}
