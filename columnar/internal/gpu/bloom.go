package gpu

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

var (
	bloomInsert = kernel{"bloom", "bloom_insert"}
	bloomTest   = kernel{"bloom", "bloom_test"}
	orWords     = kernel{"bloom", "or_words"}
)

// The shape of bloom.cu's kernels.
const bloomThreads, bloomItems = 256, 8

// launchBloom runs a kernel whose first arguments are a filter and keys.
func (b *Backend) launchBloom(k kernel, filter packed.Bloom, keys backend.Words, more ...uint64) error {
	args := []uint64{
		address(filter.Bits), uint64(filter.Bits.Len() / 8), uint64(filter.Hashes), uint64(filter.Rotation % 64),
		address(keys.Values), address(keys.Valid), uint64(keys.Rows),
	}
	all := grid{blocks: blocksFor(keys.Rows, bloomThreads*bloomItems), threads: bloomThreads}
	return b.launch(k, all, append(args, more...)...)
}

// Insert implements [backend.Filterer].
func (b *Backend) Insert(filter packed.Bloom, keys backend.Words) error {
	return b.launchBloom(bloomInsert, filter, keys)
}

// Test implements [backend.Filterer].
func (b *Backend) Test(filter packed.Bloom, keys backend.Words, flags memory.Buffer) error {
	return b.launchBloom(bloomTest, filter, keys, address(flags))
}

// Or implements [backend.Filterer].
func (b *Backend) Or(dst, src memory.Buffer) error {
	if dst.Len() == 0 || src.Len() == 0 {
		return nil
	}
	words := dst.Len() / 8
	return b.launch(orWords, threadEach(words), address(dst), uint64(words), address(src), uint64(src.Len()/dst.Len()))
}
