//go:build !amd64

package host

import "runtime"

var vectors = false

// prefetch brings bytes into the cache by reading one of each line.
func prefetch(bytes []byte) {
	var sum byte
	for at := 0; at < len(bytes); at += 64 {
		sum += bytes[at]
	}
	runtime.KeepAlive(sum)
}

// These are called only where vectors is true.
var (
	hashVectors func(out []uint32, words []uint64, seed, n uint64)
	collectRows func(lines *linePair, next *uint32, swaps *lineSwaps, buckets []uint32, first, second *uint64) int
	writeLines  func(lines *linePair, cursors *lineCursor, swaps *lineSwaps, count int, ahead *uint64)
	fence       func()
)
