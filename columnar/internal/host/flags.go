package host

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// Select implements [backend.Backend].
func (b *Backend) Select(flags memory.Buffer, want byte, moves []backend.ColumnMove) (int64, error) {
	all := flags.Bytes()
	starts := make([]int, len(b.workers)+1)
	b.split(flags.Len(), func(thread, from, to int) { starts[thread+1] = bytes.Count(all[from:to], []byte{want}) })
	for thread := range b.workers {
		starts[thread+1] += starts[thread]
	}
	if views := viewMoves(moves); len(views) > 0 {
		b.split(flags.Len(), func(thread, from, to int) {
			w, at := &b.workers[thread], starts[thread]
			for rows := w.batch.probeRows[:0]; from < to; from += 64 {
				some := all[from:min(from+64, to)]
				word := packFlags(some)
				if want == 0 {
					word ^= 1<<len(some) - 1
				}
				for ; word != 0; word &= word - 1 {
					rows = append(rows, uint32(from+bits.TrailingZeros64(word)))
				}
				if len(rows)+64 > cap(rows) || from+64 >= to {
					output(views, &w.spool, at, rows)
					at, rows = at+len(rows), rows[:0]
				}
			}
		})
	}
	return int64(starts[len(b.workers)]), nil
}

// Pack implements [backend.Backend].
func (b *Backend) Pack(bitmap, flags memory.Buffer) error {
	out, in := memory.View[uint64](bitmap), flags.Bytes()
	b.split(flags.Len(), func(_, from, to int) {
		for ; from < to; from += 64 {
			out[from/64] = packFlags(in[from:min(from+64, to)])
		}
	})
	return nil
}

// packFlags makes bits of at most 64 bytes that are 0 or 1.
func packFlags(flags []byte) (word uint64) {
	at := 0
	for ; at+8 <= len(flags); at += 8 {
		// The product has the low bit of byte i at bit 56+i.
		word |= binary.LittleEndian.Uint64(flags[at:]) * 0x0102040810204080 >> 56 << (at & 63)
	}
	for ; at < len(flags); at++ {
		word |= uint64(flags[at]) << at
	}
	return word
}
