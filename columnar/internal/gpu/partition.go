package gpu

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

var (
	countRows   = kernel{"count", "count_rows"}
	countSample = kernel{"count", "count_sample"}
)

// The shapes of count.cu's and scatter.cuh's kernels.
const countThreads, countItems, scatterThreads, scatterItems = 512, 8, 1024, 8

// Partitions implements [backend.Backend]. More buckets shorten the runs that a
// scatter writes; fewer make partitions whose columns the join cannot keep in
// L2. Past the usual number, they are added only as partitions grow very large.
func (b *Backend) Partitions(rows int64, ranks int) int {
	const usualBuckets, smallRows, largeRows = 256, 32 << 10, 1000 << 10
	usual := backend.Partitions(rows/smallRows, ranks, usualBuckets)
	return max(usual, backend.Partitions(rows/largeRows, ranks, backend.MaxBuckets))
}

// Count implements [backend.Backend].
func (b *Backend) Count(inputs ...backend.Routed) ([]backend.Histogram, error) {
	return b.count(inputs, func(rows int64) int64 { return rows })
}

// count counts as many rows of each input as sample says.
func (b *Backend) count(inputs []backend.Routed, sample func(rows int64) int64) ([]backend.Histogram, error) {
	buckets := 0
	for _, in := range inputs {
		buckets += in.Buckets
	}
	var countsAt uint64
	uploaded, err := b.upload(array(&countsAt, make([]uint32, buckets)))
	if err != nil {
		return nil, err
	}
	defer b.pool.Release(uploaded)
	totals := countsAt
	for _, in := range inputs {
		n, k := sample(in.Rows), countRows
		if n < in.Rows {
			k = countSample
		}
		blocks := min(blocksFor(n, countThreads*countItems), 4*b.device.Info().Multiprocessors)
		err := b.launch(k, grid{blocks: blocks, threads: countThreads, sharedBytes: 4 * in.Buckets},
			address(in.Values), address(in.Valid), uint64(in.Rows), uint64(n), in.Seed, uint64(in.Buckets), totals)
		if err != nil {
			return nil, err
		}
		totals += 4 * uint64(in.Buckets)
	}
	pinned, err := b.download(countsAt, 4*buckets)
	if err != nil {
		return nil, err
	}
	counts := slices.Clone(memory.View[uint32](pinned))
	histograms := make([]backend.Histogram, len(inputs))
	for i, in := range inputs {
		histograms[i].Rows, counts = counts[:in.Buckets], counts[in.Buckets:]
	}
	return histograms, nil
}

// Scatter implements [backend.Backend].
func (b *Backend) Scatter(job backend.Scatter) error {
	cursors, err := b.scatter(job, nil)
	b.pool.Release(cursors)
	return err
}

// scatter is Scatter, except that it may be given where each bucket's room ends, and one more
// tile after the last. It gives a buffer for the caller to release, which will start with where
// each bucket's rows end. If that is past its room, some are missing.
func (b *Backend) scatter(job backend.Scatter, roomEnds []uint32) (cursors memory.Buffer, err error) {
	// The kernel reads the words to route the rows. If a move carries them too, it
	// goes first and is not read again.
	moves := describeMoves(job.Moves)
	words := indexOfWords(moves, job.Words)
	if words >= 0 {
		moves[0], moves[words] = moves[words], moves[0]
	}

	var cursorsAt, endsAt, movesAt uint64
	cursors, err = b.upload(array(&cursorsAt, job.Starts), array(&endsAt, roomEnds), array(&movesAt, moves))
	if err != nil {
		return cursors, err
	}

	module, shape := "scatter", scatterGrid(job.Routed, scatterThreads)
	if shape.sharedBytes+scatterStaticBytes > b.sharedBytes {
		module, shape = "scatter_small", scatterGrid(job.Routed, scatterThreads/2)
	}
	return cursors, b.launch(kernel{module: module, name: "scatter_rows"}, shape,
		address(job.Values), address(job.Valid), uint64(job.Rows), job.Seed, uint64(job.Buckets),
		cursorsAt, endsAt*flag(roomEnds != nil), uint64(job.Kept),
		movesAt, uint64(len(moves)), flag(words >= 0))
}

// scatterStaticBytes bounds the shared memory that the kernel declares itself.
const scatterStaticBytes = 256

func scatterGrid(in backend.Routed, threads int) grid {
	const (
		rowBytes    = 8 + 2 // a staged value and its bucket
		bucketBytes = 4 + 4 // a start and a shift
	)
	tile := threads * scatterItems
	return grid{blocks: blocksFor(in.Rows, tile), threads: threads, sharedBytes: tile*rowBytes + in.Buckets*bucketBytes}
}
