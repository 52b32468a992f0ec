package host

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// stageRows is how many rows a thread sorts by bucket at a time.
//
// Writing each row straight to its bucket keeps a cache line and a page open
// per bucket and lane, and waits for memory on most of them. Sorting a block's
// row numbers first lets every lane be read from L2 and written in runs.
const stageRows = 32 << 10

// A stage is one block of rows, sorted by bucket.
type stage struct {
	buckets []uint16 // by row of the block
	order   []uint32 // row numbers, by bucket
	ends    [backend.MaxBuckets]uint32
}

// route gives the bucket of each row from row from on.
func route(buckets []uint16, in *backend.Routed, from int) {
	words, valid := memory.View[uint64](in.Values)[from:][:len(buckets)], in.Valid.Bytes()
	n, seed := uint64(in.Buckets), in.Seed
	if len(valid) == 0 {
		for i, word := range words {
			buckets[i] = uint16(backend.Mix(word+seed) >> 32 * n >> 32)
		}
		return
	}
	for i, word := range words {
		keep := -uint64(bit(valid, from+i))
		buckets[i] = uint16(backend.Mix((word&keep|uint64(from+i)&^keep)+seed) >> 32 * n >> 32)
	}
}

// count adds the rows of each bucket, from row from to row to, to counts.
func (s *stage) count(counts *[backend.MaxBuckets]uint32, in *backend.Routed, from, to int) {
	s.buckets = sized(s.buckets, to-from)
	route(s.buckets, in, from)
	for _, bucket := range s.buckets {
		counts[bucket%backend.MaxBuckets]++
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
			h.ByThread[thread] = append([]uint32{}, counts[:in.Buckets]...)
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

// Scatter implements [backend.Backend].
func (b *Backend) Scatter(job backend.Scatter) error {
	b.split(job.Rows, func(thread, from, to int) {
		cursors := append([]uint32{}, job.Starts...)
		for _, earlier := range job.Histogram.ByThread[:thread] {
			for bucket, n := range earlier {
				cursors[bucket] += n
			}
		}
		s := &b.workers[thread].stage
		for ; from < to; from += stageRows {
			s.sort(&job.Routed, from, min(from+stageRows, to))
			s.write(&job, cursors)
		}
	})
	return nil
}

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

func (s *stage) write(job *backend.Scatter, cursors []uint32) {
	for i := range job.Lanes {
		lane, start := &job.Lanes[i], uint32(0)
		for bucket, end := range s.ends[:len(cursors)] {
			switch position := int(cursors[bucket]); {
			case end == start:
			case position < int(job.Kept):
				gather(lane, lane.Dst, position, s.order[start:end])
			default:
				gather(lane, lane.Beyond, position-int(job.Kept), s.order[start:end])
			}
			start = end
		}
	}
	var start uint32
	for bucket, end := range s.ends[:len(cursors)] {
		cursors[bucket] += end - start
		start = end
	}
}
