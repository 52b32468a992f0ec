package host

import (
	"cmp"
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
	// By tag: the bit to set, and the bits of which a match needs one.
	marks, tests [tags]uint32
	// weights is how many rows each node stands for, in a table of distinct keys.
	weights []uint32
}

type node struct {
	word      uint64
	row, next uint32
}

const (
	tags        = 16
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
	for tag := range tags {
		t.marks[tag] = 1 << (31 - tag) &^ t.nodeMask
		t.tests[tag] = cmp.Or(t.marks[tag], t.nodeMask)
	}
}

// fill enters every row that can match.
func (t *table) fill(build *side, spans []backend.Span) {
	t.reset(rowsIn(spans))
	var places [batchRows]uint32
	n := uint32(1)
	for _, span := range spans {
		for from, to := int(span.Start), int(span.Start+span.Rows); from < to; from += batchRows {
			rows := min(batchRows, to-from)
			hash(places[:], build.words[from:][:rows], tableSeed, t.places())
			build.warm(from, rows)
			if len(build.valid) == 0 {
				t.insert(places[:], build.words[from:][:rows], uint32(from), n)
			}
			for i := 0; len(build.valid) > 0 && i < rows; i++ {
				if !build.skips(from + i) {
					t.insert(places[i:], build.words[from+i:][:1], uint32(from+i), n+uint32(i))
				}
			}
			n += uint32(rows)
		}
	}
}

// insert enters consecutive rows as consecutive nodes.
//
//go:noinline
func (t *table) insert(places []uint32, words []uint64, row, n uint32) {
	heads, nodes, mask, marks := t.heads, t.nodes[n:][:len(words)], t.nodeMask, &t.marks
	for i, place := range places[:len(words)] {
		head := heads[place/tags]
		next := head & mask
		nodes[i] = node{word: words[i], row: row + uint32(i), next: next}
		heads[place/tags] = head ^ next | marks[place%tags] | (n + uint32(i))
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
			t.insert([]uint32{hashOne(build.words[row], tableSeed, t.places())}, build.words[row:][:1], row, n)
		}
	}
}

// find gives the first node with the key of a row of probe's, or 0.
func (t *table) find(build, probe *side, row int, exact bool) uint32 {
	word := probe.words[row]
	at := t.heads[hashOne(word, tableSeed, t.places())/tags] & t.nodeMask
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
