package host

import "golang.org/x/sys/cpu"

// vectors is whether the routines below, all but prefetch, may be called.
var vectors = cpu.X86.HasAVX2

// prefetch starts bytes on their way into the cache.
//
//go:noescape
func prefetch(bytes []byte)

// hashVectors is hash for a positive multiple of 8 words.
//
//go:noescape
func hashVectors(out []uint32, words []uint64, seed, n uint64)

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

// fence orders writeLines's stores before all later ones.
func fence()
