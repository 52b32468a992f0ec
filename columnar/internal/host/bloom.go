package host

import (
	"math/bits"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// bloomRows keys are hashed before their words of the filter are used. They are prefetched
// bloomBurst at a time, which is about as many misses as a core can have in flight.
const bloomRows, bloomBurst = 256, 16

// eachMasks visits batches of keys, from row from on, with each one's word of the filter and its bits there.
func (b *Backend) eachMasks(filter packed.Bloom, keys backend.Words, visit func(from int, places []uint32, masks []uint64)) {
	all, first := memory.View[uint64](keys.Values), &filter.Bits.Bytes()[0]
	b.split(keys.Rows, func(thread, from, to int) {
		s := &b.workers[thread].search
		for ; from < to; from += bloomRows {
			words := readAhead(all[:to], from, bloomRows)
			places, masks := s.places[:len(words)], s.words[:len(words)]
			for at := 0; at < len(words); at += bloomBurst {
				end := min(at+bloomBurst, len(words))
				locateBits(places[at:end], masks[at:end], words[at:end], &filter)
				prefetchRows(first, 8, places[at:end])
			}
			visit(from, places, masks)
		}
	})
}

// locateBits gives the word of the filter and the bits in it, for each of words.
func locateBits(places []uint32, masks, words []uint64, filter *packed.Bloom) {
	// The groups of 6 bits that the filter does not use become copies of the first.
	const groups = 1 | 1<<6 | 1<<12 | 1<<18 | 1<<24
	used := uint64(1)<<(6*filter.Hashes) - 1
	size, copies, rotation := uint64(filter.Bits.Len()/8), groups&^used, int(filter.Rotation)
	places, masks = places[:len(words)], masks[:len(words)]
	for i, word := range words {
		h := backend.Mix(word)
		places[i] = uint32(h >> 32 * size >> 32)
		h = h&used | h&63*copies
		mask := uint64(1)<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63) | 1<<(h>>24&63)
		masks[i] = bits.RotateLeft64(mask, rotation)
	}
}

// Insert implements [backend.Filterer].
func (b *Backend) Insert(filter packed.Bloom, keys backend.Words) error {
	words, shared := memory.View[uint64](filter.Bits), b.threadsFor(keys.Rows) > 1
	b.eachMasks(filter, keys, func(from int, places []uint32, masks []uint64) {
		eachZero(keys.Valid.Bytes(), from, from+len(masks), func(row int) { masks[row-from] = 0 })
		if !shared {
			for i, place := range places {
				words[place] |= masks[i]
			}
			return
		}
		for i, place := range places {
			// Reading first lets a hot key's word stay in every core's cache.
			if masks[i]&^atomic.LoadUint64(&words[place]) != 0 {
				atomic.OrUint64(&words[place], masks[i])
			}
		}
	})
	return nil
}

// Test implements [backend.Filterer].
func (b *Backend) Test(filter packed.Bloom, keys backend.Words, flags memory.Buffer) error {
	words := memory.View[uint64](filter.Bits)
	b.eachMasks(filter, keys, func(from int, places []uint32, masks []uint64) {
		out := flags.Bytes()[from:][:len(places)]
		for i, place := range places {
			out[i] = byte(one(masks[i]&^words[place] == 0))
		}
		eachZero(keys.Valid.Bytes(), from, from+len(out), func(row int) { out[row-from] = 0 })
	})
	return nil
}

// Or implements [backend.Filterer].
func (b *Backend) Or(dst, src memory.Buffer) error {
	out, in := memory.View[uint64](dst), memory.View[uint64](src)
	b.split(int64(len(out)), func(_, from, to int) {
		for ; from < to; from += batchRows {
			some := out[from:min(from+batchRows, to)]
			for at := from; at < len(in); at += len(out) {
				for i, word := range in[at:][:len(some)] {
					some[i] |= word
				}
			}
		}
	})
	return nil
}
