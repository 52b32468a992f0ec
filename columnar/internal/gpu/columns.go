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

// lane is Lane of lanes.cuh.
type lane struct {
	src, dst, beyond uint64
	stride           uint32
	form, width      uint16
}

func describeLanes(lanes []backend.Lane) []lane {
	described := make([]lane, len(lanes))
	for i, l := range lanes {
		described[i] = lane{address(l.Src), address(l.Dst), address(l.Beyond), uint32(l.Stride), uint16(l.Form), uint16(l.Width)}
	}
	return described
}

// indexOfWords finds the lane of a key column that is its own words, which a
// kernel has read already. It gives -1 if there is none.
func indexOfWords(lanes []lane, words backend.Words) int {
	return slices.IndexFunc(lanes, func(l lane) bool {
		return l.src == address(words.Values) && l.form == uint16(backend.Value) && l.stride == 8
	})
}

// Pack implements [backend.Backend].
func (b *Backend) Pack(bits, bytes memory.Buffer) error {
	words := (bytes.Len() + 7) / 8
	return b.launch(packBits, threadEach(words), address(bits), address(bytes), uint64(words))
}

// Select implements [backend.Backend].
func (b *Backend) Select(flags memory.Buffer, want byte, lanes []backend.Lane) (int64, error) {
	uploaded, at, err := b.upload(bytesOf(describeLanes(lanes)...), zeros(1))
	if err != nil {
		return 0, err
	}
	defer b.pool.Release(uploaded)
	err = b.launch(selectRows, threadEach((flags.Len()+selectItems-1)/selectItems),
		address(flags), uint64(flags.Len()), uint64(want), at[0], uint64(len(lanes)), at[1])
	if err != nil {
		return 0, err
	}
	return b.counter(at[1])
}
