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
	src, dst := m.Src.Bytes(), m.Dst.Bytes()
	rows, runs := int64(len(starts)), m.Runs
	if len(runs) == 0 {
		runs = []int64{0, rows}
	}
	steps := rows/int64(stageRows) + 1
	b.share(b.threadsFor(rows), int(steps), func(_ *worker, step int) {
		for r, first := range runs[:len(runs)-1] {
			n := runs[r+1] - first
			for row, end := first+n*int64(step)/steps, first+n*int64(step+1)/steps; row < end; row++ {
				copy(dst[offsets[row]:offsets[row+1]], src[starts[row]:])
			}
		}
	})
	return nil
}

// GatherStrings implements [backend.Backend].
func (b *Backend) GatherStrings(job backend.StringGather, owner backend.Allocator) (memory.Buffer, error) {
	rows, offsets := memory.View[uint32](job.Rows), memory.View[int64](job.Offsets)
	from, src := memory.View[int64](job.SrcOffsets), job.Src.Bytes()
	offsets[0] = 0
	for i, row := range rows {
		offsets[i+1] = offsets[i] + from[row+1] - from[row]
	}
	text, err := owner.Allocate(offsets[len(rows)])
	if err != nil {
		return text, err
	}
	dst := text.Bytes()
	for i, row := range rows {
		copy(dst[offsets[i]:offsets[i+1]], src[from[row]:])
	}
	return text, nil
}
