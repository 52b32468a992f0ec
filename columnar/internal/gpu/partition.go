package gpu

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

var countRows = kernel{"count", "count_rows"}

// The shapes of count.cu's and scatter.cuh's kernels.
const countThreads, countItems, scatterItems = 512, 8, 8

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
		blocks := min(blocksFor(in.Rows, countThreads*countItems), 4*b.device.Info().Multiprocessors)
		err := b.launch(countRows, grid{blocks: blocks, threads: countThreads, sharedBytes: 4 * in.Buckets},
			address(in.Values), address(in.Valid), uint64(in.Rows), in.Seed, uint64(in.Buckets), totals)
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
	// The kernel reads the words to route the rows. If a move carries them too, it
	// goes first and is not read again.
	moves := describeMoves(job.Moves)
	unread := moves
	words := indexOfWords(moves, job.Words)
	if words >= 0 {
		moves[0], moves[words] = moves[words], moves[0]
		unread = moves[1:]
	}
	var prefetch uint64
	if len(unread) > 0 && unread[0].isWords() {
		prefetch = unread[0].src
	}

	var cursorsAt, movesAt uint64
	uploaded, err := b.upload(array(&cursorsAt, job.Starts), array(&movesAt, moves))
	if err != nil {
		return err
	}
	defer b.pool.Release(uploaded)

	module, shape := "scatter", scatterGrid(job.Routed, 1024)
	if shape.sharedBytes+scatterStaticBytes > b.sharedBytes {
		module, shape = "scatter_small", scatterGrid(job.Routed, 512)
	}
	return b.launch(kernel{module: module, name: "scatter_rows"}, shape,
		address(job.Values), address(job.Valid), uint64(job.Rows), job.Seed, uint64(job.Buckets),
		cursorsAt, uint64(job.Kept),
		movesAt, uint64(len(moves)), flag(words >= 0), prefetch)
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
