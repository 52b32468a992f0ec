package host

import (
	"math/bits"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

// A table is a chained hash table of one partition's build rows. Node 0 ends a
// chain.
//
// The bits of a head that its first node leaves free are tags. Each key sets one
// of them, so most keys that are not in a chain are turned away by its head.
type table struct {
	heads    []uint32
	nodes    []node
	nodeMask uint32
	// weights is how many rows each node stands for, in a table of distinct keys.
	weights []uint32
}

type node struct {
	word uint64
	row  uint32
	next uint32 // the head as it was before this node, tags and all
}

const (
	tagBits     = 4
	tags        = 1 << tagBits
	headsPerRow = 2
	// tableSeed makes a key's place independent of its rank and partition.
	tableSeed = 0x7c15f39cc0605ced
)

// places is the range of the hash, which picks a head and then a tag.
func (t *table) places() uint64 { return uint64(len(t.heads)) * tags }

func (t *table) reset(rows int) {
	t.heads = sized(t.heads, min(headsPerRow*rows+1, 1<<32/tags-1))
	clear(t.heads)
	t.nodes = sized(t.nodes, rows+1)
	t.nodeMask = 1<<bits.Len(uint(rows)) - 1
}

// split hashes words to the slots of their heads, and to the entries that they would make
// there as consecutive nodes from first on: a tag and a node.
func (t *table) split(slots, entries []uint32, words []uint64, first uint32) {
	hash(slots, words, tableSeed, t.places())
	done := inVectors(len(words), 8)
	if done > 0 {
		splitVectors(slots[:done], &entries[0], t.nodeMask, first)
	}
	for i := done; i < len(words); i++ {
		slots[i], entries[i] = slots[i]/tags, 1<<31>>(slots[i]%tags)&^t.nodeMask|(first+uint32(i))&t.nodeMask
	}
}

// link enters consecutive rows as consecutive nodes from first on.
func (t *table) link(slots, entries []uint32, words []uint64, row, first uint32) {
	heads, nodes, mask := t.heads, t.nodes[first:][:len(words)], t.nodeMask
	if vectors && len(words) > 0 {
		linkVectors(&heads[0], nodes, &slots[0], &entries[0], &words[0], mask, row)
		return
	}
	for i, slot := range slots[:len(words)] {
		head := heads[slot]
		nodes[i] = node{word: words[i], row: row + uint32(i), next: head}
		heads[slot] = head&^mask | entries[i]
	}
}

// sift gives the first node of each slot's chain, or 0 where the head lacks the entry's tag.
func (t *table) sift(firsts, slots, entries []uint32) {
	gatherValues(as[byte](firsts), as[byte](t.heads), 4, slots)
	done, mask := inVectors(len(slots), 8), t.nodeMask
	if done > 0 {
		siftVectors(firsts[:done], &entries[0], mask)
	}
	for i := done; i < len(slots); i++ {
		firsts[i] &= mask & -uint32(one(entries[i]&^firsts[i]&^mask == 0))
	}
}

// fill enters every row that can match.
func (t *table) fill(b *batch, build *side, spans []backend.Span) {
	t.reset(rowsIn(spans))
	n := uint32(1)
	for _, span := range spans {
		for from, to := int(span.Start), int(span.Start+span.Rows); from < to; from += batchRows {
			words := build.words[from:min(from+batchRows, to)]
			t.split(b.slots[:], b.entries[:], words, n)
			build.warm(from, len(words))
			done := 0
			linkUpTo := func(row int) {
				t.link(b.slots[done:], b.entries[done:], words[done:row-from], uint32(from+done), n+uint32(done))
				done = row - from + 1
			}
			eachZero(build.valid, from, from+len(words), linkUpTo)
			if done < len(words) {
				linkUpTo(from + len(words))
			}
			n += uint32(len(words))
		}
	}
}

// fillDistinct enters each key once, with its number of rows, so that a probe
// takes constant time however many duplicates it matches.
func (t *table) fillDistinct(build *side, spans []backend.Span, exact bool) {
	t.reset(rowsIn(spans))
	t.weights = sized(t.weights, len(t.nodes))
	t.weights[0] = 0
	n := uint32(0)
	for _, span := range spans {
		for row := span.Start; row < span.Start+span.Rows; row++ {
			if build.skips(int(row)) {
				continue
			}
			if found := t.find(build, build, int(row), exact); found != 0 {
				t.weights[found]++
				continue
			}
			n++
			t.weights[n] = 1
			slot := hashOne(build.words[row], tableSeed, t.places()) / tags
			t.nodes[n], t.heads[slot] = node{word: build.words[row], row: row, next: t.heads[slot]}, n
		}
	}
}

// find gives the node with the key of a row of probe's, or 0, in a table of distinct keys, which has no tags.
func (t *table) find(build, probe *side, row int, exact bool) uint32 {
	word := probe.words[row]
	at := t.heads[hashOne(word, tableSeed, t.places())/tags]
	for ; at != 0; at = t.nodes[at].next {
		if t.nodes[at].word == word && (exact || equal(build.keys, int(t.nodes[at].row), probe.keys, row)) {
			break
		}
	}
	return at
}

func rowsIn(spans []backend.Span) int {
	rows := 0
	for _, span := range spans {
		rows += int(span.Rows)
	}
	return rows
}
