package host

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

type machineWord interface {
	uint8 | uint16 | uint32 | uint64
}

// gather writes a lane's value for each of rows to dst, from row at on.
func gather(lane *backend.Lane, dst memory.Buffer, at int, rows []uint32) {
	switch lane.Form {
	case backend.BitValue:
		out, bits := dst.Bytes()[at:][:len(rows)], lane.Src.Bytes()
		for i, row := range rows {
			if out[i] = 1; len(bits) > 0 {
				out[i] = bit(bits, int(row))
			}
		}
	case backend.Length:
		out, offsets := memory.View[uint32](dst)[at:][:len(rows)], memory.View[int64](lane.Src)
		for i, row := range rows {
			out[i] = uint32(offsets[row+1] - offsets[row])
		}
	default:
		switch lane.Width {
		case 1:
			gatherValues[uint8](lane, dst, at, rows)
		case 2:
			gatherValues[uint16](lane, dst, at, rows)
		case 4:
			gatherValues[uint32](lane, dst, at, rows)
		default:
			gatherValues[uint64](lane, dst, at, rows)
		}
	}
}

func gatherValues[T machineWord](lane *backend.Lane, dst memory.Buffer, at int, rows []uint32) {
	in, out, step := memory.View[T](lane.Src), memory.View[T](dst), lane.Stride/lane.Width
	if step > 1 {
		for i, row := range rows {
			out[(at+i)*step] = in[int(row)*step]
		}
		return
	}
	out = out[at:][:len(rows)]
	for i, row := range rows {
		out[i] = in[row]
	}
}

// Select implements [backend.Backend].
func (b *Backend) Select(flags memory.Buffer, want byte, lanes []backend.Lane) (int64, error) {
	all := flags.Bytes()
	starts := make([]int, len(b.workers)+1)
	b.split(flags.Len(), func(thread, from, to int) {
		n := 0
		for _, flag := range all[from:to] {
			n += one(flag == want)
		}
		starts[thread+1] = n
	})
	for thread := range b.workers {
		starts[thread+1] += starts[thread]
	}
	if len(lanes) > 0 {
		b.split(flags.Len(), func(thread, from, to int) {
			rows, at := &b.workers[thread].batch.probeRows, starts[thread]
			for ; from < to; from += batchRows {
				n := 0
				for row := from; row < min(from+batchRows, to); row++ {
					rows[n] = uint32(row)
					n += one(all[row] == want)
				}
				for i := range lanes {
					gather(&lanes[i], lanes[i].Dst, at, rows[:n])
				}
				at += n
			}
		})
	}
	return int64(starts[len(b.workers)]), nil
}

// Pack implements [backend.Backend].
func (b *Backend) Pack(bits, bytes memory.Buffer) error {
	out, in := memory.View[uint64](bits), bytes.Bytes()
	b.split(bytes.Len(), func(_, from, to int) {
		for ; from < to; from += 64 {
			var word uint64
			for i, value := range in[from:min(from+64, to)] {
				word |= uint64(one(value != 0)) << i
			}
			out[from/64] = word
		}
	})
	return nil
}
