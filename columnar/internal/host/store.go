package host

import "unsafe"

// streamedBytes is the size from which a column of output is written past the cache. That
// saves reading each line before it is overwritten, and leaves the cache to the hash table.
const streamedBytes = 4 << 20

// streams reports whether a store of n bytes to a column goes past the cache.
func streams(column []byte, n int) bool {
	return vectors && len(column) >= streamedBytes && n >= 4*lineBytes
}

// store copies src to a column from byte at on. It must be called within [run].
func store(column []byte, at int, src []byte) {
	dst := column[at:][:len(src)]
	if streams(column, len(src)) {
		head := int(-uintptr(unsafe.Pointer(&dst[0])) % lineBytes)
		end := head + (len(src)-head)&^(lineBytes-1)
		streamLines(&dst[head], &src[head], end-head)
		copy(dst[end:], src[end:])
		src = src[:head]
	}
	copy(dst, src)
}

// prefetchStore prefetches the lines that a store of a column's bytes from from to to will write in the cache.
func prefetchStore(column []byte, from, to int) {
	if streams(column, to-from) {
		prefetch(column[from : from+1])
		from = to - 1
	}
	prefetch(column[from:to])
}

// A spool is room in L1 for output on its way to [store].
type spool [16 << 10]byte
