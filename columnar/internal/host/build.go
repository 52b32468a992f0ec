package host

import (
	"sync/atomic"
	"unsafe"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// A hashTable is the unpartitioned join's table of a whole build side. It has each
// distinct key once, and calls it by its first row.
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
	// If keys repeat, key k has the rows rows[starts[k]:starts[k+1]].
	starts, rows []uint32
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
	repeats, fits := t.fill(shards)
	if !fits { // only keys chosen against the hash can crowd one shard so
		repeats, _ = t.fill(1)
	}
	if len(t.build.matched) > 0 {
		if t.seen, err = allocateUint32s(scratch, rows/32+1); err != nil {
			return nil, err
		}
	}
	if repeats && (!job.FlagsOnly || t.seen != nil) {
		err = t.listRows(scratch)
	}
	return t, err
}

func allocateUint32s(from backend.Allocator, n int64) ([]uint32, error) {
	buffer, err := from.Allocate(4 * n)
	return memory.View[uint32](buffer), err
}

// place gives a word's bucket.
func (t *hashTable) place(word uint64) uint32 {
	return hashOne(word, tableSeed, uint64(len(t.buckets)))
}

// eachBatch has a thread for each shard go through the build rows. Of a batch that starts at
// row from, it passes on the rows that are the shard's and can match: their indexes, and their
// places in the shard.
func (t *hashTable) eachBatch(work func(w *worker, shard []bucket, from int, picks, places []uint32)) {
	run(len(t.buckets)/int(t.shardBuckets), func(shard int) {
		w, first := &t.engine.workers[shard], uint32(shard)*t.shardBuckets
		for s, from := &w.search, 0; from < len(t.build.words); from += searchRows {
			words := t.build.words[from:min(from+searchRows, len(t.build.words))]
			hash(s.places[:], words, tableSeed, uint64(len(t.buckets)))
			n := pick(s.found[:], s.picks[:], s.places[:len(words)], first, t.shardBuckets, 0)
			n = t.build.dropNulls(s.picks[:n], s.found[:n], from)
			work(w, t.buckets[first:][:t.shardBuckets], from, s.picks[:n], s.found[:n])
		}
	})
}

// fill enters the keys. It reports whether any repeats, and whether each shard had room.
func (t *hashTable) fill(shards int) (repeats, fits bool) {
	t.shardBuckets = uint32(len(t.buckets) / shards)
	run(shards, func(shard int) { clear(t.buckets[shard*int(t.shardBuckets):][:t.shardBuckets]) })
	var repeated, full atomic.Bool
	t.eachBatch(func(w *worker, shard []bucket, from int, picks, places []uint32) {
		words, homes, known := t.build.words[from:], &w.search.places, false
		for _, i := range picks[:insertNew(shard, places, words, picks, uint32(from))] {
			if full.Load() {
				return
			} else if _, found := t.find(homes[i], words[i], &t.build, from+int(i)); found {
				known = true
			} else if !t.insert(homes[i], words[i], uint32(from)+i) {
				full.Store(true)
			}
		}
		if known && !repeated.Load() {
			repeated.Store(true)
		}
	})
	return repeated.Load(), !full.Load()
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

// listRows is a counting sort of the build rows by key.
func (t *hashTable) listRows(scratch backend.Allocator) (err error) {
	if t.starts, err = allocateUint32s(scratch, t.build.Rows+1); err != nil {
		return err
	}
	if t.rows, err = allocateUint32s(scratch, t.build.Rows); err != nil {
		return err
	}
	starts, rows := t.starts, t.rows
	clear(starts)
	t.eachKey(func(keys, _ []uint32) {
		for _, key := range keys {
			starts[key]++
		}
	})
	var end uint32
	for key, n := range starts {
		end += n
		starts[key] = end
	}
	t.eachKey(func(keys, theirRows []uint32) {
		for i, key := range keys {
			starts[key]--
			rows[starts[key]] = theirRows[i]
		}
	})
	return nil
}

// eachKey passes on batches of build rows with their keys. One thread gets all the rows of a key.
func (t *hashTable) eachKey(work func(keys, rows []uint32)) {
	t.eachBatch(func(w *worker, _ []bucket, from int, picks, _ []uint32) {
		for i := range picks {
			picks[i] += uint32(from)
		}
		work(t.matchesAmong(w, &t.build, picks))
	})
}
