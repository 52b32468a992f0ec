// Package parallel spreads a loop over threads, for work outside the timing.
package parallel

import (
	"sync"
	"sync/atomic"
)

// Blocks cuts [0, n) into blocks that start at multiples of size, and calls
// body once for each. Calls with the same thread, which is below
// max(threads, 1), never overlap.
func Blocks(threads int, n, size int64, body func(thread int, from, to int64)) {
	var next atomic.Int64
	work := func(thread int) {
		for {
			from := next.Add(size) - size
			if from >= n {
				return
			}
			body(thread, from, min(from+size, n))
		}
	}
	var others sync.WaitGroup
	for thread := 1; thread < threads && int64(thread)*size < n; thread++ {
		others.Go(func() { work(thread) })
	}
	work(0)
	others.Wait()
}
