package host

import (
	"slices"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

// searchRows is how many rows a thread looks up in a [hashTable] at a time.
const searchRows = 2048

// A search is a thread's room for looking up a batch of rows.
type search struct {
	words               [searchRows]uint64
	places, found, rest [searchRows]uint32
	keys, rows, picks   [searchRows]uint32
}

// candidates looks words up. It lists the indexes, plus from, of those that the table
// has, each with the first key that has the word.
func (t *hashTable) candidates(s *search, words []uint64, from int) (keys, rows []uint32) {
	places := s.places[:len(words)]
	hash(places, words, tableSeed, uint64(len(t.buckets)))
	for _, i := range s.rest[:lookUp(t.buckets, places, words, s.found[:], s.rest[:])] {
		for place := places[i]; s.found[i] == overflowed; {
			place = t.next(place)
			s.found[i] = t.buckets[place].search(words[i])
		}
	}
	n := pick(s.keys[:], s.rows[:], s.found[:len(words)], firstKey, backend.MaxRows, uint32(from))
	return s.keys[:n], s.rows[:n]
}

// confirm keeps the candidates that match, and gives their number.
func (t *hashTable) confirm(w *worker, of *side, keys, rows []uint32) int {
	n := of.dropNulls(rows, keys, 0)
	if t.exact {
		return n
	}
	wrong := w.differing(t.build.keys, keys[:n], of.keys, rows[:n])
	for _, i := range slices.Backward(wrong) { // a later key may have the same word
		word := t.build.words[keys[i]]
		if key, found := t.find(t.place(word), word, of, int(rows[i])); found {
			keys[i] = key
		} else {
			n--
			keys[i], rows[i] = keys[n], rows[n]
		}
	}
	return n
}

// matches lists the rows that have a match in the batch that starts at row from, and their keys.
func (t *hashTable) matches(w *worker, of *side, from int) (keys, rows []uint32) {
	words := of.wordsOf(w.search.words[:min(searchRows, int(of.Rows)-from)], from)
	keys, rows = t.candidates(&w.search, words, from)
	n := t.confirm(w, of, keys, rows)
	return keys[:n], rows[:n]
}

// pairs counts the build rows of keys.
func (t *hashTable) pairs(keys []uint32) (n int64) {
	for i := 0; t.starts != nil && i < len(keys); i++ {
		n += int64(t.starts[keys[i]+1] - t.starts[keys[i]])
	}
	return n + int64(len(keys))
}

// Sample implements [backend.HashTable].
func (t *hashTable) Sample(job backend.Match, n int64) (int64, int64, error) {
	probe := viewSide(&job.Probe)
	var hits, pairs atomic.Int64
	t.engine.split(n, func(thread, from, to int) {
		for w := &t.engine.workers[thread]; from < to; from += searchRows {
			rows := w.search.picks[:min(searchRows, to-from)]
			for i := range rows {
				rows[i] = uint32(backend.SampleRow(int64(from+i), n, probe.Rows))
			}
			keys, found := t.candidates(&w.search, probe.wordsAt(w, rows), 0)
			for i, index := range found {
				found[i] = rows[index]
			}
			keys = keys[:t.confirm(w, &probe, keys, found)]
			hits.Add(int64(len(keys)))
			pairs.Add(t.pairs(keys))
		}
	})
	return hits.Load(), pairs.Load(), nil
}
