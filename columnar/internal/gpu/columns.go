package gpu

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

var (
	packBits   = kernel{"columns", "pack_bits"}
	selectRows = kernel{"columns", "select_rows"}
)

const selectItems = 8

// A move is a [backend.ColumnMove] as the kernels read it. It mirrors Move in moves.cuh.
type move struct {
	src, dst, beyond uint64
	stride           uint32
	form, width      uint16
}

// isWords reports whether the move reads a plain array of 8-byte values.
func (m move) isWords() bool { return m.form == uint16(backend.Value) && m.stride == 8 }

// reads reports whether the move is that of a key column that is its own words, which a
// kernel has read already.
func (m move) reads(words backend.Words) bool { return m.src == address(words.Values) && m.isWords() }

func describeMove(m backend.ColumnMove) move {
	return move{
		src: address(m.Src), dst: address(m.Dst), beyond: address(m.Beyond),
		stride: uint32(m.Stride), form: uint16(m.Form), width: uint16(m.Width),
	}
}

func describeMoves(moves []backend.ColumnMove) []move {
	described := make([]move, len(moves))
	for i, m := range moves {
		described[i] = describeMove(m)
	}
	return described
}

// indexOfWords finds the move that reads words, or gives -1.
func indexOfWords(moves []move, words backend.Words) int {
	return slices.IndexFunc(moves, func(m move) bool { return m.reads(words) })
}

// Pack implements [backend.Backend].
func (b *Backend) Pack(bits, bytes memory.Buffer) error {
	return b.launch(packBits, threadEach((bytes.Len()+7)/8), address(bits), address(bytes), uint64(bytes.Len()))
}

// Select implements [backend.Backend].
func (b *Backend) Select(flags memory.Buffer, want byte, moves []backend.ColumnMove) (int64, error) {
	var movesAt, countAt uint64
	uploaded, err := b.upload(array(&movesAt, describeMoves(moves)), counters(&countAt, 1))
	if err != nil {
		return 0, err
	}
	defer b.pool.Release(uploaded)
	err = b.launch(selectRows, threadEach((flags.Len()+selectItems-1)/selectItems),
		address(flags), uint64(flags.Len()), uint64(want), movesAt, uint64(len(moves)), countAt)
	if err != nil {
		return 0, err
	}
	return b.counter(countAt)
}
