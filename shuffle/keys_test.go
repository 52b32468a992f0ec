package shuffle_test

import (
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

// unmix gives the key that the engines hash to h.
func unmix(h uint64) int64 {
	const odd uint64 = 0xd6e8feb86659fd93
	inverse := odd
	for range 5 {
		inverse *= 2 - odd*inverse
	}
	h = (h ^ h>>32) * inverse
	h = (h ^ h>>32) * inverse
	return int64(h ^ h>>32)
}

func wantRows(t *testing.T, got, want int) {
	t.Helper()
	if got != want {
		t.Errorf("got %d rows, want %d", got, want)
	}
}

func TestNoKeyIsTakenForAnEmptySlot(t *testing.T) {
	keys := []int64{0, -1, math.MinInt64, math.MaxInt64, unmix(math.MaxUint64)}
	times := func(n int) arrow.Record {
		return keyed(int64s(n*len(keys), func(i int) int64 { return keys[i%len(keys)] }))
	}
	onEverySetup(t, func(t *testing.T, s setup) {
		wantRows(t, s.expect(t, times(5), times(13), on(columnar.Inner, "key")), 65*len(keys))
	})
}

func TestKeysThatShareMostHashBitsDoNotMatch(t *testing.T) {
	// These agree in rank, partition and every bit that a join table holds.
	alike := func(first int) arrow.Record {
		return keyed(int64s(300, func(i int) int64 { return unmix(uint64(first+i)<<32 | 12345) }))
	}
	onEverySetup(t, func(t *testing.T, s setup) {
		wantRows(t, s.expect(t, alike(0), alike(200), on(columnar.Inner, "key")), 100)
		wantRows(t, s.expect(t, alike(0), alike(200), on(columnar.Anti, "key")), 200)
	})
}

func TestEqualValuesOfDifferentTypesMeet(t *testing.T) {
	tenEach := func(t arrow.DataType) arrow.Array {
		return column(t, 1000, func(i int) (int64, bool) { return int64(i%100 - 50), true })
	}
	seconds, microseconds := &arrow.TimestampType{Unit: arrow.Second}, &arrow.TimestampType{Unit: arrow.Microsecond}
	dictionary := &arrow.DictionaryType{IndexType: numbers.Int32, ValueType: arrow.BinaryTypes.String}
	cases := []struct {
		name        string
		left, right arrow.Array
		rows        int
	}{
		{"int32 and int64", tenEach(numbers.Int32), tenEach(numbers.Int64), 10_000},
		{"int and float", fromJSON(numbers.Int64, "[1, 2, -3, 9007199254740993]"), fromJSON(numbers.Float64, "[1, 2.5, -3, 9007199254740992]"), 2},
		{"signed and unsigned", fromJSON(numbers.Int64, "[-1, 7]"), fromJSON(numbers.Uint64, "[18446744073709551615, 7]"), 1},
		{"zeros", fromJSON(numbers.Float64, "[-0.0]"), fromJSON(numbers.Float32, "[0.0]"), 1},
		{"seconds and microseconds", fromJSON(seconds, "[1, 2, 3]"), fromJSON(microseconds, "[1000000, 2000001, 3]"), 1},
		{"dictionary and string", fromJSON(dictionary, `["a", "b", "a", ""]`), fromJSON(arrow.BinaryTypes.String, `["a", "", "c"]`), 3},
	}
	onEverySetup(t, func(t *testing.T, s setup) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				wantRows(t, s.expect(t, keyed(c.left), keyed(c.right), on(columnar.Inner, "key")), c.rows)
			})
		}
	})
}

func TestAKeyThatTheCommonTypeCannotHoldIsRefused(t *testing.T) {
	cases := [][2]arrow.Array{
		{fromJSON(numbers.Int64, "[9007199254740993]"), fromJSON(numbers.Float64, "[1]")},
		{fromJSON(&arrow.TimestampType{Unit: arrow.Second}, "[253402214400]"), fromJSON(&arrow.TimestampType{Unit: arrow.Nanosecond}, "[1]")},
	}
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		for _, c := range cases {
			_, err := setup{kind: kind, ranks: 1}.output(keyed(c[0]), keyed(c[1]), on(columnar.Outer, "key"))
			if err == nil || !strings.Contains(err.Error(), "cannot hold") || strings.Contains(err.Error(), "did not release") {
				t.Errorf("%s with %s: got %v", c[0].DataType(), c[1].DataType(), err)
			}
		}
	})
}

func TestNullKeys(t *testing.T) {
	left, right := keyed(fromJSON(numbers.Int64, "[1, null, null, 2]")), keyed(fromJSON(numbers.Int64, "[1, null, 3]"))
	where := func(valid func(i int) bool) arrow.Record {
		return keyed(column(numbers.Int64, 2000, func(i int) (int64, bool) { return int64(i), valid(i) }))
	}
	half, lastOnly := where(func(i int) bool { return i%2 == 0 }), where(func(i int) bool { return i >= 1900 })
	equal := on(columnar.Inner, "key")
	equal.Join.NullsEqual = true
	onEverySetup(t, func(t *testing.T, s setup) {
		wantRows(t, s.expect(t, left, right, on(columnar.Inner, "key")), 1)
		wantRows(t, s.expect(t, left, right, equal), 3)
		wantRows(t, s.expect(t, half, half, on(columnar.Inner, "key")), 1000)
		wantRows(t, s.expect(t, half, lastOnly, on(columnar.Outer, "key")), 3950)
	})
}

// In a table, 400,000 nulls a side would make 10^11 candidates.
func TestNullsThatCannotMatchSpreadEvenlyAndStayOutOfTheTable(t *testing.T) {
	large(t)
	const ranks = 4
	rows := cudatest.Size(400_000, 40_000)
	nulls := keyed(column(numbers.Int64, rows, func(int) (int64, bool) { return 0, false }))
	onBothEngines(t, func(t *testing.T, kind memory.Kind) {
		err := setup{kind: kind, ranks: ranks}.run(func(r rank) error {
			result, err := r.merge(nulls, nulls, on(columnar.Inner, "key"))
			if err != nil {
				return err
			}
			defer result.Release()
			got := result.Left.Rows
			if result.Output[0].Rows != 0 || math.Abs(float64(got)*ranks/float64(rows)-1) > 0.05 {
				t.Errorf("rank %d received %d of %d rows and output %d", r.group.Rank(), got, rows, result.Output[0].Rows)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
