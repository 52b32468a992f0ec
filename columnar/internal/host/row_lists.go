package host

import (
	"cmp"
	"slices"
	"sync"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// rowLists is a counting sort by key of the build rows that repeat a [hashTable]'s key. It
// takes no time or memory until there is one.
type rowLists struct {
	scratch backend.Allocator
	rows    int64
	wanted  bool
	once    sync.Once
	err     error
	keys    []uint32 // by row: 1 more than the key that it repeats, or 0
	starts  []uint32 // by key: first its count, then its end, and at last its start
}

func allocateUint32s(from backend.Allocator, n int64) ([]uint32, error) {
	buffer, err := from.Allocate(4 * n)
	return memory.View[uint32](buffer), err
}

func (l *rowLists) reset() {
	clear(l.keys)
	clear(l.starts)
}

// note takes rows and the keys that they repeat. All of a key's rows must come from one thread.
func (l *rowLists) note(keys, rows []uint32) {
	if len(keys) == 0 || !l.wanted {
		return
	}
	l.once.Do(func() {
		var errs [2]error
		l.keys, errs[0] = allocateUint32s(l.scratch, l.rows)
		l.starts, errs[1] = allocateUint32s(l.scratch, l.rows+1)
		l.err = cmp.Or(errs[0], errs[1])
		l.reset()
	})
	if byRow, counts := l.keys, l.starts; l.err == nil {
		for i, key := range keys {
			byRow[rows[i]] = key + 1
			counts[key]++
		}
	}
}

// sort gives the rows by key and where each key's start, or nil if no key repeats. Each thread
// takes a range of keys with about an equal share of the rows.
func (l *rowLists) sort(b *Backend) (starts, sorted []uint32, err error) {
	if starts = l.starts; starts == nil || l.err != nil {
		return nil, nil, l.err
	}
	var total uint32
	for key, n := range starts {
		total += n
		starts[key] = total
	}
	if sorted, err = allocateUint32s(l.scratch, int64(total)); err != nil {
		return nil, nil, err
	}
	threads := b.threadsFor(int64(total))
	bounds := make([]int, threads+1)
	for thread := range threads {
		last, _ := slices.BinarySearch(starts, uint32(int(total)*(thread+1)/threads))
		bounds[thread+1] = last + 1
	}
	run(threads, func(thread int) {
		s, first, ends := &b.workers[thread].search, bounds[thread], starts[bounds[thread]:bounds[thread+1]]
		for from := 0; from < len(l.keys) && len(ends) > 0; from += searchRows {
			batch := readAhead(l.keys, from, searchRows)
			n := pick(s.keys[:], s.rows[:], batch, uint32(first+1), uint32(len(ends)), uint32(from))
			for i, key := range s.keys[:n] {
				ends[key]--
				sorted[ends[key]] = s.rows[i]
			}
		}
	})
	return starts, sorted, nil
}
