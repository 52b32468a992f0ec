package gpu

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

var (
	keyWords = kernel{"keys", "key_words"}
	keyCast  = kernel{"keys", "key_cast"}
)

// key mirrors Key in keys.cuh.
type key struct {
	validity, offsets, values uint64
	factors                   [4]uint64
	class, width              uint32
}

func describeKeys(keys ...backend.Key) []key {
	described := make([]key, len(keys))
	for i, k := range keys {
		described[i] = key{
			validity: address(k.Validity), offsets: address(k.Offsets), values: address(k.Values),
			factors: k.Factors, class: uint32(k.Class), width: uint32(k.Width),
		}
	}
	return described
}

// Words implements [backend.Backend].
func (b *Backend) Words(keys backend.Keys, out backend.Words) error {
	var keysAt uint64
	uploaded, err := b.upload(array(&keysAt, describeKeys(keys.Columns...)))
	if err != nil {
		return err
	}
	defer b.pool.Release(uploaded)
	return b.launch(keyWords, threadEach(keys.Rows),
		keysAt, uint64(len(keys.Columns)), flag(keys.Narrow), uint64(keys.Rows),
		address(out.Values), address(out.Valid))
}

// Cast implements [backend.Backend].
func (b *Backend) Cast(dst memory.Buffer, width int, float bool, src backend.Key) (bool, error) {
	var keyAt, lostAt uint64
	uploaded, err := b.upload(array(&keyAt, describeKeys(src)), counters(&lostAt, 1))
	if err != nil {
		return false, err
	}
	defer b.pool.Release(uploaded)
	rows := dst.Len() / int64(width)
	err = b.launch(keyCast, threadEach(rows), keyAt, uint64(rows), uint64(width), flag(float), address(dst), lostAt)
	if err != nil {
		return false, err
	}
	lost, err := b.counter(lostAt)
	return lost == 0, err
}
