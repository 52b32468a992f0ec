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
		for _, length := range in[from:to] {
			sum += int64(length)
		}
		sums[thread] = sum
	})
	out[0] = 0
	b.split(int64(len(in)), func(thread, from, to int) {
		var end int64
		for _, sum := range sums[:thread] {
			end += sum
		}
		for row := from; row < to; row++ {
			end += int64(in[row])
			out[row+1] = end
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

// MoveStrings implements [backend.Backend].
func (b *Backend) MoveStrings(m backend.StringMove) error {
	starts, offsets := memory.View[int64](m.Starts), memory.View[int64](m.Offsets)
	c := b.newTextCopy(m.Dst.Bytes(), m.Src.Bytes(), len(starts))
	rows, runs := int64(len(starts)), m.Runs
	if len(runs) == 0 {
		runs = []int64{0, rows}
	}
	steps := rows/int64(stageRows) + 1
	b.share(b.threadsFor(rows), int(steps), func(w *worker, step int) {
		var room [batchRows]extent
		for r, first := range runs[:len(runs)-1] {
			n := runs[r+1] - first
			for row, end := first+n*int64(step)/steps, first+n*int64(step+1)/steps; row < end; row += batchRows {
				strings, bounds := room[:min(batchRows, end-row)], offsets[row:]
				for i, start := range starts[row:][:len(strings)] {
					strings[i] = newExtent(start, bounds[i+1]-bounds[i])
				}
				c.write(&w.spool, strings, bounds[0], func(i int) int64 { return bounds[i+1] - bounds[i] })
			}
		}
	})
	return nil
}
