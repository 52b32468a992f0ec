package host

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

// stageRows is how many rows a thread sorts by bucket at a time, for the columns
// that a combiner cannot take.
//
// Writing each row straight to its bucket keeps a cache line and a page open
// per bucket and column, and waits for memory on most of them. Sorting a block's
// row numbers first lets every column be read from L2 and written in runs.
const stageRows = 32 << 10

// A stage is one block of rows, sorted by bucket.
type stage struct {
	buckets []uint32 // by row of the block
	order   []uint32 // row numbers, by bucket
	ends    [backend.MaxBuckets]uint32
	runs    []stagedRun
}

// A stagedRun is one bucket's rows of a block, and where they go.
type stagedRun struct {
	rows     []uint32
	beyond   int // 1 for ColumnMove.Beyond
	position int
}

// count adds the rows of each bucket, from row from to row to, to counts.
func (s *stage) count(counts *[backend.MaxBuckets]uint32, in *backend.Routed, from, to int) {
	s.buckets = sized(s.buckets, to-from)
	route(s.buckets, in, from)
	// Taking %m changes no bucket, and lets the compiler drop the bounds checks.
	const m = backend.MaxBuckets
	b := s.buckets
	for ; len(b) > 4; b = b[4:] {
		counts[b[0]%m]++
		counts[b[1]%m]++
		counts[b[2]%m]++
		counts[b[3]%m]++
	}
	for _, bucket := range b {
		counts[bucket%m]++
	}
}

// Count implements [backend.Backend].
func (b *Backend) Count(inputs ...backend.Routed) ([]backend.Histogram, error) {
	histograms := make([]backend.Histogram, len(inputs))
	for i := range inputs {
		in := &inputs[i]
		h := backend.Histogram{Rows: make([]uint32, in.Buckets), ByThread: make([][]uint32, b.threadsFor(in.Rows))}
		b.split(in.Rows, func(thread, from, to int) {
			var counts [backend.MaxBuckets]uint32
			for ; from < to; from += batchRows {
				b.workers[thread].stage.count(&counts, in, from, min(from+batchRows, to))
			}
			h.ByThread[thread] = slices.Clone(counts[:in.Buckets])
		})
		for _, counts := range h.ByThread {
			for bucket, n := range counts {
				h.Rows[bucket] += n
			}
		}
		histograms[i] = h
	}
	return histograms, nil
}

// Scatter implements [backend.Backend]. A column goes through a combiner if it
// can, and otherwise through a stage. Both keep the order of a bucket's rows, so
// the columns stay aligned with each other.
func (b *Backend) Scatter(job backend.Scatter) error {
	pairs, others := pairUp(job.Moves)
	staged := viewMoves(others)
	b.split(job.Rows, func(thread, from, to int) {
		// Count split the rows in the same way. So within each bucket this thread
		// starts where the earlier ones end, and no two need to coordinate.
		cursors := slices.Clone(job.Starts)
		for _, earlier := range job.Histogram.ByThread[:thread] {
			for bucket, n := range earlier {
				cursors[bucket] += n
			}
		}
		w := &b.workers[thread]
		for _, pair := range pairs {
			w.combiner.scatter(&job, pair, cursors, from, to)
		}
		for ; len(staged) > 0 && from < to; from += stageRows {
			w.stage.sort(&job.Routed, from, min(from+stageRows, to))
			w.stage.write(&job, staged, cursors, from)
		}
	})
	return nil
}

// sort is a stable counting sort of the row numbers between from and to. Each of
// ends is first its bucket's count, then its start, and at last its end.
func (s *stage) sort(in *backend.Routed, from, to int) {
	clear(s.ends[:in.Buckets])
	s.count(&s.ends, in, from, to)
	var start uint32
	for bucket, n := range s.ends[:in.Buckets] {
		s.ends[bucket] = start
		start += n
	}
	s.order = sized(s.order, to-from)
	order, ends := s.order, &s.ends
	for i, bucket := range s.buckets {
		end := &ends[bucket%backend.MaxBuckets]
		order[*end] = uint32(from + i)
		*end++
	}
}

// runsAhead is how many runs before its turn a run's destination is prefetched.
// Stores that miss the cache complete one after another; prefetches overlap.
const runsAhead = 3

// write copies the sorted block, which starts at row from, to its buckets, one
// column after another, and advances cursors. No bucket straddles job.Kept.
func (s *stage) write(job *backend.Scatter, moves []move, cursors []uint32, from int) {
	s.runs = s.runs[:0]
	var start uint32
	for bucket, end := range s.ends[:len(cursors)] {
		if end > start {
			r := stagedRun{rows: s.order[start:end], position: int(cursors[bucket])}
			if r.position >= int(job.Kept) {
				r.beyond, r.position = 1, r.position-int(job.Kept)
			}
			s.runs = append(s.runs, r)
		}
		cursors[bucket] += end - start
		start = end
	}
	for i := range moves {
		move := &moves[i]
		// The next column's block, or else the next block's words, is prefetched
		// meanwhile, an equal share with each run.
		next := job.Values.Bytes()[8*(from+len(s.order)):]
		next = next[:min(len(next), 8*len(s.order))]
		if i+1 < len(moves) {
			next = moves[i+1].block(from, len(s.order))
		}
		share := len(next)/len(s.runs) + 1
		for r, run := range s.runs {
			if r+runsAhead < len(s.runs) {
				ahead := &s.runs[r+runsAhead]
				prefetch(move.dst[ahead.beyond][ahead.position*move.width:][:len(ahead.rows)*move.width])
			}
			n := min(share, len(next))
			prefetch(next[:n])
			next = next[n:]
			move.gather(move.dst[run.beyond][run.position*move.width:], run.rows)
		}
	}
}
