package host

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// Scan implements [backend.Backend].
func (b *Backend) Scan(offsets, lengths memory.Buffer, at ...int64) ([]int64, error) {
	out, in := memory.View[int64](offsets), memory.View[uint32](lengths)
	sums := make([]int64, len(b.workers))
	b.split(int64(len(in)), func(thread, from, to int) {
		var sum int64
		for ; from < to; from += batchRows {
			for _, length := range readAhead(in[:to], from, batchRows) {
				sum += int64(length)
			}
		}
		sums[thread] = sum
	})
	out[0] = 0
	b.split(int64(len(in)), func(thread, from, to int) {
		var end int64
		for _, sum := range sums[:thread] {
			end += sum
		}
		for ends := as[int64](b.workers[thread].spool[:]); from < to; from += batchRows {
			some := readAhead(in[:to], from, batchRows)
			for i, length := range some {
				end += int64(length)
				ends[i] = end
			}
			store(offsets.Bytes(), 8*(from+1), as[byte](ends[:len(some)]))
		}
	})
	asked := make([]int64, len(at))
	for i, row := range at {
		asked[i] = out[row]
	}
	return asked, nil
}

// Rebase implements [backend.Backend].
func (b *Backend) Rebase(offsets memory.Buffer, base int64) error {
	all := memory.View[int64](offsets)
	b.split(int64(len(all)), func(_, from, to int) {
		for row := from; row < to; row++ {
			all[row] -= base
		}
	})
	return nil
}

// MoveStrings implements [backend.Backend]. Each step moves an equal part of every run, so
// it reads about one stretch of the source, which L2 can hold.
func (b *Backend) MoveStrings(m backend.StringMove) error {
	starts, offsets := memory.View[int64](m.Starts), memory.View[int64](m.Offsets)
	src, dst := m.Src.Bytes(), m.Dst.Bytes()
	c := b.newTextCopy(dst, src, len(starts))
	rows, runs := int64(len(starts)), m.Runs
	if len(runs) == 0 {
		runs = []int64{0, rows}
	}
	steps := int(rows/stageRows + 1)
	b.share(b.threadsFor(rows), steps, func(w *worker, step int) {
		if stretch := len(src) / steps; stretch <= 2*cachedBytes {
			prefetch(src[step*stretch:][:stretch])
		}
		part := func(run int) (from, to int64) {
			first := runs[min(run, len(runs)-1)]
			n := runs[min(run+1, len(runs)-1)] - first
			return first + n*int64(step)/int64(steps), first + n*int64(step+1)/int64(steps)
		}
		for run := range len(runs) - 1 {
			// A part is too short for the hardware to prefetch. Its offsets must arrive
			// before its destination can be.
			if from, to := part(run + 2); to-from < batchRows {
				prefetch(as[byte](starts[from:to]))
				prefetch(as[byte](offsets[from : to+1]))
			}
			if from, to := part(run + 1); offsets[to]-offsets[from] < nearBytes {
				prefetchStore(dst, int(offsets[from]), int(offsets[to]))
			}
			for row, end := part(run); row < end; row += searchRows {
				strings, bounds := as[extent](w.search.words[:min(searchRows, end-row)]), offsets[row:]
				for i, start := range starts[row:][:len(strings)] {
					strings[i] = newExtent(start, bounds[i+1]-bounds[i])
				}
				c.write(&w.spool, strings, bounds[0], func(i int) int64 { return bounds[i+1] - bounds[i] })
			}
		}
	})
	return nil
}
