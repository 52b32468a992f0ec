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
func (b *Backend) PartitionSides(sides [2]backend.Side, exact bool, scratch backend.Allocator) ([2]backend.Side, error) {
	buckets := b.Partitions(max(sides[0].Rows, sides[1].Rows), 1)
	inputs := []backend.Routed{{Words: sides[0].Words, Buckets: buckets}, {Words: sides[1].Words, Buckets: buckets}}
	counted, err := b.count(inputs, b.sampleSize)
	for i := 0; i < len(sides) && err == nil; i++ {
		err = b.partitionSide(&sides[i], inputs[i], counted[i].Rows, exact, scratch)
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

func (b *Backend) partitionSide(
	side *backend.Side, in backend.Routed, counts []uint32, exact bool, scratch backend.Allocator,
) error {
	job := backend.Scatter{Routed: in}
	var roomEnds []uint32
	job.Starts, roomEnds = layOut(counts, b.sampleSize(in.Rows), in.Rows)
	job.Kept = int64(roomEnds[in.Buckets-1]) + scatterThreads*scatterItems
	c := sideCopy{rows: job.Kept, scratch: scratch, made: map[move]memory.Buffer{}}
	side.Values = c.add(backend.ColumnMove{Width: 8, Stride: 8, Src: in.Values})
	if !exact || side.Matched.Len() > 0 {
		side.Origins = c.add(backend.ColumnMove{Form: backend.RowNumber, Width: 4, Stride: 4})
	}
	var valid memory.Buffer
	if in.Valid.Len() > 0 {
		valid = c.add(backend.ColumnMove{Form: backend.BitValue, Width: 1, Stride: 1, Src: in.Valid})
	}
	side.Moves = c.addColumns(side.Moves)
	if job.Moves = c.moves; c.err != nil {
		return c.err
	}

	rowEnds, err := b.scatter(job, roomEnds)
	if err != nil {
		return err
	}
	rows, fits := make([]uint32, in.Buckets), true
	for bucket, end := range rowEnds {
		rows[bucket], fits = end-job.Starts[bucket], fits && end <= roomEnds[bucket]
	}
	if !fits {
		job.Starts, _ = layOut(rows, in.Rows, in.Rows)
		if err := b.Scatter(job); err != nil {
			return err
		}
	}
	spans := make([]backend.Span, in.Buckets)
	side.Partitions = make([][]backend.Span, in.Buckets)
	for bucket, n := range rows {
		if n > 0 {
			spans[bucket] = backend.Span{Start: job.Starts[bucket], Rows: n}
			side.Partitions[bucket] = spans[bucket:][:1]
		}
	}
	if valid.Len() == 0 {
		return nil
	}
	if side.Valid, err = scratch.Allocate((valid.Len() + 7) / 8); err != nil {
		return err
	}
	return b.Pack(side.Valid, valid)
}

// A sideCopy collects the moves of a scatter, into buffers of its own.
type sideCopy struct {
	rows    int64
	scratch backend.Allocator
	moves   []backend.ColumnMove
	made    map[move]memory.Buffer
	err     error
}

// add gives the buffer in which a column will lie, given the move of its first piece.
// What several moves read, such as a key that is its own words, is scattered once.
func (c *sideCopy) add(m backend.ColumnMove) memory.Buffer {
	m.Dst = memory.Buffer{}
	source := describeMove(m)
	if made, ok := c.made[source]; ok || c.err != nil {
		return made
	}
	if m.Dst, c.err = c.scratch.Allocate(c.rows * int64(m.Stride)); c.err != nil {
		return m.Dst
	}
	c.made[source] = m.Dst
	for at := int64(0); at < int64(m.Stride); at += int64(m.Width) {
		piece := m
		if at > 0 {
			piece.Src, piece.Dst = m.Src.Slice(at, m.Src.Len()-at), m.Dst.Slice(at, m.Dst.Len()-at)
		}
		c.moves = append(c.moves, piece)
	}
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
