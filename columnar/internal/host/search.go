package host

import (
	"math"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

// searchRows is how many rows a thread looks up in a [hashTable] at a time.
const searchRows = 2048

// A search is a thread's room for looking up a batch of rows.
type search struct {
	words               [searchRows]uint64
	places, found, rest [searchRows]uint32
	keys, rows          [searchRows]uint32
}

// candidates looks words up. It lists the indexes, plus from, of those that the table
// has, each with the first key that has the word.
func (t *hashTable) candidates(s *search, words []uint64, from int) (keys, rows []uint32) {
	places := s.places[:len(words)]
	hash(places, words, tableSeed, uint64(len(t.buckets)))
	for _, i := range s.rest[:lookUp(t.buckets, places, words, s.found[:], s.rest[:])] {
		for place := places[i]; s.found[i] == 0 && t.buckets[place].keys > bucketKeys; {
			place = t.next(place)
			s.found[i] = t.buckets[place].first(words[i])
		}
	}
	n := pick(s.keys[:], s.rows[:], s.found[:len(words)], 1, math.MaxUint32, uint32(from))
	return s.keys[:n], s.rows[:n]
}

// confirm keeps the candidates that match, and gives their number.
func (t *hashTable) confirm(of *side, keys, rows []uint32) int {
	n := of.dropNulls(rows, keys, 0)
	if t.exact {
		return n
	}
	kept := 0
	for i, row := range rows[:n] {
		found := keys[i] + 1
		if !equal(t.build.keys, int(keys[i]), of.keys, int(row)) { // another key may have the same word
			word := t.build.words[keys[i]]
			found = t.find(hashOne(word, tableSeed, uint64(len(t.buckets))), word, of, int(row))
		}
		keys[kept], rows[kept] = found-1, row
		kept += one(found != 0)
	}
	return kept
}

// matches lists the rows that have a match, from row from to row to, and their keys.
func (t *hashTable) matches(s *search, of *side, from, to int) (keys, rows []uint32) {
	keys, rows = t.candidates(s, of.wordsOf(s.words[:to-from], from), from)
	n := t.confirm(of, keys, rows)
	return keys[:n], rows[:n]
}

// pairs counts the build rows of keys.
func (t *hashTable) pairs(keys []uint32) (n int64) {
	if t.starts == nil {
		return int64(len(keys))
	}
	for _, key := range keys {
		n += int64(t.starts[key+1] - t.starts[key])
	}
	return n
}

// Sample implements [backend.HashTable].
func (t *hashTable) Sample(job backend.Match, n int64) (int64, error) {
	probe := viewSide(&job.Probe)
	var pairs atomic.Int64
	t.engine.split(n, func(thread, from, to int) {
		s := &t.engine.workers[thread].search
		var sampled [searchRows]uint32
		for ; from < to; from += searchRows {
			words := s.words[:min(searchRows, to-from)]
			for i := range words {
				sampled[i] = uint32(backend.SampleRow(int64(from+i), n, probe.Rows))
			}
			for i := range words {
				words[i] = probe.wordsOf(words[i:i+1], int(sampled[i]))[0]
			}
			keys, rows := t.candidates(s, words, 0)
			for i, index := range rows {
				rows[i] = sampled[index]
			}
			pairs.Add(t.pairs(keys[:t.confirm(&probe, keys, rows)]))
		}
	})
	return pairs.Load(), nil
}
