package gpu

import (
	"errors"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

// The partitioned join
//
// Match finds the pairs of a build and a probe row with equal keys, and writes
// their columns. Both tables have been scattered into the same partitions, so
// rows need only be compared within one.
//
// The simplest join keeps one hash table in device memory. Once that outgrows
// L2, nearly every insert and every probe waits for a random access to memory.
// A table in shared memory does not, but it holds 1,024 rows, and a partition
// has tens of thousands or more. The textbook answer, a second radix pass, moves
// every column again and so costs as much as the first. This join sorts an index
// of 4 bytes a row instead, and leaves the columns where they are. It reads them
// only for rows whose hashes match, and a partition's blocks are neighbours in
// the grid, so those random reads fall in a range that L2 can usually keep.
//
// A partition's rows are cut into tiles of up to 8,192 consecutive rows, and its
// hashes into groups of about 780 rows on the larger side. Sorting each tile's
// entries by group leaves a group with one run in every tile. For one side of
// one partition, with three groups:
//
//	                 tile 0                  tile 1
//	columns  | rows, in any order    | rows, in any order    |
//	               ^
//	               | an entry: 19 hash bits, and its row's 13-bit offset in the tile
//	               |
//	entries  | g0 |   g1   |   g2    |   g0   | g1 |   g2    |
//	              \________/                  \____/
//	                  the block of g1 reads these, and the other side's likewise
//
//	runs     | 0, end of g0, g1, g2  | 0, end of g0, g1, g2  |
//
// Four kernels do the work. The first runs once, the others for each batch of
// partitions:
//
//   - cut_tiles lists the tiles.
//   - index_tiles, a block for each tile, writes its entries and runs.
//   - join_groups, a block for each group of each partition, puts the build
//     entries in a table in shared memory, probes it, and writes the pairs.
//   - join_heavy takes the groups that were too large for one block, as a hot
//     key makes them, and shares their tiles among all its blocks.
//
// Invariants:
//
//   - Equal keys have equal words, and so the same partition, group and hash
//     bits. The converse does not hold: a candidate is output only after its
//     words, if they are exact, or else its key columns have been compared.
//   - A row that can match nothing has no entry.
//   - Each group is joined by join_groups or by join_heavy, never by both.
//   - Blocks reserve output rows by adding to one counter, so the order of the
//     pairs is undefined. A block that passes the capacity writes nothing but
//     still counts, and the caller learns how much room a second try needs.
//   - All batches use the same entries, runs and list of heavy groups. That is
//     safe because one stream runs the kernels in order.
//   - The host does not wait between kernels. It reads back only the count.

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
	groupRows = 780
	// The index is made in a few batches to save memory, unless that leaves them
	// so small that the gaps between launches show.
	batches, smallBatch = 2, 8 << 20
)

const heavyBytes = 24 // of a Heavy in join_kernels.cuh

// joinParams mirrors JOIN_PARAMETERS in join_kernels.cuh. Each uint64 is a
// device address.
type joinParams struct {
	build, probe sideParams
	keyColumns   int
	groups       int // in each partition
	flagsOnly    bool
	capacity     int64  // of the output, in rows
	pairs        uint64 // the counter of output rows

	tiles, entries, runs uint64
	bounds               uint64 // see [tiling]
	heavyCounter, heavy  uint64 // the groups that join_groups leaves to join_heavy
}

func (p *joinParams) appendTo(args []uint64) []uint64 {
	return append(p.probe.appendTo(p.build.appendTo(args)),
		uint64(p.keyColumns), uint64(p.groups), flag(p.flagsOnly), uint64(p.capacity), p.pairs,
		p.tiles, p.entries, p.runs, p.bounds, p.heavyCounter, p.heavy)
}

// forBatch narrows the whole join's parameters to its batch number i.
func (p joinParams) forBatch(i int, b batch) joinParams {
	p.tiles += tileBytes * uint64(b.firstTile)
	p.bounds += 4 * uint64(b.firstBound)
	p.heavyCounter += 8 * uint64(i)
	return p
}

// Match implements [backend.Backend].
func (b *Backend) Match(job backend.Match) (int64, error) {
	partitions := int64(len(job.Build.Partitions))
	return b.gatheringLate(job, job.Build.Rows/partitions, job.Probe.Rows/partitions, b.joinPartitions)
}

func (b *Backend) joinPartitions(job backend.Match) (int64, error) {
	build, probe, t := &job.Build, &job.Probe, &b.tiling
	t.cut(&job, max((build.Rows+probe.Rows)/batches, smallBatch))
	if len(t.batches) == 0 {
		return 0, nil
	}
	partitionRows := max(build.Rows, probe.Rows) / int64(len(build.Partitions))
	p := joinParams{
		keyColumns: len(build.Keys.Columns),
		groups:     int(min(partitionRows/groupRows+1, maxGroups)),
		flagsOnly:  job.FlagsOnly,
		capacity:   job.Capacity,
	}
	var buildMoves, probeMoves []move
	p.build, buildMoves = arrange(build, job.Exact)
	p.probe, probeMoves = arrange(probe, job.Exact)

	var spansAt uint64
	uploaded, err := b.upload(
		array(&p.build.others, buildMoves),
		array(&p.build.keys, describeKeys(build.Keys.Columns...)),
		array(&p.probe.others, probeMoves),
		array(&p.probe.keys, describeKeys(probe.Keys.Columns...)),
		array(&spansAt, t.spans),
		array(&p.bounds, t.bounds),
		counters(&p.pairs, 1),
		counters(&p.heavyCounter, len(t.batches)),
	)
	if err != nil {
		return 0, err
	}
	defer b.pool.Release(uploaded)

	most := t.largest()
	for _, scratch := range [...]struct {
		address *uint64
		bytes   int64
	}{
		{&p.tiles, tileBytes * int64(t.tiles)},
		{&p.entries, 4 * most.entries},
		{&p.runs, 2 * int64(most.tiles*(p.groups+1))},
		{&p.heavy, heavyBytes * int64(most.partitions*p.groups)},
	} {
		buffer, err := b.pool.Allocate(scratch.bytes)
		if err != nil {
			return 0, err
		}
		defer b.pool.Release(buffer)
		*scratch.address = address(buffer)
	}

	if err := b.launch(cutTiles, grid{blocks: len(t.spans), threads: cutThreads}, spansAt, p.tiles); err != nil {
		return 0, err
	}
	for i, batch := range t.batches {
		if err := b.joinBatch(&job, batch, p.forBatch(i, batch)); err != nil {
			return 0, err
		}
	}
	return b.counter(p.pairs)
}

// joinBatch queues the kernels that index one batch and join it.
func (b *Backend) joinBatch(job *backend.Match, batch batch, p joinParams) error {
	module := "join_keys"
	if job.Exact {
		module = "join_words"
	}
	var (
		byTile  = grid{blocks: batch.tiles, threads: indexThreads}
		byGroup = grid{blocks: batch.partitions * p.groups, threads: joinThreads}
	)
	args := p.appendTo(make([]uint64, 0, cuda.MaximumArguments))
	return errors.Join(
		b.launch(indexTiles, byTile, p.tiles,
			p.build.words, address(job.Build.Valid), p.probe.words, address(job.Probe.Valid),
			uint64(p.groups), p.entries, p.runs),
		b.launch(kernel{module: module, name: "join_groups"}, byGroup, args...),
		b.launch(kernel{module: module, name: "join_heavy"}, b.wholeGPU(joinThreads), args...),
	)
}
