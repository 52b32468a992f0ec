package host

import (
	"unsafe"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

type machineWord interface {
	uint8 | uint16 | uint32 | uint64
}

// A move is a backend.ColumnMove as slices.
type move struct {
	form          backend.Form
	width, stride int
	src           []byte
	dst           [2][]byte // Dst and Beyond
}

func viewMove(m *backend.ColumnMove) move {
	return move{
		form: m.Form, width: m.Width, stride: m.Stride,
		src: m.Src.Bytes(), dst: [2][]byte{m.Dst.Bytes(), m.Beyond.Bytes()},
	}
}

func viewMoves(moves []backend.ColumnMove) []move {
	views := make([]move, len(moves))
	for i := range moves {
		views[i] = viewMove(&moves[i])
	}
	return views
}

func as[T machineWord](bytes []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), uintptr(len(bytes))/unsafe.Sizeof(T(0)))
}

// gather writes the value of each of rows to one destination, from row at on.
func (m *move) gather(which, at int, rows []uint32) {
	if len(rows) == 0 {
		return
	}
	dst := m.dst[which][at*m.stride:]
	switch {
	case m.form == backend.BitValue:
		for i, row := range rows {
			if dst[i] = 1; len(m.src) > 0 {
				dst[i] = bit(m.src, int(row))
			}
		}
	case m.form == backend.Length:
		lengths, offsets := as[uint32](dst), as[uint64](m.src)
		for i, row := range rows {
			lengths[i] = uint32(offsets[row+1] - offsets[row])
		}
	case m.form == backend.RowNumber:
		copy(as[uint32](dst), rows)
	case m.width == 8:
		gatherValues(as[uint64](dst), as[uint64](m.src), m.stride/8, rows)
	case m.width == 4:
		gatherValues(as[uint32](dst), as[uint32](m.src), m.stride/4, rows)
	case m.width == 2:
		gatherValues(as[uint16](dst), as[uint16](m.src), m.stride/2, rows)
	default:
		gatherValues(dst, m.src, m.stride, rows)
	}
}

//go:noinline
func gatherValues[T machineWord](out, in []T, step int, rows []uint32) {
	if step > 1 {
		for i, row := range rows {
			out[i*step] = in[int(row)*step]
		}
		return
	}
	out = out[:len(rows)]
	for i, row := range rows {
		out[i] = in[row]
	}
}

// Select implements [backend.Backend].
func (b *Backend) Select(flags memory.Buffer, want byte, moves []backend.ColumnMove) (int64, error) {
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
	if views := viewMoves(moves); len(views) > 0 {
		b.split(flags.Len(), func(thread, from, to int) {
			rows, at := &b.workers[thread].batch.probeRows, starts[thread]
			for ; from < to; from += batchRows {
				n := 0
				for row := from; row < min(from+batchRows, to); row++ {
					rows[n] = uint32(row)
					n += one(all[row] == want)
				}
				for i := range views {
					views[i].gather(0, at, rows[:n])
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
