package shuffle_test

import (
	"errors"
	"math"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/race"
	"github.com/shufflebench/shufflebench/shuffle"
)

func distinct(rows int) arrow.Record {
	return keyed(int64s(rows, func(i int) int64 { return int64(i) }))
}

func copies(rows int, key int64) arrow.Record {
	return keyed(int64s(rows, func(int) int64 { return key }))
}

func TestEmptyAndTinyTables(t *testing.T) {
	onEverySetup(t, func(t *testing.T, s setup) {
		for _, rows := range [][2]int{{0, 0}, {0, 1}, {1, 0}, {1, 1}, {2, 3}} {
			wantRows(t, s.expect(t, distinct(rows[0]), distinct(rows[1]), on(columnar.Inner, "key")), min(rows[0], rows[1]))
			wantRows(t, s.expect(t, distinct(rows[0]), distinct(rows[1]), on(columnar.Outer, "key")), max(rows[0], rows[1]))
		}
	})
}

func TestEveryRowBoundForTheLastRank(t *testing.T) {
	table := keyed(int64s(5000, func(i int) int64 { return unmix(math.MaxUint64 - uint64(i)*0x9e3779b97) }))
	onEverySetup(t, func(t *testing.T, s setup) {
		err := s.run(func(r rank) error {
			result, err := r.merge(table, table, on(columnar.Inner, "key"))
			if err != nil {
				return err
			}
			defer result.Release()
			want := 0
			if int(r.group.Rank()) == s.ranks-1 {
				want = 5000
			}
			wantRows(t, int(result.Left.Rows), want)
			wantRows(t, int(result.Output[0].Rows), want)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestOneHotKey(t *testing.T) {
	large(t)
	const hot = 777
	rows := cudatest.Size(1_000_000, 30_000)
	if race.Enabled {
		rows /= 5
	}
	hotKeys, distinctKeys := copies(rows, hot), distinct(rows)
	onEverySetup(t, func(t *testing.T, s setup) {
		for hotSide, tables := range [][2]arrow.Record{{hotKeys, distinctKeys}, {distinctKeys, hotKeys}} {
			records, err := s.output(tables[0], tables[1], on(columnar.Inner, "key"))
			if err != nil {
				t.Fatal(err)
			}
			seen, total := make([]bool, rows), 0
			for _, record := range records {
				values := func(i int) []int64 { return record.Column(i).(*array.Int64).Int64Values() }
				keys, hotRows, otherRows := values(0), values(1+hotSide), values(2-hotSide)
				for i, row := range hotRows {
					if seen[row] || keys[i] != hot || otherRows[i] != hot {
						t.Fatalf("wrong or repeated row: key %d, rows %d and %d", keys[i], row, otherRows[i])
					}
					seen[row], total = true, total+1
				}
			}
			wantRows(t, total, rows)
		}
	})
}

func TestASemiJoinOfDuplicatesDoesNotVisitThePairs(t *testing.T) {
	large(t)
	rows := cudatest.Size(300_000, 30_000)
	table := copies(rows, 5)
	byEveryMethod(t, func(t *testing.T, s setup) {
		records, err := s.output(table, table, on(columnar.Semi, "key"))
		if err != nil {
			t.Fatal(err)
		}
		wantRows(t, int(records[0].NumRows()+records[1].NumRows()), rows)
	})
}

func TestAnOutputPast32BitsIsCountedAndRefused(t *testing.T) {
	large(t)
	table := copies(65_567, 1)
	onEverySetup(t, func(t *testing.T, s setup) {
		if s.kind == memory.GPU {
			cudatest.RequireReal(t, "it visits four billion pairs")
		}
		s.limit = 32 << 20
		_, err := s.output(table, table, on(columnar.Inner, "key"))
		var refusal *columnar.TooLargeError
		if !errors.As(err, &refusal) || refusal.Rows != 4_299_031_489 || refusal.Bytes != 24*refusal.Rows {
			t.Fatalf("got %v", err)
		}
	})
}

func TestShuffleOnlyBringsEqualKeysTogether(t *testing.T) {
	const rows = 3000
	table, options := distinct(rows), on(columnar.Inner, "key")
	options.ShuffleOnly = true
	onEverySetup(t, func(t *testing.T, s setup) {
		var homes [2][rows]atomic.Int64 // by key: a hex digit for each rank, counting arrivals
		var sent, received atomic.Int64
		err := s.run(func(r rank) error {
			result, err := r.merge(table, table, options)
			if err != nil {
				return err
			}
			defer result.Release()
			wantRows(t, len(result.Output), 0)
			for _, link := range result.Links {
				sent.Add(link.Sent)
				received.Add(link.Received)
			}
			for side, arrived := range []*columnar.Table{result.Left, result.Right} {
				record, err := arrived.Record(0, arrived.Rows)
				if err != nil {
					return err
				}
				for _, key := range record.Column(0).(*array.Int64).Int64Values() {
					homes[side][key].Add(1 << (4 * r.group.Rank()))
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		for key := range rows {
			if l, r := homes[0][key].Load(), homes[1][key].Load(); l != r || l&(l-1) != 0 || l&0x11111111 == 0 {
				t.Fatalf("key %d arrived %#x times on the left and %#x on the right, by rank", key, l, r)
			}
		}
		leaving := float64(2*16*rows*(s.ranks-1)) / float64(s.ranks)
		if sent.Load() != received.Load() || math.Abs(float64(sent.Load())-leaving) > 0.1*leaving {
			t.Errorf("sent %d and received %d bytes, want about %.0f", sent.Load(), received.Load(), leaving)
		}
	})
}

func TestAKeptSideCannotBeBroadcast(t *testing.T) {
	for kind, side := range map[columnar.Kind]shuffle.Side{
		columnar.Left: shuffle.Left, columnar.Right: shuffle.Right, columnar.Outer: shuffle.Right, columnar.Semi: shuffle.Left, columnar.Anti: shuffle.Left,
	} {
		options := on(kind, "key")
		options.Broadcast = side
		if _, err := (setup{ranks: 2}).output(distinct(3), distinct(3), options); err == nil {
			t.Errorf("a %s join broadcast side %d", kind, side)
		}
	}
}
