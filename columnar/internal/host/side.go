package host

import (
	"unsafe"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// A side is one input of a join as slices.
type side struct {
	*backend.Side
	words          []uint64
	valid, matched []byte
	// bitmaps each have 0 for some of the rows that can match nothing.
	bitmaps [][]byte
	keys    []key
	moves   []move
}

func viewSide(s *backend.Side) side {
	view := side{
		Side: s, words: memory.View[uint64](s.Values), valid: s.Valid.Bytes(), matched: s.Matched.Bytes(),
		keys: viewKeys(s.Keys), moves: viewMoves(s.Moves),
	}
	if len(view.valid) > 0 {
		view.bitmaps = append(view.bitmaps, view.valid)
	}
	for i := range view.keys {
		if validity := view.keys[i].validity; view.words == nil && !s.Keys.NullsEqual && len(validity) > 0 {
			view.bitmaps = append(view.bitmaps, validity)
		}
	}
	return view
}

func (s *side) skips(row int) bool { return len(s.valid) > 0 && bit(s.valid, row) == 0 }

// wordsOf gives as many words as room has, from row from on. If the side has none, it makes them there.
func (s *side) wordsOf(room []uint64, from int) []uint64 {
	if s.words != nil {
		return s.words[from:][:len(room)]
	}
	makeWords(room, s.keys, s.Keys.Narrow, from)
	return room
}

// wordsAt gives the words of a batch of rows, in the thread's room for them.
func (s *side) wordsAt(w *worker, rows []uint32) []uint64 {
	words := w.search.words[:len(rows)]
	if s.words != nil {
		gatherValues(as[byte](words), as[byte](s.words), 8, rows)
		return words
	}
	for c := range s.keys {
		s.keys[c].prefetch(&w.spool, rows)
	}
	for i, row := range rows {
		words[i] = wordOf(s.keys, s.Keys.Narrow, int(row))
	}
	return words
}

// dropNulls removes the rows, counted from row from, that can match nothing, and their
// partners. It gives how many are left.
func (s *side) dropNulls(rows, partners []uint32, from int) int {
	for _, bitmap := range s.bitmaps {
		n := 0
		for i, row := range rows {
			rows[n], partners[n] = row, partners[i]
			n += int(bit(bitmap, from+int(row)))
		}
		rows = rows[:n]
	}
	return len(rows)
}

// warm reads rows ahead in order, which is several times faster than missing the
// cache on each that matches. It stops at as many columns as the cache can keep.
func (s *side) warm(from, rows int) {
	for i := range min(len(s.moves), 4) {
		if m := &s.moves[i]; unsafe.SliceData(m.src) != unsafe.SliceData(s.Values.Bytes()) {
			prefetch(m.block(from, rows))
		}
	}
}

// flag notes that rows have a match, if the join asks. The pieces of a hot partition may
// set one flag at once, which is harmless since none reads it.
func (s *side) flag(rows []uint32) {
	if len(s.matched) > 0 {
		for _, row := range rows {
			s.matched[row] = 1
		}
	}
}
