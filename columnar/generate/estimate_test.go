package generate_test

import (
	"hash/crc32"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/generate"
)

// measure shuffles the keys by a hash and counts each rank's left, right and
// output rows. Nulls that match nothing are spread evenly.
func measure(counts [2]map[string]int64, workers int, kind columnar.Kind, nullsEqual bool) (ranks [3][]int64) {
	for i := range ranks {
		ranks[i] = make([]int64, workers)
	}
	add := func(rank int, l, r int64) {
		var leftAlone, rightAlone int64
		if l*r == 0 {
			leftAlone, rightAlone = l, r
		}
		ranks[0][rank] += l
		ranks[1][rank] += r
		ranks[2][rank] += [...]int64{
			columnar.Inner: l * r, columnar.Left: l*r + leftAlone, columnar.Right: l*r + rightAlone,
			columnar.Outer: l*r + leftAlone + rightAlone, columnar.Semi: l - leftAlone, columnar.Anti: leftAlone,
		}[kind]
	}
	all := maps.Clone(counts[0])
	maps.Copy(all, counts[1])
	for key := range all {
		if key != "" || nullsEqual {
			add(int(crc32.ChecksumIEEE([]byte(key))%1009)%workers, counts[0][key], counts[1][key])
			continue
		}
		for rank := range workers {
			add(rank, (counts[0][key]+int64(rank))/int64(workers), 0)
			add(rank, 0, (counts[1][key]+int64(rank))/int64(workers))
		}
	}
	return ranks
}

func TestEstimateIsCloseAndCoversTheFullestRank(t *testing.T) {
	for _, shape := range []generate.Shape{"dense", "zipf:0.5", "zipf:2", "duplicates:10", "duplicates:100000"} {
		for _, nulls := range []float64{0, 0.3} {
			for _, workers := range []int{1, 5} {
				spec := generate.Spec{
					Rows: int64(20_000 / workers), Workers: workers, Match: 0.3, Keys: shape, NullFraction: nulls,
				}
				sides := keys(t, spec)
				counts := [2]map[string]int64{histogram(sides[0]), histogram(sides[1])}
				even := shape == "dense" || shape == "zipf:0.5"
				for kind := columnar.Inner; kind <= columnar.Anti; kind++ {
					for _, nullsEqual := range []bool{false, true} {
						estimate, ranks := spec.Estimate(kind, nullsEqual), measure(counts, workers, kind, nullsEqual)
						for i, bound := range []int64{estimate.RankLeft, estimate.RankRight, estimate.RankRows} {
							fullest := slices.Max(ranks[i])
							if bound < fullest || even && !nullsEqual && bound > fullest*3/2 {
								t.Errorf("%+v, %v, %v: count %d is %d, estimated %d", spec, kind, nullsEqual, i,
									fullest, bound)
							}
						}
						rows := int64(0)
						for _, count := range ranks[2] {
							rows += count
						}
						miss := math.Abs(float64(rows - estimate.Rows))
						if nulls == 0 && miss > 0 || even && miss > 0.06*float64(rows) {
							t.Errorf("%+v, %v, %v: %d rows, estimated %d", spec, kind, nullsEqual, rows, estimate.Rows)
						}
					}
				}
			}
		}
	}
}

func TestEstimateOfUnequalTablesIsExactAndCoversTheFullestRank(t *testing.T) {
	for _, shape := range []generate.Shape{"dense", "zipf:1", "duplicates:10"} {
		for _, rows := range [][2]int64{{1, 900}, {47, 900}, {900, 47}, {900, 1}, {0, 9}, {9, 0}} {
			for _, nulls := range []float64{0, 0.3} {
				spec := generate.Spec{Rows: rows[0], RightRows: &rows[1], Workers: 4, Match: 0.7,
					Keys: shape, NullFraction: nulls}
				sides := keys(t, spec)
				counts := [2]map[string]int64{histogram(sides[0]), histogram(sides[1])}
				for kind := columnar.Inner; kind <= columnar.Anti; kind++ {
					for _, nullsEqual := range []bool{false, true} {
						e, ranks := spec.Estimate(kind, nullsEqual), measure(counts, spec.Workers, kind, nullsEqual)
						var all int64
						for _, count := range ranks[2] {
							all += count
						}
						if e.RankLeft < slices.Max(ranks[0]) || e.RankRight < slices.Max(ranks[1]) ||
							e.RankRows < slices.Max(ranks[2]) || nulls == 0 && e.Rows != all {
							t.Errorf("%d: %+v, %v, %v: estimated %+v for %v", rows, spec, kind, nullsEqual, e, ranks)
						}
					}
				}
			}
		}
	}
}

func TestEstimateOfOneWorkerHasNoMargin(t *testing.T) {
	got := generate.Spec{Rows: 100_000_000, Workers: 1, Match: 0.3}.Estimate(columnar.Inner, false)
	want := generate.Estimate{Rows: 30_000_000, RankLeft: 100_000_000, RankRight: 100_000_000, RankRows: 30_000_000}
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestEstimateSaturates(t *testing.T) {
	spec := generate.Spec{Rows: 1 << 40, Workers: 2, NullFraction: 0.5}
	if got := spec.Estimate(columnar.Inner, true); got.Rows != math.MaxInt64 || got.RankRows != math.MaxInt64 {
		t.Errorf("got %+v", got)
	}
}
