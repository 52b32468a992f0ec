package host

import (
	"sync/atomic"
	"unsafe"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

// A hashTable is the unpartitioned join's table of a whole build side. It has each
// distinct key once, and calls it by the row that entered it.
//
// The buckets are divided into equal shards, and a key whose bucket is full moves on
// within its shard. So each thread builds a shard with no lock or atomic operation. The price
// is that each hashes all the words to find its own, which is little beside a cache miss.
type hashTable struct {
	engine       *Backend
	build        side
	exact        bool
	buckets      []bucket
	shardBuckets uint32
	// If keys repeat, key k also has the rows others[starts[k]:starts[k+1]].
	starts, others []uint32
	// seen has a bit for each key that a probe row has matched, if the build side has flags.
	seen []uint32
}

const (
	// tableRowBytes leaves 2.3 keys in the average bucket, and 3% of the buckets overflowing.
	tableRowBytes = 28
	// Up to roomyBytes a table is sparser, since with few keys one that overflows slows many lookups.
	roomyBytes = 32 << 10
)

// Build implements [backend.Backend].
func (b *Backend) Build(job backend.Match, scratch backend.Allocator) (backend.HashTable, error) {
	t := &hashTable{engine: b, build: viewSide(&job.Build), exact: job.Exact}
	rows, shards := job.Build.Rows, b.threadsFor(job.Build.Rows)
	n := (max(rows*tableRowBytes, min(rows*2*lineBytes, roomyBytes))/lineBytes/int64(shards) + 1) * int64(shards)
	lines, err := scratch.Allocate(n * lineBytes)
	if err != nil {
		return nil, err
	}
	t.buckets = unsafe.Slice((*bucket)(unsafe.Pointer(&lines.Bytes()[0])), n)
	if len(t.build.matched) > 0 {
		if t.seen, err = allocateUint32s(scratch, rows/32+1); err != nil {
			return nil, err
		}
	}
	lists := &rowLists{scratch: scratch, rows: rows, wanted: !job.FlagsOnly || t.seen != nil}
	if !t.fill(shards, lists) { // only keys chosen against the hash can crowd one shard so
		lists.reset()
		t.fill(1, lists)
	}
	t.starts, t.others, err = lists.sort(b)
	return t, err
}

// place gives a word's bucket.
func (t *hashTable) place(word uint64) uint32 {
	return hashOne(word, tableSeed, uint64(len(t.buckets)))
}

// fill enters the keys, and notes in lists the rows that repeat one. It reports whether each shard had room.
func (t *hashTable) fill(shards int, lists *rowLists) bool {
	t.shardBuckets = uint32(len(t.buckets) / shards)
	var full atomic.Bool
	run(shards, func(thread int) {
		s, first := &t.engine.workers[thread].search, uint32(thread)*t.shardBuckets
		shard := t.buckets[first:][:t.shardBuckets]
		clear(shard)
		for from := 0; from < len(t.build.words) && !full.Load(); from += searchRows {
			words := t.build.words[from:min(from+searchRows, len(t.build.words))]
			hash(s.places[:], words, tableSeed, uint64(len(t.buckets)))
			n := pick(s.found[:], s.picks[:], s.places[:len(words)], first, t.shardBuckets, 0)
			n = t.build.dropNulls(s.picks[:n], s.found[:n], from)
			n = insertNew(shard, s.found[:n], words, s.picks[:n], uint32(from))
			repeats, fits := t.insertRest(s, from, n)
			if !fits {
				full.Store(true)
			}
			lists.note(s.found[:repeats], s.picks[:repeats])
		}
	})
	return !full.Load()
}

// insertRest takes the n rows that insertNew has left of a batch. It enters the new keys, and
// lists the other rows in picks, with their keys in found.
func (t *hashTable) insertRest(s *search, from, n int) (repeats int, fits bool) {
	for at, i := range s.picks[:n] {
		row := from + int(i)
		key, found := s.found[at]-firstKey, s.found[at] >= firstKey
		if !found || !t.exact {
			key, found = t.find(s.places[i], t.build.words[row], &t.build, row)
		}
		if found {
			s.found[repeats], s.picks[repeats] = key, uint32(row)
			repeats++
		} else if !t.insert(s.places[i], t.build.words[row], uint32(row)) {
			return 0, false
		}
	}
	return repeats, true
}

// next gives the bucket that takes another's overflow.
func (t *hashTable) next(place uint32) uint32 {
	if place++; place%t.shardBuckets == 0 {
		return place - t.shardBuckets
	}
	return place
}

// insert adds a new key, and reports whether its shard had room.
func (t *hashTable) insert(place uint32, word uint64, row uint32) bool {
	for range t.shardBuckets {
		b := &t.buckets[place]
		if b.used() < bucketKeys {
			b.add(word, row)
			return true
		}
		b.tail[bucketKeys], place = overflowed, t.next(place)
	}
	return false
}

// find gives the key of a side's row, whose word belongs at place.
func (t *hashTable) find(place uint32, word uint64, of *side, row int) (key uint32, found bool) {
	for range t.shardBuckets {
		b := &t.buckets[place]
		for slot, entry := range b.tail[:min(b.used(), bucketKeys)] {
			if b.words[slot] == word && (t.exact || equal(t.build.keys, int(entry-firstKey), of.keys, row)) {
				return entry - firstKey, true
			}
		}
		if b.used() != overflowed {
			break
		}
		place = t.next(place)
	}
	return 0, false
}
