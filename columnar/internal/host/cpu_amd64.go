package host

import "golang.org/x/sys/cpu"

// vectors is whether the routines below, all but the prefetches and fence, may be called.
var vectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// wideVectors is whether hashWideVectors may be called too. VBMI2 marks the processors that
// keep their clock rate under AVX-512.
var wideVectors = cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VBMI2

// prefetch starts bytes on their way into the cache.
//
//go:noescape
func prefetch(bytes []byte)

// hashVectors is hash for a positive multiple of 8 words.
//
//go:noescape
func hashVectors(out []uint32, words []uint64, seed, n uint64)

// hashWideVectors is hash for a positive multiple of 16 words. AVX-512 multiplies 64-bit
// numbers, so it takes a third of the instructions.
//
//go:noescape
func hashWideVectors(out []uint32, words []uint64, seed, n uint64)

// splitVectors is the loop of table.split, for a positive multiple of 8 places.
//
//go:noescape
func splitVectors(places []uint32, entries *uint32, nodeMask, first uint32)

// linkVectors is table.link for at least one node.
//
//go:noescape
func linkVectors(heads *uint32, nodes []node, slots, entries *uint32, words *uint64, nodeMask, row uint32)

// siftVectors is the loop of table.sift, for a positive multiple of 8 heads.
//
//go:noescape
func siftVectors(heads []uint32, entries *uint32, nodeMask uint32)

// collectRows adds at least one row of two columns to the lines of their buckets.
// It swaps the lines that fill for spare ones, and gives their number.
//
//go:noescape
func collectRows(lines *linePair, next *uint32, swaps *lineSwaps, buckets []uint32, first, second *uint64) int

// writeLines writes out the full lines, which are then spare. Meanwhile it
// prefetches as many lines some way past ahead.
//
//go:noescape
func writeLines(lines *linePair, cursors *lineCursor, swaps *lineSwaps, count int, ahead *uint64)

// fence orders non-temporal stores before all later ones.
func fence()

// prefetchRows starts the first byte of each of an array's rows on its way into the cache.
//
//go:noescape
func prefetchRows(first *byte, width int, rows []uint32)

// lookUpVectors is lookUp for at least one word. With each it prefetches a bucket of ahead.
//
//go:noescape
func lookUpVectors(buckets *bucket, places, ahead []uint32, words *uint64, found, rest *uint32) int

// insertVectors is insertNew for at least one word. With each it prefetches a bucket of ahead.
//
//go:noescape
func insertVectors(buckets *bucket, places, ahead []uint32, words *uint64, picks *uint32, from uint32) int

// pickVectors is pick for a positive multiple of 8 values.
//
//go:noescape
func pickVectors(picked, indexes *uint32, values []uint32, low, span, from uint32, lanes *[256][8]uint8) int

// gatherVectors copies a positive multiple of 4 rows of 1, 2, 4, 8 or 16 bytes. With each it
// prefetches a row of ahead, and what lies near bytes further on.
//
//go:noescape
func gatherVectors(dst, src *byte, rows, ahead []uint32, near, width int)

// locateVectors is locate for a positive multiple of 4 rows. It prefetches as gatherVectors does.
//
//go:noescape
func locateVectors(dst *extent, src *int64, rows, ahead []uint32, near int) int64

// consecutiveVectors is consecutive for more than 8 rows.
//
//go:noescape
func consecutiveVectors(rows []uint32) bool

// streamLines copies n bytes, which are whole cache lines of dst and at least one, with
// non-temporal stores.
//
//go:noescape
func streamLines(dst, src *byte, n int)

// copyTextVectors is copyText for at least one string. It moves 16 bytes at a time if they
// are short, and otherwise 64. With each of the first ahead it prefetches a later string.
//
//go:noescape
func copyTextVectors(dst, src []byte, strings []extent, at int64, ahead, near int, short bool) int

// hashTextVectors is key.hashes for at least one string of a text of at least 8 bytes. It
// gives how many it did: it stops at one that ends in the last 8 bytes.
//
//go:noescape
func hashTextVectors(words []uint64, offsets *int64, text []byte) int
