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

// move is ColumnMove of lanes.cuh.
type move struct {
	src, dst, beyond uint64
	stride           uint32
	form, width      uint16
}

func describeMoves(moves []backend.ColumnMove) []move {
	described := make([]move, len(moves))
	for i, l := range moves {
		described[i] = move{address(l.Src), address(l.Dst), address(l.Beyond), uint32(l.Stride), uint16(l.Form), uint16(l.Width)}
	}
	return described
}

// indexOfWords finds the move of a key column that is its own words, which a
// kernel has read already. It gives -1 if there is none.
func indexOfWords(moves []move, words backend.Words) int {
	return slices.IndexFunc(moves, func(l move) bool {
		return l.src == address(words.Values) && l.form == uint16(backend.Value) && l.stride == 8
	})
}

// Pack implements [backend.Backend].
func (b *Backend) Pack(bits, bytes memory.Buffer) error {
	words := (bytes.Len() + 7) / 8
	return b.launch(packBits, threadEach(words), address(bits), address(bytes), uint64(words))
}

// Select implements [backend.Backend].
func (b *Backend) Select(flags memory.Buffer, want byte, moves []backend.ColumnMove) (int64, error) {
	uploaded, at, err := b.upload(bytesOf(describeMoves(moves)...), zeros(1))
	if err != nil {
		return 0, err
	}
	defer b.pool.Release(uploaded)
	err = b.launch(selectRows, threadEach((flags.Len()+selectItems-1)/selectItems),
		address(flags), uint64(flags.Len()), uint64(want), at[0], uint64(len(moves)), at[1])
	if err != nil {
		return 0, err
	}
	return b.counter(at[1])
}
