package gpu

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

var (
	countRows   = kernel{"partition", "count_rows"}
	scatterRows = kernel{"partition", "scatter_rows"}
)

// The shapes of partition.cu's kernels.
var (
	countThreads, countItems     = 512, 8
	scatterThreads, scatterItems = knob("SCATTER_THREADS", 512), knob("SCATTER_ITEMS", 8)
)

// Partitions implements [backend.Backend]. More buckets shorten the runs that a
// scatter writes; fewer make partitions whose columns the join cannot keep in
// L2. Past the usual number, they are added only as partitions grow very large.
func (b *Backend) Partitions(rows int64, ranks int) int {
	usualBuckets, smallRows, largeRows := knob("BUCKETS", 512), int64(knob("SMALL", 32<<10)), int64(knob("LARGE", 768<<10))
	usual := backend.Partitions(rows/smallRows, ranks, usualBuckets)
	return max(usual, backend.Partitions(rows/largeRows, ranks, backend.MaxBuckets))
}

// Count implements [backend.Backend].
func (b *Backend) Count(inputs ...backend.Routed) ([]backend.Histogram, error) {
	buckets := 0
	for _, in := range inputs {
		buckets += in.Buckets
	}
	uploaded, at, err := b.upload(make([]byte, 4*buckets))
	if err != nil {
		return nil, err
	}
	defer b.pool.Release(uploaded)
	totals := at[0]
	for _, in := range inputs {
		blocks := min(blocksFor(in.Rows, countThreads*countItems), knob("COUNT_BLOCKS", 4)*b.device.Info().Multiprocessors)
		err := b.launch(countRows, grid{blocks, countThreads, 4 * in.Buckets},
			address(in.Values), address(in.Valid), uint64(in.Rows), in.Seed, uint64(in.Buckets), totals)
		if err != nil {
			return nil, err
		}
		totals += 4 * uint64(in.Buckets)
	}
	pinned, err := b.download(at[0], 4*buckets)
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
	lanes := describeLanes(job.Lanes)
	// A key column that is its own words is read only once.
	words := slices.IndexFunc(lanes, func(l lane) bool {
		return l.src == address(job.Values) && l.form == uint16(backend.Value) && l.stride == 8
	})
	if words >= 0 {
		lanes[0], lanes[words] = lanes[words], lanes[0]
	}
	uploaded, at, err := b.upload(bytesOf(job.Starts...), bytesOf(lanes...))
	if err != nil {
		return err
	}
	defer b.pool.Release(uploaded)
	return b.launch(scatterRows, scatterGrid(job.Rows, job.Buckets),
		address(job.Values), address(job.Valid), uint64(job.Rows), job.Seed, uint64(job.Buckets), at[0], uint64(job.Kept),
		at[1], uint64(len(lanes)), flag(words >= 0), address(job.Positions))
}

func scatterGrid(rows int64, buckets int) grid {
	tile := scatterThreads * scatterItems
	return grid{blocksFor(rows, tile), scatterThreads, tile*(8+2) + buckets*(4+4)}
}
