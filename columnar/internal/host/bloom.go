package host

import (
	"sync/atomic"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// bloomRows keys are hashed before their words of the filter are used. They are prefetched
// bloomBurst at a time, which is about as many misses as a core can have in flight.
const bloomRows, bloomBurst = 256, 16

// eachKeyBatch visits batches of keys, from row from on, with each one's word of the filter and its bits there.
func (b *Backend) eachKeyBatch(
	filter packed.Bloom, keys backend.Words, visit func(from int, places []uint32, masks []uint64),
) {
	all, first := memory.View[uint64](keys.Values), &filter.Bits.Bytes()[0]
	b.split(keys.Rows, func(thread, from, to int) {
		var table bitTable
		table.fill(filter)
		s := &b.workers[thread].search
		for ; from < to; from += bloomRows {
			words := readAhead(all[:to], from, bloomRows)
			places, masks := s.places[:len(words)], s.words[:len(words)]
			for at := 0; at < len(words); at += bloomBurst {
				end := min(at+bloomBurst, len(words))
				table.locate(places[at:end], masks[at:end], words[at:end], uint64(filter.Bits.Len()/8))
				prefetchRows(first, 8, places[at:end])
			}
			visit(from, places, masks)
		}
	})
}

// A bitTable has the bit that each group of 6 bits of a hash picks, or 0 if the filter does not
// use that group. Looking bits up takes fewer steps than shifting and rotating them.
type bitTable [packed.MaxHashes][64]uint64

func (t *bitTable) fill(filter packed.Bloom) {
	for group := range t {
		for i := range t[group] {
			t[group][i] = uint64(one(group < filter.Hashes)) << ((uint(i) + filter.Rotation) % 64)
		}
	}
}

// locate gives each word's place in a filter of that size, and its bits there.
func (t *bitTable) locate(places []uint32, masks, words []uint64, size uint64) {
	places, masks = places[:len(words)], masks[:len(words)]
	for i, word := range words {
		h := backend.Mix(word)
		places[i] = uint32(h >> 32 * size >> 32)
		masks[i] = t[0][h&63] | t[1][h>>6&63] | t[2][h>>12&63] | t[3][h>>18&63] | t[4][h>>24&63]
	}
}

// Insert implements [backend.Filterer].
func (b *Backend) Insert(filter packed.Bloom, keys backend.Words) error {
	words, shared := memory.View[uint64](filter.Bits), b.threadsFor(keys.Rows) > 1
	b.eachKeyBatch(filter, keys, func(from int, places []uint32, masks []uint64) {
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
	b.eachKeyBatch(filter, keys, func(from int, places []uint32, masks []uint64) {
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
