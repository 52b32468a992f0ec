package gpu

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// Partitions that only the join will read need not be a table, as those of an exchange must.
// That saves two passes:
//
//   - Strings stay where they are. Only their rows' numbers move.
//   - Partitions may have gaps between them, so their sizes need not be counted first. A
//     sample gives each its room, with a margin for chance. Should one overflow all the
//     same, the scatter has counted them, and runs again.
const (
	// sampledRows is the fewest rows for which the margin is a small part of the whole.
	sampledRows = 64 << 20
	// sampleEvery is how many rows a sampled one stands for.
	sampleEvery = 96
	// mostSampledRows keeps the positions of an overflowing bucket within 32 bits.
	mostSampledRows = 1 << 30
)

func (b *Backend) sampleSize(rows int64) int64 {
	if rows < b.sampledRows || rows > mostSampledRows {
		return rows
	}
	return rows/sampleEvery + 1
}

// PartitionSides implements [backend.Partitioner].
func (b *Backend) PartitionSides(
	sides [2]backend.Side, exact bool, scratch backend.Allocator,
) ([2]backend.Side, error) {
	buckets := b.Partitions(max(sides[0].Rows, sides[1].Rows), 1)
	inputs := []backend.Routed{{Words: sides[0].Words, Buckets: buckets}, {Words: sides[1].Words, Buckets: buckets}}
	counted, err := b.count(inputs, b.sampleSize)
	if err != nil {
		return sides, err
	}
	// Both scatters are queued before the host waits for either.
	var copies [2]sideCopy
	for i := range copies {
		c := &copies[i]
		*c = sideCopy{job: backend.Scatter{Routed: inputs[i]}, scratch: scratch, made: map[move]memory.Buffer{}}
		c.job.Starts, c.roomEnds = layOut(counted[i].Rows, b.sampleSize(sides[i].Rows), sides[i].Rows)
		c.job.Kept = int64(c.roomEnds[buckets-1]) + scatterThreads*scatterItems
		if c.addSide(&sides[i], exact); c.err != nil {
			return sides, c.err
		}
		c.cursors, err = b.scatter(c.job, c.roomEnds)
		defer b.pool.Release(c.cursors)
		if err != nil {
			return sides, err
		}
	}
	for i := 0; i < len(sides) && err == nil; i++ {
		err = b.finishSide(&sides[i], &copies[i])
	}
	return sides, err
}

// layOut gives each bucket room for its rows, of which so many were counted in a sample of n.
func layOut(counts []uint32, n, rows int64) (starts, ends []uint32) {
	var position uint32
	for _, count := range counts {
		starts = append(starts, position)
		if n < rows {
			count = uint32(packed.AllowForChance(float64(count)) * float64(rows) / float64(n))
		}
		position += count
		ends = append(ends, position)
	}
	return starts, ends
}

// finishSide waits for a side's scatter, repeats it if it overflowed, and lists the partitions.
func (b *Backend) finishSide(side *backend.Side, c *sideCopy) error {
	job := &c.job
	rowEnds, err := b.download(address(c.cursors), 4*job.Buckets)
	if err != nil {
		return err
	}
	rows, fits := make([]uint32, job.Buckets), true
	for bucket, end := range memory.View[uint32](rowEnds)[:job.Buckets] {
		rows[bucket], fits = end-job.Starts[bucket], fits && end <= c.roomEnds[bucket]
	}
	if !fits {
		job.Starts, _ = layOut(rows, job.Rows, job.Rows)
		if err := b.Scatter(*job); err != nil {
			return err
		}
	}
	spans := make([]backend.Span, job.Buckets)
	side.Partitions = make([][]backend.Span, job.Buckets)
	for bucket, n := range rows {
		if n > 0 {
			spans[bucket] = backend.Span{Start: job.Starts[bucket], Rows: n}
			side.Partitions[bucket] = spans[bucket:][:1]
		}
	}
	if c.valid.Len() == 0 {
		return nil
	}
	if side.Valid, err = c.scratch.Allocate((c.valid.Len() + 7) / 8); err != nil {
		return err
	}
	return b.Pack(side.Valid, c.valid)
}

// A sideCopy is the scatter of one side, into buffers of its own.
type sideCopy struct {
	job      backend.Scatter
	roomEnds []uint32
	cursors  memory.Buffer
	valid    memory.Buffer // Words.Valid, a byte a row

	scratch backend.Allocator
	made    map[move]memory.Buffer
	err     error
}

// addSide adds all that the join reads of a side, and points the side at the copies.
func (c *sideCopy) addSide(side *backend.Side, exact bool) {
	side.Values = c.add(backend.ColumnMove{Width: 8, Stride: 8, Src: side.Values})
	if !exact || side.Matched.Len() > 0 {
		side.Origins = c.add(backend.RowNumbers(memory.Buffer{}))
	}
	if side.Valid.Len() > 0 {
		c.valid = c.add(backend.ColumnMove{Form: backend.BitValue, Width: 1, Stride: 1, Src: side.Valid})
	}
	side.Moves = c.addColumns(side.Moves)
}

// add gives the buffer in which a column will lie, given the move of its first piece.
// What several moves read, such as a key that is its own words, is scattered once.
func (c *sideCopy) add(m backend.ColumnMove) memory.Buffer {
	m.Dst = memory.Buffer{}
	source := describeMove(m)
	if made, ok := c.made[source]; ok || c.err != nil {
		return made
	}
	if m.Dst, c.err = c.scratch.Allocate(c.job.Kept * int64(m.Stride)); c.err != nil {
		return m.Dst
	}
	c.made[source] = m.Dst
	c.job.Moves = append(c.job.Moves, m.Pieces()...)
	return m.Dst
}

// addColumns adds whole columns, and gives their moves from the copies.
func (c *sideCopy) addColumns(moves []backend.ColumnMove) []backend.ColumnMove {
	moves = slices.Clone(moves)
	for i := 0; i < len(moves); {
		first := moves[i]
		column := c.add(first)
		if c.err != nil {
			break
		}
		for at := int64(0); at < int64(first.Stride); at, i = at+int64(first.Width), i+1 {
			moves[i].Form, moves[i].Src = backend.Value, column.Slice(at, column.Len()-at)
		}
	}
	return moves
}
