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

// A combiner scatters two moves of 8 bytes at once. It collects a cache line of
// each for every bucket, and writes full lines past the cache. So no destination
// is read before it is overwritten, and a row touches one line, which is in L2.
type combiner struct {
	lines    []linePair
	next     []uint32 // by bucket: the byte of lines at which its next row goes
	outlets  []outlet // by bucket
	turnover turnover
}

// A linePair holds row by row what becomes a line of each move.
type linePair [lineRows][2]uint64

// An outlet is where a bucket's next lines go.
type outlet struct {
	lines [2]uintptr
	skip  int // their leading bytes that belong to other rows
}

// A turnover lets a batch go on in a spare line where one fills. A branch that
// wrote the line out then and there would be mispredicted once in 8 rows.
type turnover struct {
	spare [combineBatch]uint32                      // bytes of lines
	full  [combineBatch]struct{ at, bucket uint32 } //nolint:unused // the assembly uses it
}

// A movePair has its rows at the same places within cache lines. It may be one
// move twice.
type movePair [2]*backend.ColumnMove

// pairUp divides moves into those that a combiner can take, and the others.
func pairUp(moves []backend.ColumnMove) (pairs []movePair, others []backend.ColumnMove) {
	phase := func(l *backend.ColumnMove) [2]uintptr {
		return [2]uintptr{l.Dst.Address() % lineBytes, l.Beyond.Address() % lineBytes}
	}
	for i := range moves {
		l, last := &moves[i], len(pairs)-1
		switch {
		case !vectors || l.Form != backend.Value || l.Width != 8 || l.Stride != 8:
			others = append(others, *l)
		case last >= 0 && pairs[last][0] == pairs[last][1] && phase(pairs[last][0]) == phase(l):
			pairs[last][1] = l
		default:
			pairs = append(pairs, movePair{l, l})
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
		full := collectRows(&c.lines[0], &c.next[0], &c.turnover, buckets, &first[from], &second[from])
		writeLines(&c.lines[0], &c.outlets[0], &c.turnover, full, &second[from])
	}
	fence()
	c.close(moves, starts, job.Kept)
}

// destination gives the buffer of a scatter's position, and the row in it.
func destination(l *backend.ColumnMove, position uint32, kept int64) (memory.Buffer, int64) {
	if int64(position) >= kept {
		return l.Beyond, int64(position) - kept
	}
	return l.Dst, int64(position)
}

func (c *combiner) open(moves movePair, starts []uint32, kept int64) {
	n := len(starts)
	c.lines, c.next, c.outlets = sized(c.lines, n+combineBatch), sized(c.next, n), sized(c.outlets, n)
	for i := range c.turnover.spare {
		c.turnover.spare[i] = uint32((n + i) * pairBytes)
	}
	for bucket, start := range starts {
		o := &c.outlets[bucket]
		for i, move := range moves {
			dst, row := destination(move, start, kept)
			address := dst.Address() + uintptr(8*row)
			o.lines[i], o.skip = address&^(lineBytes-1), int(address%lineBytes)
		}
		c.next[bucket] = uint32(bucket*pairBytes + 2*o.skip)
	}
}

// close writes the lines that did not fill.
func (c *combiner) close(moves movePair, starts []uint32, kept int64) {
	for bucket, start := range starts {
		o, next := &c.outlets[bucket], c.next[bucket]
		for i, move := range moves {
			dst, _ := destination(move, start, kept)
			values, line := memory.View[uint64](dst), int(o.lines[i]-dst.Address())/8
			for row := o.skip / 8; row < int(next%pairBytes/16); row++ {
				values[line+row] = c.lines[next/pairBytes][row][i]
			}
		}
	}
}
