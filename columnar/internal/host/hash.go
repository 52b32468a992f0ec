package host

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// hashOne scales the high half of a word's hash to a number below n, which is
// below 1<<32.
func hashOne(word, seed, n uint64) uint32 { return uint32(backend.Mix(word+seed) >> 32 * n >> 32) }

// hash is hashOne for each word.
func hash(out []uint32, words []uint64, seed, n uint64) {
	out = out[:len(words)]
	done := inVectors(len(words), 16)
	if done > 0 && wideVectors {
		hashWideVectors(out, words[:done], seed, n)
	} else if done > 0 {
		hashVectors(out, words[:done], seed, n)
	}
	for i := done; i < len(words); i++ {
		out[i] = hashOne(words[i], seed, n)
	}
}

// route gives the bucket of each row from row from on.
func route(buckets []uint32, in *backend.Routed, from int) {
	hash(buckets, memory.View[uint64](in.Values)[from:][:len(buckets)], in.Seed, uint64(in.Buckets))
	eachZero(in.Valid.Bytes(), from, from+len(buckets), func(row int) {
		buckets[row-from] = hashOne(uint64(row), in.Seed, uint64(in.Buckets))
	})
}
