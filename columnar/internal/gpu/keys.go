package gpu

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

var (
	keyWords = kernel{"keys", "key_words"}
	keyCast  = kernel{"keys", "key_cast"}
)

// key is Key of keys.cuh.
type key struct {
	validity, offsets, values uint64
	factors                   [4]uint64
	class, width              uint32
}

func describeKeys(keys ...backend.Key) []key {
	described := make([]key, len(keys))
	for i, k := range keys {
		described[i] = key{address(k.Validity), address(k.Offsets), address(k.Values), k.Factors, uint32(k.Class), uint32(k.Width)}
	}
	return described
}

// Words implements [backend.Backend].
func (b *Backend) Words(keys backend.Keys, out backend.Words) error {
	uploaded, at, err := b.upload(bytesOf(describeKeys(keys.Columns...)...))
	if err != nil {
		return err
	}
	defer b.pool.Release(uploaded)
	return b.launch(keyWords, threadEach(keys.Rows),
		at[0], uint64(len(keys.Columns)), flag(keys.Narrow), uint64(keys.Rows), address(out.Values), address(out.Valid))
}

// Cast implements [backend.Backend].
func (b *Backend) Cast(dst memory.Buffer, width int, float bool, src backend.Key) (bool, error) {
	uploaded, at, err := b.upload(bytesOf(describeKeys(src)...), zeros(1))
	if err != nil {
		return false, err
	}
	defer b.pool.Release(uploaded)
	rows := dst.Len() / int64(width)
	if err := b.launch(keyCast, threadEach(rows), at[0], uint64(rows), uint64(width), flag(float), address(dst), at[1]); err != nil {
		return false, err
	}
	lost, err := b.counter(at[1])
	return lost == 0, err
}
