package gpu

import (
	"errors"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

var (
	cutTiles   = kernel{"index", "cut_tiles"}
	indexTiles = kernel{"index", "index_tiles"}
)

const (
	cutThreads   = 64
	indexThreads = 512
	joinThreads  = 256
	// groupRows is the rows a side that a group should have: so far below a
	// chunk that chance alone hardly ever fills one.
	groupRows = 750
	// The index is made in a few batches to save memory, unless that leaves them
	// so small that the gaps between launches show.
	batches, smallBatch = 2, 8 << 20
)

const heavyBytes = 24 // of a Heavy in join_kernels.cuh

// A joinSide is one side's moves, in the forms that the kernels take fastest.
type joinSide struct {
	words  uint64 // where the key goes, if it is its own word and is output
	first  move   // read along with the words; all zero if there is none
	others []move
}

func arrange(side *backend.Side, exact bool) (s joinSide) {
	s.others = describeMoves(side.Moves)
	if i := indexOfWords(s.others, side.Words); i >= 0 && exact {
		s.words = s.others[i].dst
		s.others = slices.Delete(s.others, i, i+1)
	}
	if len(s.others) > 0 {
		s.first, s.others = s.others[0], s.others[1:]
	}
	return s
}

// arguments are a SIDE_PARAMETERS of join_kernels.cuh.
func (s joinSide) arguments(side *backend.Side, others, keys uint64) []uint64 {
	return []uint64{
		address(side.Values), s.words, address(side.Matched), keys, others, uint64(len(s.others)),
		s.first.src, s.first.dst, uint64(s.first.stride), uint64(s.first.form), uint64(s.first.width),
	}
}

// Match implements [backend.Backend].
func (b *Backend) Match(job backend.Match) (int64, error) {
	build, probe, t := &job.Build, &job.Probe, &b.tiling
	t.cut(&job, max((build.Rows+probe.Rows)/batches, smallBatch))
	if len(t.batches) == 0 {
		return 0, nil
	}
	groups := int(min(max(build.Rows, probe.Rows)/int64(len(build.Partitions))/groupRows+1, maxGroups))
	buildMoves, probeMoves := arrange(build, job.Exact), arrange(probe, job.Exact)
	uploaded, at, err := b.upload(
		bytesOf(buildMoves.others...), bytesOf(describeKeys(build.Keys.Columns...)...),
		bytesOf(probeMoves.others...), bytesOf(describeKeys(probe.Keys.Columns...)...),
		bytesOf(t.stretches...), bytesOf(t.bounds...), zeros(1), zeros(len(t.batches)),
	)
	if err != nil {
		return 0, err
	}
	defer b.pool.Release(uploaded)
	stretches, bounds, pairs, counters := at[4], at[5], at[6], at[7]
	shared := slices.Concat(buildMoves.arguments(build, at[0], at[1]), probeMoves.arguments(probe, at[2], at[3]),
		[]uint64{uint64(len(build.Keys.Columns)), uint64(groups), flag(job.FlagsOnly), uint64(job.Capacity), pairs})

	most := t.largest()
	var scratch [4]uint64
	for i, size := range []int64{tileBytes * int64(t.tiles), 4 * most.entries, 2 * int64(most.tiles*(groups+1)), heavyBytes * int64(most.partitions*groups)} {
		buffer, err := b.pool.Allocate(size)
		if err != nil {
			return 0, err
		}
		defer b.pool.Release(buffer)
		scratch[i] = address(buffer)
	}
	tiles, entries, runs, heavy := scratch[0], scratch[1], scratch[2], scratch[3]
	if err := b.launch(cutTiles, grid{blocks: len(t.stretches), threads: cutThreads}, stretches, tiles); err != nil {
		return 0, err
	}

	module := "join_keys"
	if job.Exact {
		module = "join_words"
	}
	for i, batch := range t.batches {
		tiles := tiles + uint64(batch.firstTile)*tileBytes
		args := append(shared, tiles, entries, runs, bounds+4*uint64(batch.firstBound), counters+8*uint64(i), heavy)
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
