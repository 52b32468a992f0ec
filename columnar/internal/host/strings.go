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
func (b *Backend) MoveStrings(m backend.Move) error {
	srcOffsets, dstOffsets := memory.View[int64](m.SrcOffsets), memory.View[int64](m.DstOffsets)
	sources, targets := memory.View[uint32](m.From), memory.View[uint32](m.To)
	src, dst, beyond := m.Src.Bytes(), m.Dst.Bytes(), m.Beyond.Bytes()
	b.split(m.Rows, func(_, from, to int) {
		for i := from; i < to; i++ {
			source, target := i, i
			if len(sources) > 0 {
				source = int(sources[i])
			}
			if len(targets) > 0 {
				target = int(targets[i])
			}
			text := src[srcOffsets[source]:srcOffsets[source+1]]
			if at := int(dstOffsets[target]); at < len(dst) {
				copy(dst[at:], text)
			} else {
				copy(beyond[at-len(dst):], text)
			}
		}
	})
	return nil
}
