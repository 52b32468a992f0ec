package verify

import (
	"math/bits"
	"slices"

	"github.com/shufflebench/shufflebench/internal/parallel"
)

// bucketRows is about how many records are grouped at a time. Their groups then stay in cache.
const bucketRows = 1 << 12

// A grouper is one thread's hash table of the keys in a bucket, with linear probing.
type grouper struct {
	slots  []uint32 // 0 is free, and any other is 1 more than a place in keys and groups
	keys   []fingerprint
	groups []keyGroup
}

// addMatches groups records that include every row of their keys.
func (g *grouper) addMatches(found *matches, records []record) {
	size := 2 << bits.Len(uint(len(records))) // at most half full
	slots, keys, groups := slices.Grow(g.slots[:0], size)[:size], g.keys[:0], g.groups[:0]
	clear(slots)
	for i := range records {
		r := &records[i]
		slot := int(r.key[1]) & (size - 1)
		for slots[slot] != 0 && keys[slots[slot]-1] != r.key {
			slot = (slot + 1) & (size - 1)
		}
		if slots[slot] == 0 {
			keys, groups = append(keys, r.key), append(groups, keyGroup{})
			slots[slot] = uint32(len(keys))
		}
		groups[slots[slot]-1].addRecord(r)
	}
	for i := range groups {
		found.addGroup(&groups[i])
	}
	g.slots, g.keys, g.groups = slots, keys, groups
}

func (k *keyGroup) addRecord(r *record) {
	k.Factors[r.side].add(sum{Rows: int64(r.rows), Hash: r.factor})
	k.Lone[r.side] += r.lone
	k.Text[r.side] += float64(r.text)
}

// groupRecords groups records that include every row of their keys.
func (a *aggregation) groupRecords(pieces [][]record) (found matches) {
	total := 0
	for _, piece := range pieces {
		total += len(piece)
	}
	buckets := a.sort(pieces, total/bucketRows+1, 1)
	parts := make([]matches, a.threads)
	parallel.Blocks(a.threads, int64(len(buckets)), 16, func(thread int, from, to int64) {
		var part matches
		for _, bucket := range buckets[from:to] {
			a.groupers[thread].addMatches(&part, bucket)
		}
		parts[thread].add(part)
		a.group.Progress()
	})
	for _, part := range parts {
		found.add(part)
	}
	return found
}

// sort deals records into bins by the upper half of one word of their keys. The
// bins lie in a.sorted.
func (a *aggregation) sort(pieces [][]record, bins, word int) [][]record {
	binOf := func(r *record) uint64 { return r.key[word] >> 32 * uint64(bins) >> 32 }
	cursors := make([][]int, len(pieces))
	parallel.Blocks(a.threads, int64(len(pieces)), 1, func(_ int, piece, _ int64) {
		counts := make([]int, bins)
		for i := range pieces[piece] {
			counts[binOf(&pieces[piece][i])]++
		}
		cursors[piece] = counts
	})
	starts := make([]int, bins+1)
	for bin := range bins {
		at := starts[bin]
		for _, cursor := range cursors {
			at, cursor[bin] = at+cursor[bin], at
		}
		starts[bin+1] = at
	}
	a.sorted = a.resize(a.sorted, starts[bins])
	parallel.Blocks(a.threads, int64(len(pieces)), 1, func(_ int, piece, _ int64) {
		for _, r := range pieces[piece] {
			cursor := &cursors[piece][binOf(&r)]
			a.sorted[*cursor] = r
			*cursor++
		}
	})
	result := make([][]record, bins)
	for bin := range result {
		result[bin] = a.sorted[starts[bin]:starts[bin+1]]
	}
	return result
}

// resize returns n records, in the old ones' memory if they fit. It leaves room
// for a later round that is slightly larger.
func (a *aggregation) resize(old []record, n int) []record {
	if n > cap(old) {
		parallel.Discard(&a.memory, old)
		return parallel.Make[record](&a.memory, int64(n+n/16))[:n]
	}
	return old[:n]
}
