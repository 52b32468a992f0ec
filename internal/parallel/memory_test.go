package parallel

import (
	"slices"
	"testing"
)

func TestArraysAreZeroAndOutliveTheDiscardOfOthers(t *testing.T) {
	var m Memory
	lengths := []int64{0, 5, leastMapped / 8, leastMapped/8 + 3}
	arrays := make([][]int64, len(lengths))
	Blocks(4, int64(len(lengths)), 1, func(_ int, i, _ int64) { arrays[i] = Make[int64](&m, lengths[i]) })
	for i, array := range arrays {
		if int64(len(array)) != lengths[i] || slices.ContainsFunc(array, func(v int64) bool { return v != 0 }) {
			t.Fatalf("asked for %d zeros, and got %d values or others", lengths[i], len(array))
		}
		for k := range array {
			array[k] = int64(i)
		}
	}
	Discard(&m, arrays[1])
	Discard(&m, arrays[2][:0])
	if len(m.mappings) != 1 || slices.Min(arrays[3]) != 3 {
		t.Errorf("%d mappings are left, or the other array changed", len(m.mappings))
	}
	if err := m.Free(); err != nil || len(m.mappings) != 0 {
		t.Errorf("%d mappings are left: %v", len(m.mappings), err)
	}
}
