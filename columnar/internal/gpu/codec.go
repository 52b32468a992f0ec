package gpu

import (
	"errors"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

var (
	measureBlocks = kernel{"codec", "measure_blocks"}
	countCells    = kernel{"codec", "count_cells"}
	packBlocks    = kernel{"codec", "pack_blocks"}
	unpackBlocks  = kernel{"codec", "unpack_blocks"}
	sumWords      = kernel{"codec", "sum_words"}
)

// The shapes of codec.cu's kernels.
const codecThreads, chunkWords = 128, 2048

// warpEach is a grid of codec.cu with a warp for each of n things.
func warpEach(n int) grid {
	return grid{blocks: blocksFor(int64(n), codecThreads/32), threads: codecThreads}
}

// frame mirrors Frame in codec.cu.
type frame struct {
	bytes uint64
	room  int64
}

// summed mirrors Summed in codec.cu.
type summed struct{ words, count, first uint64 }

// codec has the descriptions of a call of [packed.Codec].
type codec struct {
	backend.Plan
	values  []uint64 // each run's address
	frames  []frame
	buffers []summed
}

func (c *codec) describeRuns(runs []packed.Run) {
	c.Reset(runs)
	c.values = c.values[:0]
	for _, run := range runs {
		c.values = append(c.values, address(run.Values))
	}
}

func (c *codec) describeFrames(frames []memory.Buffer) {
	c.frames = c.frames[:0]
	for i, f := range frames {
		c.frames = append(c.frames, frame{bytes: address(f), room: c.Layouts[i].Room(f)})
	}
}

// Compress implements [packed.Codec].
func (b *Backend) Compress(runs []packed.Run, stamp uint64, owner backend.Allocator) ([]memory.Buffer, error) {
	c := &b.codec
	if c.describeRuns(runs); c.Blocks == 0 {
		return make([]memory.Buffer, len(runs)), nil
	}
	var layoutsAt, valuesAt, framesAt uint64
	uploaded, err := b.upload(array(&layoutsAt, c.Layouts), array(&valuesAt, c.values))
	if err != nil {
		return nil, err
	}
	defer b.pool.Release(uploaded)

	// Each run has a count of cells, and each block a base, a width and the sum of the earlier widths.
	n, blocks := uint64(len(runs)), uint64(c.Blocks)
	scratch, err := b.pool.Allocate(int64(8*n + 8*blocks + 8*(blocks+1) + 4*blocks))
	if err != nil {
		return nil, err
	}
	defer b.pool.Release(scratch)
	cellsAt := address(scratch)
	basesAt := cellsAt + 8*n
	sumsAt := basesAt + 8*blocks
	widthsAt := sumsAt + 8*(blocks+1)
	err = errors.Join(
		b.launch(measureBlocks, warpEach(c.Blocks), layoutsAt, valuesAt, n, blocks, basesAt, widthsAt),
		b.scan(sumsAt, widthsAt, int64(blocks)),
		b.launch(countCells, threadEach(int64(n)), layoutsAt, n, sumsAt, cellsAt),
	)
	if err != nil {
		return nil, err
	}
	pinned, err := b.download(cellsAt, 8*len(runs))
	if err != nil {
		return nil, err
	}
	cells := memory.View[int64](pinned)
	frames, err := c.Allocate(runs, func(run int) int64 { return cells[run] }, owner)
	if err != nil || !slices.ContainsFunc(frames, func(f memory.Buffer) bool { return f.Len() > 0 }) {
		return frames, err
	}

	c.describeFrames(frames)
	described, err := b.upload(array(&framesAt, c.frames))
	if err != nil {
		return nil, err
	}
	defer b.pool.Release(described)
	return frames, b.launch(packBlocks, warpEach(c.Blocks),
		layoutsAt, valuesAt, n, blocks, basesAt, sumsAt, framesAt, stamp)
}

// Decompress implements [packed.Codec].
func (b *Backend) Decompress(runs []packed.Run, frames []memory.Buffer) (bool, error) {
	c := &b.codec
	c.describeRuns(runs)
	if ok := c.Admits(runs, frames); !ok || c.Blocks == 0 {
		return ok, b.Sync()
	}
	c.describeFrames(frames)
	var layoutsAt, valuesAt, framesAt, damagedAt uint64
	uploaded, err := b.upload(
		array(&layoutsAt, c.Layouts), array(&valuesAt, c.values), array(&framesAt, c.frames), counters(&damagedAt, 1))
	if err != nil {
		return false, err
	}
	defer b.pool.Release(uploaded)
	err = b.launch(unpackBlocks, warpEach(c.Blocks),
		layoutsAt, valuesAt, uint64(len(runs)), uint64(c.Blocks), framesAt, damagedAt)
	if err != nil {
		return false, err
	}
	damaged, err := b.counter(damagedAt)
	return err == nil && damaged == 0, err
}

// Checksums implements [packed.Codec].
func (b *Backend) Checksums(buffers []memory.Buffer) ([]uint64, error) {
	c, sums, chunks := &b.codec, make([]uint64, len(buffers)), 0
	c.buffers = c.buffers[:0]
	for _, buffer := range buffers {
		words := buffer.Len() / 8
		c.buffers = append(c.buffers, summed{words: address(buffer), count: uint64(words), first: uint64(chunks)})
		chunks += blocksFor(words, chunkWords)
	}
	if chunks == 0 {
		return sums, b.Sync()
	}
	var buffersAt, sumsAt uint64
	uploaded, err := b.upload(array(&buffersAt, c.buffers), array(&sumsAt, sums))
	if err != nil {
		return nil, err
	}
	defer b.pool.Release(uploaded)
	err = b.launch(sumWords, warpEach(chunks), buffersAt, uint64(len(buffers)), uint64(chunks), sumsAt)
	if err != nil {
		return nil, err
	}
	pinned, err := b.download(sumsAt, 8*len(sums))
	if err != nil {
		return nil, err
	}
	copy(sums, memory.View[uint64](pinned))
	return sums, nil
}
