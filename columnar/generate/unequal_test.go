package generate_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/generate"
)

func TestUnequalTablesDrawTheLeftKeysEvenly(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		l, r := random.Int64N(1<<random.IntN(9)), random.Int64N(1<<random.IntN(9))
		if l == r {
			continue
		}
		spec := generate.Spec{
			Rows: l, RightRows: &r, Workers: 1 + random.IntN(5), Match: float64(random.IntN(5)) / 4,
			Seed: random.Uint64(), Keys: []generate.Shape{"dense", "sparse", "string"}[random.IntN(3)],
		}
		sides, workers := keys(t, spec), int64(spec.Workers)
		left, right := histogram(sides[0]), histogram(sides[1])
		if int64(len(left)) != l*workers || int64(len(sides[1])) != r*workers {
			t.Fatalf("%+v with %d right rows: %d left keys, %d right rows", spec, r, len(left), len(sides[1]))
		}
		var want int64
		if l > 0 && r > 0 && spec.Match > 0 {
			want = max(int64(math.Round(float64(r*workers)*spec.Match)), 1)
		}
		if got := innerRows(sides); got != want {
			t.Errorf("%+v with %d right rows: %d match, want %d", spec, r, got, want)
		}
		for key := range left {
			if extra := right[key] - want/(l*workers); extra != 0 && extra != 1 {
				t.Fatalf("%+v with %d right rows: a key takes %d of %d draws", spec, r, right[key], want)
			}
		}
	}
}

// A rank that saw few keys, or saw them in a cycle, would favour a join's caches and branch predictor.
func TestEachRankDrawsAllOfAFewKeysInRandomOrder(t *testing.T) {
	const workers, keyCount, rows = 4, 8, 16_000
	spec := generate.Spec{Rows: keyCount / workers, RightRows: new(int64(rows)), Workers: workers, Match: 1}
	for own := range slices.Chunk(keys(t, spec)[1], rows) {
		neighbours := map[[2]string]int{}
		for i := range rows - 1 {
			neighbours[[2]string{own[i], own[i+1]}]++
		}
		counts := slices.Sorted(maps.Values(neighbours))
		if mean := rows / keyCount / keyCount; len(counts) != keyCount*keyCount ||
			counts[0] < mean*2/3 || counts[len(counts)-1] > mean*4/3 {
			t.Errorf("pairs of neighbouring keys stand %v times", counts)
		}
	}
}

func TestRightRowsThatEqualRowsChangeNothing(t *testing.T) {
	for _, shape := range shapes {
		spec := generate.Spec{Rows: 100, Workers: 3, Match: 0.5, Keys: shape}
		want := keys(t, spec)[1]
		if spec.RightRows = new(spec.Rows); !slices.Equal(keys(t, spec)[1], want) {
			t.Errorf("%s: the right keys differ", shape)
		}
	}
}
