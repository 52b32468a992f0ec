package parallel

import "testing"

func TestBlocksCoverTheRangeOnce(t *testing.T) {
	for _, threads := range []int{0, 1, 3, 100} {
		for _, n := range []int64{0, 1, 63, 64, 65, 1000} {
			visits := make([]int, n)
			rows := make([]int64, max(threads, 1))
			Blocks(threads, n, 64, func(thread int, from, to int64) {
				rows[thread] += to - from
				for i := from; i < to; i++ {
					visits[i]++
				}
			})
			total := int64(0)
			for _, count := range rows {
				total += count
			}
			for i, count := range visits {
				if count != 1 || total != n {
					t.Fatalf("%d threads, n %d: index %d visited %d times, %d visits in all", threads, n, i, count,
						total)
				}
			}
		}
	}
}
