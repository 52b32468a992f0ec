package host

import (
	"math/bits"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// A side is one input of a join as slices.
type side struct {
	*backend.Side
	words          []uint64
	valid, matched []byte
	keys           []key
}

func viewSide(s *backend.Side) side {
	return side{s, memory.View[uint64](s.Values), s.Valid.Bytes(), s.Matched.Bytes(), viewKeys(s.Keys)}
}

func (s *side) skips(row int) bool { return len(s.valid) > 0 && bit(s.valid, row) == 0 }

// A table is a chained hash table of one partition's build rows. Node 0 ends a
// chain.
type table struct {
	heads []uint32
	nodes []node
	// weights is how many rows each node stands for, in a table of distinct keys.
	weights []uint32
}

type node struct {
	word      uint64
	row, next uint32
}

func (t *table) bucket(word uint64) uint32 {
	return uint32(backend.Mix(word)) & uint32(len(t.heads)-1)
}

func (t *table) reset(rows int) {
	t.heads = sized(t.heads, 1<<min(bits.Len(uint(rows))+1, 31))
	clear(t.heads)
	t.nodes = sized(t.nodes, rows+1)
}

// fill enters every row that can match.
func (t *table) fill(build *side, spans []backend.Span) {
	t.reset(rowsIn(spans))
	heads, nodes, n := t.heads, t.nodes, uint32(0)
	for _, span := range spans {
		for i, word := range build.words[span.Start:][:span.Rows] {
			row := span.Start + uint32(i)
			if build.skips(int(row)) {
				continue
			}
			head := &heads[t.bucket(word)]
			n++
			nodes[n] = node{word, row, *head}
			*head = n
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
			head := &t.heads[t.bucket(build.words[row])]
			n++
			t.nodes[n], t.weights[n] = node{build.words[row], row, *head}, 1
			*head = n
		}
	}
}

// find gives the first node with the key of a row of probe's, or 0.
func (t *table) find(build, probe *side, row int, exact bool) uint32 {
	word := probe.words[row]
	at := t.heads[t.bucket(word)]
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
