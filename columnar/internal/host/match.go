package host

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

// batchRows is how many rows a thread works on at a time, within L1.
const batchRows = 1024

// A batch is probe rows on their way down their chains, and the pairs found.
//
// Following one row's chain to its end mispredicts a branch or two for every
// row. A batch takes one step for all its rows in a loop with no such branch,
// and keeps those that have further to go.
type batch struct {
	slots, entries, firsts [batchRows]uint32
	// rows are those that have further to go, and nexts has 1 less than the node that each comes to.
	rows, nexts          [batchRows]uint32
	buildRows, probeRows [2 * batchRows]uint32
	pairs                int
}

// A task joins some of a partition's build rows with some of its probe rows.
type task struct{ build, probe []backend.Span }

// A matching is one call of Match.
type matching struct {
	*backend.Match
	build, probe side
	pairs        atomic.Int64
}

// Match implements [backend.Backend].
func (b *Backend) Match(job backend.Match) (int64, error) {
	m := &matching{Match: &job, build: viewSide(&job.Build), probe: viewSide(&job.Probe)}
	threads := b.threadsFor(job.Build.Rows + job.Probe.Rows)
	tasks := m.tasks(threads)
	if !job.FlagsOnly {
		b.share(threads, len(tasks), func(w *worker, i int) { m.write(w, tasks[i]) })
		if !m.overflowed() {
			return m.pairs.Load(), nil
		}
		m.pairs.Store(0)
	}
	b.share(threads, len(tasks), func(w *worker, i int) { m.count(&w.table, tasks[i]) })
	return m.pairs.Load(), nil
}

func (m *matching) overflowed() bool { return m.pairs.Load() > m.Capacity }

// tasks makes one task of each partition, except that a side far above its
// average, as a hot key makes it, is cut up for all threads to share.
func (m *matching) tasks(threads int) []task {
	pieces := func(s *backend.Side, partition int) [][]backend.Span {
		rows, usual := rowsIn(s.Partitions[partition]), max(2*int(s.Rows)/len(s.Partitions), grain)
		return cut(s.Partitions[partition], max(usual, rows/threads+1))
	}
	var tasks []task
	for partition := range m.Build.Partitions {
		probes := pieces(&m.Probe, partition)
		for _, build := range pieces(&m.Build, partition) {
			for _, probe := range probes {
				tasks = append(tasks, task{build, probe})
			}
		}
	}
	if threads > 1 { // the largest first, so that none starts when the rest are done
		slices.SortFunc(tasks, func(a, b task) int {
			return rowsIn(b.build) + rowsIn(b.probe) - rowsIn(a.build) - rowsIn(a.probe)
		})
	}
	return tasks
}

// cut divides spans into pieces of at most limit rows. No rows give no piece.
func cut(spans []backend.Span, limit int) [][]backend.Span {
	if rows := rowsIn(spans); rows > 0 && rows <= limit {
		return [][]backend.Span{spans}
	}
	var pieces [][]backend.Span
	room := 0
	for _, span := range spans {
		for span.Rows > 0 {
			if room == 0 {
				pieces, room = append(pieces, nil), limit
			}
			n := uint32(min(int(span.Rows), room))
			pieces[len(pieces)-1] = append(pieces[len(pieces)-1], backend.Span{Start: span.Start, Rows: n})
			span.Start, span.Rows, room = span.Start+n, span.Rows-n, room-int(n)
		}
	}
	return pieces
}

// count adds a task's pairs without visiting them, and flags probe rows.
func (m *matching) count(t *table, work task) {
	t.fillDistinct(&m.build, work.build, m.Exact)
	var pairs int64
	for _, span := range work.probe {
		for row := int(span.Start); row < int(span.Start+span.Rows); row++ {
			if m.probe.skips(row) {
				continue
			}
			found := t.find(&m.build, &m.probe, row, m.Exact)
			pairs += int64(t.weights[found])
			if m.FlagsOnly && found != 0 {
				m.probe.matched[row] = 1
			}
		}
	}
	m.pairs.Add(pairs)
}

// write outputs a task's pairs, and gives up once the output has overflowed.
func (m *matching) write(w *worker, work task) {
	if m.overflowed() {
		return
	}
	t, b := &w.table, &w.batch
	t.fill(b, &m.build, work.build)
	b.pairs = 0
	for _, span := range work.probe {
		for from, to := int(span.Start), int(span.Start+span.Rows); from < to; from += batchRows {
			for live := b.start(t, &m.probe, from, min(from+batchRows, to)); live > 0; {
				live = b.step(t, m.probe.words, live)
				if b.pairs >= batchRows && !m.flush(w) {
					return
				}
			}
		}
	}
	m.flush(w)
}

// start keeps the rows that their heads let pass, and gives their number.
func (b *batch) start(t *table, probe *side, from, to int) int {
	n := to - from
	t.split(b.slots[:], b.entries[:], probe.words[from:to], 0)
	probe.warm(from, n)
	t.sift(b.firsts[:], b.slots[:n], b.entries[:])
	live := pick(b.nexts[:], b.rows[:], b.firsts[:n], 1, math.MaxUint32, uint32(from))
	return probe.dropNulls(b.rows[:live], b.nexts[:live], 0)
}

// step moves each live row one node on, and gives how many are still live.
//
//go:noinline
func (b *batch) step(t *table, words []uint64, live int) int {
	nodes, mask, pairs, kept := t.nodes[1:], t.nodeMask, uint(b.pairs), uint(0)
	for i, row := range b.rows[:live] {
		at := &nodes[b.nexts[i]]
		b.buildRows[pairs%(2*batchRows)], b.probeRows[pairs%(2*batchRows)] = at.row, row
		pairs += uint(one(at.word == words[row]))
		next := at.next & mask
		b.rows[kept%batchRows], b.nexts[kept%batchRows] = row, next-1
		kept += uint(one(next != 0))
	}
	b.pairs = int(pairs)
	return int(kept)
}

// flush outputs the batch's pairs, and says whether there was room.
func (m *matching) flush(w *worker) bool {
	b := &w.batch
	n := b.pairs
	b.pairs = 0
	if !m.Exact {
		wrong := w.differing(m.build.keys, b.buildRows[:n], m.probe.keys, b.probeRows[:n])
		for _, i := range slices.Backward(wrong) {
			n--
			b.buildRows[i], b.probeRows[i] = b.buildRows[n], b.probeRows[n]
		}
	}
	end := m.pairs.Add(int64(n))
	if end > m.Capacity {
		return false
	}
	output(m.build.moves, &w.spool, int(end)-n, b.buildRows[:n])
	output(m.probe.moves, &w.spool, int(end)-n, b.probeRows[:n])
	m.build.flag(b.buildRows[:n])
	m.probe.flag(b.probeRows[:n])
	return true
}
