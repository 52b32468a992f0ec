package gpu

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

var indexTiles = kernel{"index", "index_tiles"}

var (
	indexThreads = knob("INDEX_THREADS", 512)
	joinThreads  = knob("JOIN_THREADS", 256)
	// groupRows is the rows a side that a group should have: so far below a
	// chunk that chance alone hardly ever fills one.
	groupRows = int64(knob("GROUP_ROWS", 1750))
	// batchEntries is enough work that the gaps between launches do not show.
	batchEntries = int64(knob("BATCH", 50<<20))
)

const heavyBytes = 24 // of a Heavy in join_kernels.cuh

// joinJob is Job of join.cuh.
type joinJob struct {
	words, matched             [2]uint64
	capacity                   uint64
	lanes                      [2]uint32
	keys, groups, flagsOnly, _ uint32
}

// Match implements [backend.Backend].
func (b *Backend) Match(job backend.Match) (int64, error) {
	build, probe, t := &job.Build, &job.Probe, &b.tiling
	t.cut(&job, batchEntries)
	if len(t.batches) == 0 {
		return 0, nil
	}
	groups := int(min(max(build.Rows, probe.Rows)/int64(len(build.Partitions))/groupRows+1, maxGroups))
	uploaded, at, err := b.upload(
		bytesOf(joinJob{
			words:    [2]uint64{address(build.Values), address(probe.Values)},
			matched:  [2]uint64{address(build.Matched), address(probe.Matched)},
			capacity: uint64(job.Capacity),
			lanes:    [2]uint32{uint32(len(build.Lanes)), uint32(len(probe.Lanes))},
			keys:     uint32(len(build.Keys.Columns)), groups: uint32(groups), flagsOnly: uint32(flag(job.FlagsOnly)),
		}),
		bytesOf(describeLanes(slices.Concat(build.Lanes, probe.Lanes))...),
		bytesOf(describeKeys(slices.Concat(build.Keys.Columns, probe.Keys.Columns)...)...),
		bytesOf(t.tiles...), bytesOf(t.bounds...), zeros(1), zeros(len(t.batches)),
	)
	if err != nil {
		return 0, err
	}
	defer b.pool.Release(uploaded)
	description, lanes, keys, tiles, bounds, pairs, counters := at[0], at[1], at[2], at[3], at[4], at[5], at[6]

	most := t.largest()
	var scratch [3]uint64
	for i, size := range []int64{4 * most.entries, 2 * int64(most.tiles*(groups+1)), heavyBytes * int64(most.partitions*groups)} {
		buffer, err := b.pool.Allocate(size)
		if err != nil {
			return 0, err
		}
		defer b.pool.Release(buffer)
		scratch[i] = address(buffer)
	}
	entries, runs, heavy := scratch[0], scratch[1], scratch[2]

	module := "join_keys"
	if job.Exact {
		module = "join_words"
	}
	for i, batch := range t.batches {
		tiles := tiles + uint64(batch.firstTile)*uint64(unsafe.Sizeof(tile{}))
		args := []uint64{description, lanes, keys, tiles, bounds + 4*uint64(batch.firstBound), entries, runs, pairs, counters + 8*uint64(i), heavy}
		err := errors.Join(
			b.launch(indexTiles, grid{blocks: batch.tiles, threads: indexThreads}, tiles,
				address(build.Values), address(build.Valid), address(probe.Values), address(probe.Valid), uint64(groups), entries, runs),
			b.launch(kernel{module, "join_groups"}, grid{blocks: batch.partitions * groups, threads: joinThreads}, args...),
			b.launch(kernel{module, "join_heavy"}, grid{blocks: 8 * b.device.Info().Multiprocessors, threads: joinThreads}, args...),
		)
		if err != nil {
			return 0, err
		}
	}
	return b.counter(pairs)
}
