package host

import (
	"math/bits"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

const (
	// blockRows is how many consecutive rows are worth copying at once.
	blockRows = 512
	// textRows is how many strings a thread takes at a time.
	textRows = 64 * blockRows
)

// A textTask is a thread's strings.
type textTask struct {
	from, to int
	runs     uint64 // a bit for each block whose rows are consecutive
	bytes    int64  // their length, and then where they start
}

// each visits in order each block that is a run, and each stretch of the others.
func (t *textTask) each(visit func(from, to int, run bool)) {
	for from, runs := t.from, t.runs; from < t.to; {
		blocks := max(1, bits.TrailingZeros64(runs))
		visit(from, min(from+blocks*blockRows, t.to), runs&1 != 0)
		from, runs = from+blocks*blockRows, runs>>blocks
	}
}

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
	g := stringGather{
		rows: memory.View[uint32](job.Rows), srcOffsets: memory.View[int64](job.SrcOffsets),
		offsets: job.Offsets.Bytes(),
	}
	tasks, threads := make([]textTask, (len(g.rows)+textRows-1)/textRows), b.threadsFor(int64(len(g.rows)))
	b.share(threads, len(tasks), func(w *worker, i int) { tasks[i] = g.measure(&w.spool, i*textRows) })
	var total int64
	for i := range tasks {
		tasks[i].bytes, total = total, total+tasks[i].bytes
	}
	text, err := owner.Allocate(total)
	if err != nil {
		return text, err
	}
	c, ends := b.newTextCopy(text.Bytes(), job.Src.Bytes(), len(g.rows)), as[extent](g.offsets)[1:]
	clear(g.offsets[:8])
	b.share(threads, len(tasks), func(w *worker, i int) {
		at := tasks[i].bytes
		tasks[i].each(func(from, to int, run bool) {
			if run {
				at = g.copyRun(c, &w.spool, from, to, at)
			} else {
				at = c.write(&w.spool, ends[from:to], at, func(i int) int64 { return g.length(from+i, from+i+1) })
			}
		})
	})
	return text, nil
}

// length is that of the strings from from to to, which are consecutive in the source.
func (g *stringGather) length(from, to int) int64 {
	return g.srcOffsets[g.rows[to-1]+1] - g.srcOffsets[g.rows[from]]
}

// measure is the first pass for the task that starts at string from.
func (g *stringGather) measure(room *spool, from int) textTask {
	t := textTask{from: from, to: min(from+textRows, len(g.rows))}
	for block := 0; from < t.to; block, from = block+1, from+blockRows {
		t.runs |= uint64(one(consecutive(g.rows[from:min(from+blockRows, t.to)]))) << block
	}
	t.each(func(from, to int, run bool) {
		if run {
			t.bytes += g.length(from, to)
		} else {
			t.bytes += g.locate(room, from, to)
		}
	})
	return t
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

// copyRun copies a block of consecutive strings to offset at, and gives the offset of its end.
func (g *stringGather) copyRun(c *textCopy, room *spool, from, to int, at int64) int64 {
	prefetch(as[byte](g.rows[to:min(to+1, len(g.rows))]))
	source := readAhead(g.srcOffsets[1:], int(g.rows[from]), to-from)
	start, ends := g.srcOffsets[g.rows[from]], as[int64](room[:])[:len(source)]
	store(c.dst, int(at), c.src[start:source[len(source)-1]])
	for i, end := range source {
		ends[i] = end - start + at
	}
	store(g.offsets, 8*(from+1), as[byte](ends))
	return ends[len(ends)-1]
}
