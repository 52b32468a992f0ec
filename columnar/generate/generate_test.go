package generate_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

var shapes = []generate.Shape{"dense", "sparse", "string", "zipf:1", "zipf:0.4", "duplicates:7"}

func newPool(t testing.TB, o memory.Options) *memory.Pool {
	t.Helper()
	pool, err := memory.NewPool(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := pool.Close(); err != nil {
			t.Error(err)
		}
	})
	return pool
}

func tables(t testing.TB, pool *memory.Pool, spec generate.Spec, rank int) [2]*columnar.Table {
	t.Helper()
	left, right, err := spec.Tables(pool, rank)
	if err != nil {
		t.Fatal(err)
	}
	return [2]*columnar.Table{left, right}
}

// keys returns each side's keys, rank after rank, as bytes. A null is "".
func keys(t *testing.T, spec generate.Spec) (sides [2][]string) {
	t.Helper()
	pool := newPool(t, memory.Options{})
	for rank := range spec.Workers {
		for side, table := range tables(t, pool, spec, rank) {
			key := table.Columns[0]
			validity, offsets := key.Validity.Bytes(), memory.View[int64](key.Offsets)
			for row := range table.Rows {
				from, to := 8*row, 8*row+8
				if len(validity) > 0 && validity[row/8]>>(row%8)&1 == 0 {
					to = from
				} else if len(offsets) > 0 {
					from, to = offsets[row], offsets[row+1]
				}
				sides[side] = append(sides[side], string(key.Values.Bytes()[from:to]))
			}
			table.Release()
		}
	}
	return sides
}

func number(key string) int64 { return int64(binary.LittleEndian.Uint64([]byte(key))) }

func histogram(keys []string) map[string]int64 {
	counts := map[string]int64{}
	for _, key := range keys {
		counts[key]++
	}
	return counts
}

func innerRows(sides [2][]string) (rows int64) {
	left := histogram(sides[0])
	delete(left, "")
	for _, key := range sides[1] {
		rows += left[key]
	}
	return rows
}

func TestMergeHasTheDocumentedRows(t *testing.T) {
	for _, c := range []struct {
		rows    int64
		workers int
		match   float64
		want    int64
	}{
		{4, 2, 0.3, 4}, {200, 2, 0.29, 112}, {10_000, 4, 0.3, 12_000}, {100, 2, 0, 0},
		{100, 3, 1, 297}, {2, 5, 1, 0}, {0, 2, 0.3, 0}, {1, 1, 0.3, 1},
	} {
		for _, shape := range []generate.Shape{"", "sparse", "string", "zipf:1.2", "duplicates:1"} {
			spec := generate.Spec{Rows: c.rows, Workers: c.workers, Match: c.match, Keys: shape}
			got, estimate := innerRows(keys(t, spec)), spec.Estimate(columnar.Inner, false).Rows
			if got != c.want || estimate != c.want {
				t.Errorf("%+v: %d rows, estimated %d, want %d", spec, got, estimate, c.want)
			}
		}
	}
	large := generate.Spec{Rows: 1_000_000, Workers: 6, Match: 0.3}
	if got := large.Estimate(columnar.Inner, false).Rows; got != 1_799_964 {
		t.Errorf("%+v: estimated %d rows", large, got)
	}
}

func TestDenseKeysFollowTheRule(t *testing.T) {
	const n, w, s, m = 1003, 4, 250, 75
	sides := keys(t, generate.Spec{Rows: n, Workers: w, Match: 0.3, Seed: 9})
	for global, key := range sides[0] {
		if number(key) != int64(global) {
			t.Fatalf("left row %d has key %d", global, number(key))
		}
	}
	if distinct := len(histogram(sides[1])); distinct != n*w {
		t.Fatalf("%d distinct right keys", distinct)
	}
	for r := range int64(w) {
		var drawn [w]int
		early := 0
		for row, text := range sides[1][r*n:][:n] {
			switch key := number(text); {
			case key < w*n && key%n/s == r:
				drawn[key/n]++
				if row < n/2 {
					early++
				}
			case key < (w+r)*n || key >= (w+r)*n+n-w*m:
				t.Fatalf("rank %d has the right key %d", r, key)
			}
		}
		if drawn != [w]int{m, m, m, m} || early < 110 || early > 190 {
			t.Errorf("rank %d drew %v keys, %d of them in its first half", r, drawn, early)
		}
	}
}

func TestSparseAndStringKeysMapOneToOne(t *testing.T) {
	spec := generate.Spec{Rows: 500, Workers: 3, Match: 0.5}
	dense := keys(t, spec)
	for shape, length := range map[generate.Shape]int{"sparse": 8, "string": 16} {
		spec.Keys = shape
		mapped := keys(t, spec)
		from, to := slices.Concat(dense[:]...), slices.Concat(mapped[:]...)
		pairs, lastBytes := map[[2]string]bool{}, map[byte]bool{}
		for i := range from {
			if len(to[i]) != length {
				t.Fatalf("%s: key %q", shape, to[i])
			}
			pairs[[2]string{from[i], to[i]}], lastBytes[to[i][length-1]] = true, true
		}
		if want := len(histogram(from)); len(pairs) != want || len(histogram(to)) != want || len(lastBytes) < 16 {
			t.Errorf("%s: %d keys become %d in %d pairs, with %d last bytes", shape, want, len(histogram(to)),
				len(pairs), len(lastBytes))
		}
	}
}

func TestZipfKeysFollowTheLaw(t *testing.T) {
	const total, draws = 60_000, 30_000
	for _, exponent := range []float64{0.7, 1, 1.5} {
		spec := generate.Spec{
			Rows: total / 2, Workers: 2, Match: 0.5, Keys: generate.Shape(fmt.Sprint("zipf:", exponent)),
		}
		counts := slices.Sorted(maps.Values(histogram(keys(t, spec)[1])))
		slices.Reverse(counts)
		weight := 0.0
		for place := range total {
			weight += math.Pow(float64(place+1), -exponent)
		}
		for _, place := range []int{0, 1, 9, 99, 299} {
			want := draws * math.Pow(float64(place+1), -exponent) / weight
			if math.Abs(float64(counts[place])-want) > 1.5+want/100 {
				t.Errorf("exponent %v: key %d stands %d times, want %.1f", exponent, place+1, counts[place], want)
			}
		}
	}
}

func TestDuplicateKeysStandKTimes(t *testing.T) {
	sides := keys(t, generate.Spec{Rows: 10_000, Workers: 3, Match: 0.3, Keys: "duplicates:100"})
	for key, count := range histogram(sides[0]) {
		if count != 100 {
			t.Fatalf("left key %d stands %d times", number(key), count)
		}
	}
	if rows, distinct := innerRows(sides), len(histogram(sides[1])); rows != 9000 || distinct != 30_000 {
		t.Errorf("%d rows from %d distinct right keys", rows, distinct)
	}
}

func TestNullsFallOnBothSidesIndependently(t *testing.T) {
	for _, fraction := range []float64{0, 0.1, 0.5, 1} {
		sides := keys(t, generate.Spec{Rows: 20_001, Workers: 2, Match: 1, NullFraction: fraction})
		for side, keys := range sides {
			if got := float64(histogram(keys)[""]) / float64(len(keys)); math.Abs(got-fraction) > 0.01 {
				t.Errorf("fraction %v: side %d has %v", fraction, side, got)
			}
		}
		if got := float64(innerRows(sides)) / 40_000; math.Abs(got-(1-fraction)*(1-fraction)) > 0.01 {
			t.Errorf("fraction %v: %v of the rows match", fraction, got)
		}
	}
}

func TestPayloads(t *testing.T) {
	spec := generate.Spec{Rows: 100, Workers: 2, PayloadColumns: 3}
	random := map[int64]bool{}
	for rank := range spec.Workers {
		for _, table := range tables(t, newPool(t, memory.Options{}), spec, rank) {
			if !table.Schema().Equal(spec.Schema()) || table.Bytes() != spec.Bytes() ||
				table.Columns[3].Field.Name != "payload3" {
				t.Fatalf("%d bytes, want %d; %v", table.Bytes(), spec.Bytes(), table.Schema())
			}
			for row, value := range memory.View[int64](table.Columns[1].Values) {
				if value != int64(row) {
					t.Fatalf("payload %d in row %d", value, row)
				}
				random[memory.View[int64](table.Columns[2].Values)[row]] = true
				random[memory.View[int64](table.Columns[3].Values)[row]] = true
			}
		}
	}
	if len(random) != 800 {
		t.Errorf("%d distinct values in 800 random payloads", len(random))
	}
}

func TestSeedFixesTheRows(t *testing.T) {
	for _, shape := range shapes {
		spec := generate.Spec{Rows: 300, Workers: 2, Match: 0.3, Keys: shape}
		first, again := keys(t, spec)[1], keys(t, spec)[1]
		spec.Seed++
		if other := keys(t, spec)[1]; !slices.Equal(first, again) || maps.Equal(histogram(first), histogram(other)) {
			t.Errorf("%s: the seed does not decide the keys", shape)
		}
	}
}

func TestBadSpecsAreRefused(t *testing.T) {
	for want, spec := range map[string]generate.Spec{
		"0 workers":         {},
		"-1 rows":           {Workers: 1, Rows: -1},
		"-2 rows":           {Workers: 1, RightRows: new(int64(-2))},
		"rows per worker":   {Workers: 4, Rows: math.MaxInt64 / 2},
		"matching fraction": {Workers: 1, Match: math.NaN()},
		"null fraction 1.5": {Workers: 1, NullFraction: 1.5},
		"-1 payload":        {Workers: 1, PayloadColumns: -1},
		"use dense":         {Workers: 1, Keys: "dense:3"},
		"as in zipf:1.0":    {Workers: 1, Keys: "zipf:-1"},
		"whole number":      {Workers: 1, Keys: "duplicates:2.5"},
	} {
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", spec, err, want)
		}
	}
	if _, _, err := (generate.Spec{Workers: 2}).Tables(newPool(t, memory.Options{}), 2); err == nil {
		t.Error("rank 2 of 2 was accepted")
	}
}

func TestShapesHaveOneSpelling(t *testing.T) {
	for text, want := range map[string]generate.Shape{
		"": "dense", "Sparse": "sparse", "zipf:1.0": "zipf:1", "duplicates:1_000": "duplicates:1000",
		"duplicates:1e2": "duplicates:100",
	} {
		if got, err := generate.ParseShape(text); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestFullPoolIsLeftEmpty(t *testing.T) {
	pool := newPool(t, memory.Options{MaximumBytes: 4 << 20})
	_, _, err := generate.Spec{Rows: 200_000, Workers: 1, PayloadColumns: 1}.Tables(pool, 0)
	if _, full := errors.AsType[*memory.OutOfMemoryError](err); !full || pool.Stats().InUse != 0 {
		t.Errorf("got %v with %d bytes in use", err, pool.Stats().InUse)
	}
}

func TestGPUMakesTheSameRows(t *testing.T) {
	device := (*memory.Device)(cudatest.Device(t))
	host := newPool(t, memory.Options{})
	for _, kind := range []memory.Kind{memory.GPU, memory.Pinned} {
		pool := newPool(t, memory.Options{Kind: kind, Device: device, Disabled: kind == memory.GPU})
		for i, shape := range shapes {
			for j, rows := range []int64{0, 1, 33, 1000, cudatest.Size[int64](600_001, 20_001)} {
				spec := generate.Spec{
					Rows: rows, Workers: 3, Match: 0.4, Seed: 5, Keys: shape, PayloadColumns: 2,
					NullFraction: 0.3 * float64((i+j)%2),
				}
				if kind == memory.Pinned {
					spec.RightRows = new([]int64{7, 500, 0, 65, 3 * rows / 2}[j])
				}
				got, want := tables(t, pool, spec, j%3), tables(t, host, spec, j%3)
				for side := range got {
					for k, buffer := range got[side].Buffers() {
						copied := make([]byte, buffer.Len())
						if err := memory.Copy(memory.Wrap(copied), buffer); err != nil {
							t.Fatal(err)
						}
						if !bytes.Equal(copied, want[side].Buffers()[k].Bytes()) {
							t.Errorf("%v memory, %+v: side %d differs in buffer %d", kind, spec, side, k)
						}
					}
					got[side].Release()
					want[side].Release()
				}
			}
		}
	}
}

func BenchmarkTables(b *testing.B) {
	pool := newPool(b, memory.Options{})
	for _, shape := range shapes {
		spec := generate.Spec{Rows: 4_000_000, Workers: 2, Match: 0.3, Keys: shape, PayloadColumns: 1}
		b.Run(string(shape), func(b *testing.B) {
			b.SetBytes(2 * spec.Bytes())
			for b.Loop() {
				for _, table := range tables(b, pool, spec, 0) {
					table.Release()
				}
			}
		})
	}
}
