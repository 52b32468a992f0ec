//go:build !amd64

package host

import (
	"runtime"
	"unsafe"
)

var vectors, wideVectors = false, false

// prefetch brings bytes into the cache by reading one of each line.
func prefetch(bytes []byte) {
	var sum byte
	for at := 0; at < len(bytes); at += 64 {
		sum += bytes[at]
	}
	runtime.KeepAlive(sum)
}

// prefetchRows brings rows of an array into the cache by reading the first byte of each.
func prefetchRows(first *byte, width int, rows []uint32) {
	var sum byte
	for _, row := range rows {
		sum += *(*byte)(unsafe.Add(unsafe.Pointer(first), int(row)*width))
	}
	runtime.KeepAlive(sum)
}

// fence has no non-temporal stores to order.
func fence() {}

// These are called only where vectors is true.
var (
	hashVectors     func(out []uint32, words []uint64, seed, n uint64)
	hashWideVectors func(out []uint32, words []uint64, seed, n uint64)
	splitVectors    func(places []uint32, entries *uint32, nodeMask, first uint32)
	linkVectors     func(heads *uint32, nodes []node, slots, entries *uint32, words *uint64, nodeMask, row uint32)
	siftVectors     func(heads []uint32, entries *uint32, nodeMask uint32)

	collectRows func(lines *linePair, next *uint32, swaps *lineSwaps, buckets []uint32, first, second *uint64) int
	writeLines  func(lines *linePair, cursors *lineCursor, swaps *lineSwaps, count int, ahead *uint64)

	lookUpVectors      func(buckets *bucket, places, ahead []uint32, words *uint64, found, rest *uint32) int
	insertVectors      func(buckets *bucket, places, ahead []uint32, words *uint64, picks *uint32, from uint32) int
	pickVectors        func(picked, indexes *uint32, values []uint32, low, span, from uint32, lanes *[256][8]uint8) int
	gatherVectors      func(dst, src *byte, rows, ahead []uint32, near, width int)
	locateVectors      func(dst *extent, src *int64, rows, ahead []uint32, near int) int64
	consecutiveVectors func(rows []uint32) bool
	hashTextVectors    func(words []uint64, offsets *int64, text []byte) int
	streamLines        func(dst, src *byte, n int)
	copyTextVectors    func(dst, src []byte, strings []extent, at int64, ahead, near int, short bool) int
)
