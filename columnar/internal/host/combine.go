package host

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

const (
	lineBytes    = 64
	lineRows     = lineBytes / 8
	pairBytes    = 2 * lineBytes
	combineBatch = 256
)

// A combiner does software write-combining for two 8-byte columns at once. It
// collects a cache line of each for every bucket, and writes full lines with
// non-temporal stores. So no destination is read before it is overwritten, and a
// row touches one line, which is in L2.
//
// lines has a pair in use for each bucket, and combineBatch spare pairs, enough
// for every row of a batch to fill one. A row sits in its pair where it will sit
// in the destination's cache line, so a full pair is two aligned lines. Only a
// bucket's first and last lines can be shared with other buckets or threads, and
// those are written row by row.
type combiner struct {
	lines   []linePair
	next    []uint32     // by bucket: the byte of lines at which its next row goes
	cursors []lineCursor // by bucket
	swaps   lineSwaps
}

// A linePair holds row by row what becomes a line of each column.
type linePair [lineRows][2]uint64

// A lineCursor is where a bucket's next lines go.
type lineCursor struct {
	lines [2]uintptr
	skip  uint32 // their leading bytes that belong to other rows
	pair  uint32 // the byte of lines at which they are collected
}

// lineSwaps lets a batch go on in a spare line where one fills, and lists the
// full lines to be written after the batch. A branch that wrote a line out then
// and there would be mispredicted once in 8 rows.
type lineSwaps struct {
	spare [combineBatch]uint32 // bytes of lines
	full  [combineBatch]uint32 //nolint:unused // their buckets, which the assembly uses
}

// A movePair is two moves whose destinations are aligned alike within cache
// lines. A move without a partner is paired with itself.
type movePair [2]*backend.ColumnMove

// pairUp divides moves into those that a combiner can take, and the others.
func pairUp(moves []backend.ColumnMove) (pairs []movePair, others []backend.ColumnMove) {
	phase := func(m *backend.ColumnMove) [2]uintptr {
		return [2]uintptr{m.Dst.Address() % lineBytes, m.Beyond.Address() % lineBytes}
	}
	for i := range moves {
		m, last := &moves[i], len(pairs)-1
		switch {
		case !vectors || m.Form != backend.Value || m.Width != 8 || m.Stride != 8:
			others = append(others, *m)
		case last >= 0 && pairs[last][0] == pairs[last][1] && phase(pairs[last][0]) == phase(m):
			pairs[last][1] = m
		default:
			pairs = append(pairs, movePair{m, m})
		}
	}
	return pairs, others
}

// scatter moves the rows between from and to, to buckets that begin at starts.
func (c *combiner) scatter(job *backend.Scatter, moves movePair, starts []uint32, from, to int) {
	c.open(moves, starts, job.Kept)
	first, second := memory.View[uint64](moves[0].Src), memory.View[uint64](moves[1].Src)
	var batch [combineBatch]uint32
	for ; from < to; from += len(batch) {
		buckets := batch[:min(len(batch), to-from)]
		route(buckets, &job.Routed, from)
		full := collectRows(&c.lines[0], &c.next[0], &c.swaps, buckets, &first[from], &second[from])
		writeLines(&c.lines[0], &c.cursors[0], &c.swaps, full, &second[from])
	}
	c.close(moves, starts, job.Kept)
}

// destination gives the buffer of a scatter's position, and the row in it.
func destination(m *backend.ColumnMove, position uint32, kept int64) (memory.Buffer, int64) {
	if int64(position) >= kept {
		return m.Beyond, int64(position) - kept
	}
	return m.Dst, int64(position)
}

// open points each bucket at the cache lines that hold its first position.
func (c *combiner) open(moves movePair, starts []uint32, kept int64) {
	n := len(starts)
	c.lines, c.next, c.cursors = sized(c.lines, n+combineBatch), sized(c.next, n), sized(c.cursors, n)
	for i := range c.swaps.spare {
		c.swaps.spare[i] = uint32((n + i) * pairBytes)
	}
	for bucket, start := range starts {
		cursor := &c.cursors[bucket]
		for i, move := range moves {
			dst, row := destination(move, start, kept)
			address := dst.Address() + uintptr(8*row)
			cursor.lines[i], cursor.skip = address&^(lineBytes-1), uint32(address%lineBytes)
		}
		// A row is 8 bytes of a destination line and 16 of a pair.
		cursor.pair = uint32(bucket * pairBytes)
		c.next[bucket] = cursor.pair + 2*cursor.skip
	}
}

// close writes the lines that did not fill.
func (c *combiner) close(moves movePair, starts []uint32, kept int64) {
	for bucket, start := range starts {
		cursor, next := &c.cursors[bucket], c.next[bucket]
		for i, move := range moves {
			dst, _ := destination(move, start, kept)
			// line is negative if dst starts within a cache line; skip makes up for it.
			values, line := memory.View[uint64](dst), int(cursor.lines[i]-dst.Address())/8
			for row := int(cursor.skip / 8); row < int(next%pairBytes/16); row++ {
				values[line+row] = c.lines[next/pairBytes][row][i]
			}
		}
	}
}
