package host

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// textRows is how many strings a thread takes at a time.
const textRows = 32 << 10

// A stringGather is one call of GatherStrings.
type stringGather struct {
	rows       []uint32
	srcOffsets []int64
	offsets    []byte
}

// GatherStrings implements [backend.Backend]. The text's size must be known before any is
// written, which takes two passes. The first leaves each string's extent where its offset will
// be, so that the second need not visit the source's offsets again, and can prefetch the text.
func (b *Backend) GatherStrings(job backend.StringGather, owner backend.Allocator) (memory.Buffer, error) {
	g := stringGather{memory.View[uint32](job.Rows), memory.View[int64](job.SrcOffsets), job.Offsets.Bytes()}
	rows := len(g.rows)
	starts, runs := make([]int64, (rows+textRows-1)/textRows+1), make([]bool, (rows+textRows-1)/textRows)
	threads := b.threadsFor(int64(rows))
	b.share(threads, len(runs), func(w *worker, task int) {
		from, to := task*textRows, min((task+1)*textRows, rows)
		if runs[task] = consecutive(g.rows[from:to]); runs[task] {
			starts[task+1] = g.srcOffsets[g.rows[to-1]+1] - g.srcOffsets[g.rows[from]]
		} else {
			starts[task+1] = g.locate(&w.spool, from, to)
		}
	})
	for task := range runs {
		starts[task+1] += starts[task]
	}
	text, err := owner.Allocate(starts[len(runs)])
	if err != nil {
		return text, err
	}
	c := b.newTextCopy(text.Bytes(), job.Src.Bytes(), rows)
	clear(g.offsets[:8])
	b.share(threads, len(runs), func(w *worker, task int) {
		from, to := task*textRows, min((task+1)*textRows, rows)
		if runs[task] {
			g.copyRun(c, &w.spool, from, to, starts[task])
			return
		}
		c.write(&w.spool, as[extent](g.offsets)[from+1:to+1], starts[task], func(i int) int64 {
			return g.srcOffsets[g.rows[from+i]+1] - g.srcOffsets[g.rows[from+i]]
		})
	})
	return text, nil
}

// locate leaves the extents of the strings from from to to, and gives their total length.
func (g *stringGather) locate(room *spool, from, to int) (total int64) {
	for strings := as[extent](room[:]); from < to; from += len(strings) {
		rows := g.rows[from:min(from+len(strings), to)]
		total += locate(strings, g.srcOffsets, rows)
		store(g.offsets, 8*(from+1), room[:8*len(rows)])
	}
	return total
}

// copyRun copies the strings from from to to, which are consecutive in the source, to offset at.
func (g *stringGather) copyRun(c *textCopy, room *spool, from, to int, at int64) {
	source := g.srcOffsets[g.rows[from]:][:to-from+1]
	store(c.dst, int(at), c.src[source[0]:source[to-from]])
	shift, shifted := at-source[0], as[int64](room[:])
	for source = source[1:]; len(source) > 0; {
		n := min(len(shifted), len(source))
		for i, offset := range source[:n] {
			shifted[i] = offset + shift
		}
		store(g.offsets, 8*(from+1), room[:8*n])
		source, from = source[n:], from+n
	}
}
