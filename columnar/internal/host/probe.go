package host

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

const (
	// morselRows is how many probe rows a thread takes at a time.
	morselRows = 8 * searchRows
	// sharedPairs is the most pairs that a thread writes for one batch.
	sharedPairs = 64 << 10
)

// A probing is one call of Probe or Align.
type probing struct {
	*hashTable
	build, probe side
	capacity     int64
	total        atomic.Int64

	mutex    sync.Mutex
	deferred []product
}

// A product is some of the pairs of the batch of probe rows that starts at row from: so many,
// after skipping some. They go to the output from row at on.
type product struct {
	from            int
	skip, pairs, at int64
}

// Probe implements [backend.HashTable].
func (t *hashTable) Probe(job backend.Match) (int64, error) {
	p, b := t.newProbing(&job), t.engine
	p.eachBatch(func(w *worker, from int, keys, rows []uint32) {
		if !job.FlagsOnly {
			p.write(w, from, keys, rows)
		}
	})
	if len(p.deferred) > 0 && p.total.Load() <= p.capacity {
		b.share(min(len(b.workers), len(p.deferred)), len(p.deferred), func(w *worker, i int) {
			keys, rows := t.matches(w, &p.probe, p.deferred[i].from) // which is cheap beside so many pairs
			p.expand(w, keys, rows, p.deferred[i])
		})
	}
	return p.total.Load(), nil
}

func (t *hashTable) newProbing(job *backend.Match) *probing {
	return &probing{hashTable: t, build: viewSide(&job.Build), probe: viewSide(&job.Probe), capacity: job.Capacity}
}

// eachBatch looks all probe rows up and sets both sides' flags. It calls visit with the rows
// that match, and their keys, of each batch that starts at row from.
func (p *probing) eachBatch(visit func(w *worker, from int, keys, rows []uint32)) {
	clear(p.seen)
	b, rows := p.engine, int(p.probe.Rows)
	b.share(b.threadsFor(p.probe.Rows), (rows+morselRows-1)/morselRows, func(w *worker, morsel int) {
		for from := morsel * morselRows; from < min((morsel+1)*morselRows, rows); from += searchRows {
			keys, rows := p.matches(w, &p.probe, from)
			p.flag(keys, rows)
			visit(w, from, keys, rows)
		}
	})
	if p.seen != nil {
		b.split(p.build.Rows, func(_, from, to int) { p.flagBuildRows(from, to) })
	}
}

// flag notes matches. On the build side that is a bit for the key, however many rows it
// has. It is read first, so that threads do not pass a hot key's cache line to and fro.
func (p *probing) flag(keys, rows []uint32) {
	p.probe.flag(rows)
	if p.seen == nil {
		return
	}
	for _, key := range keys {
		if word, mask := &p.seen[key/32], uint32(1)<<(key%32); atomic.LoadUint32(word)&mask == 0 {
			atomic.OrUint32(word, mask)
		}
	}
}

// flagBuildRows flags the rows of the keys that were seen, among those from from to to.
func (p *probing) flagBuildRows(from, to int) {
	for at := from; at < to; at += 32 {
		for seen := p.seen[at/32]; seen != 0; seen &= seen - 1 {
			key := at + bits.TrailingZeros32(seen)
			if p.build.matched[key] = 1; p.starts != nil {
				p.build.flag(p.others[p.starts[key]:p.starts[key+1]])
			}
		}
	}
}

// write counts a batch's pairs, and outputs them if they fit. Very many are left for all
// threads to share, since a few probe rows may make most of the output.
func (p *probing) write(w *worker, from int, keys, rows []uint32) {
	pairs := p.pairs(keys)
	at := p.total.Add(pairs) - pairs
	switch {
	case pairs == 0 || at+pairs > p.capacity:
	case pairs == int64(len(keys)):
		output(p.build.moves, &w.spool, int(at), keys)
		output(p.probe.moves, &w.spool, int(at), rows)
	case pairs <= sharedPairs:
		p.expand(w, keys, rows, product{pairs: pairs, at: at})
	default:
		p.mutex.Lock()
		defer p.mutex.Unlock()
		for skip := int64(0); skip < pairs; skip += sharedPairs {
			share := product{from: from, skip: skip, pairs: min(sharedPairs, pairs-skip), at: at + skip}
			p.deferred = append(p.deferred, share)
		}
	}
}

// expand pairs each of rows with every build row of its key, and outputs a product's share.
func (p *probing) expand(w *worker, keys, rows []uint32, work product) {
	buildRows, probeRows, n := &w.batch.buildRows, &w.batch.probeRows, 0
	room := int(min(work.pairs, int64(len(buildRows))))
	for i, key := range keys {
		others := p.others[p.starts[key]:p.starts[key+1]]
		if work.skip > int64(len(others)) {
			work.skip -= int64(len(others)) + 1
			continue
		}
		// The key's own row comes after the others.
		for next := int(work.skip); next <= len(others); {
			for ; next < len(others) && n < room; next, n = next+1, n+1 {
				buildRows[n], probeRows[n] = others[next], rows[i]
			}
			if n < room {
				buildRows[n], probeRows[n] = key, rows[i]
				next, n = next+1, n+1
			}
			if n < room {
				break
			}
			output(p.build.moves, &w.spool, int(work.at), buildRows[:n])
			output(p.probe.moves, &w.spool, int(work.at), probeRows[:n])
			if work.at, work.pairs = work.at+int64(n), work.pairs-int64(n); work.pairs == 0 {
				return
			}
			n, room = 0, int(min(work.pairs, int64(room)))
		}
		work.skip = 0
	}
}
