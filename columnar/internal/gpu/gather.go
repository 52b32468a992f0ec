package gpu

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

var gatherColumns = kernel{"columns", "gather_columns"}

const gatherThreads, gatherItems = 256, 4

// A join kernel reads all columns of a row at once, from anywhere within some range of rows:
// a partition, or the whole build side. When those rows are wide they do not fit in L2, and
// every value costs an access to memory. The kernel then writes only the rows' numbers, and
// the columns follow one at a time, each of which does fit.
const (
	// wideMoves is the fewest moves, beside the key's, for which that pays.
	wideMoves = 3
	// wideBytes is the size of one side's range from which it does.
	wideBytes = 4 << 20
)

// A lateGather is the moves that follow a join, and the row numbers that they read.
type lateGather struct {
	rows  memory.Buffer
	moves []backend.ColumnMove
}

// gatheringLate runs a join whose random reads range over so many rows of each side.
func (b *Backend) gatheringLate(
	job backend.Match, buildRange, probeRange int64, join func(backend.Match) (int64, error),
) (int64, error) {
	var late [2]lateGather
	for i, side := range [2]*backend.Side{&job.Build, &job.Probe} {
		if job.Capacity == 0 || !b.isWide(side, [2]int64{buildRange, probeRange}[i]) {
			continue
		}
		if at := slices.IndexFunc(side.Moves, isRowNumber); at >= 0 {
			late[i].rows = side.Moves[at].Dst
		} else if rows, err := b.pool.Allocate(4 * job.Capacity); err == nil {
			defer b.pool.Release(rows)
			late[i].rows = rows
		} else {
			continue // a full pool costs only speed
		}
		late[i].takeMoves(side)
	}
	pairs, err := join(job)
	for i := 0; i < len(late) && err == nil && pairs <= job.Capacity; i++ {
		err = b.gather(late[i], pairs)
	}
	return pairs, err
}

func isRowNumber(m backend.ColumnMove) bool { return m.Form == backend.RowNumber }

// isEarly reports whether a join kernel has a move's value at hand without reading it.
func isEarly(m backend.ColumnMove, side *backend.Side) bool {
	return isRowNumber(m) || describeMove(m).reads(side.Words)
}

func (b *Backend) isWide(side *backend.Side, rows int64) bool {
	var moves, bytes int64
	for _, m := range side.Moves {
		if !isEarly(m, side) {
			moves, bytes = moves+1, bytes+int64(m.Width)
		}
	}
	return moves >= wideMoves && rows*bytes >= b.wideBytes
}

// takeMoves leaves a side only the moves of its row numbers and its words.
func (g *lateGather) takeMoves(side *backend.Side) {
	all := side.Moves
	side.Moves = []backend.ColumnMove{backend.RowNumbers(g.rows)}
	// A column of several pieces stays together, or each pass would write parts of sectors.
	for at := 0; at < len(all); at += all[at].Stride / all[at].Width {
		if !isEarly(all[at], side) {
			g.moves = append(g.moves, all[at])
		} else if !isRowNumber(all[at]) {
			side.Moves = append(side.Moves, all[at])
		}
	}
}

func (b *Backend) gather(g lateGather, rows int64) error {
	if len(g.moves) == 0 {
		return nil
	}
	var movesAt uint64
	uploaded, err := b.upload(array(&movesAt, describeMoves(g.moves)))
	if err != nil {
		return err
	}
	defer b.pool.Release(uploaded)
	each := blocksFor(rows, gatherThreads*gatherItems)
	return b.launch(gatherColumns, grid{blocks: each * len(g.moves), threads: gatherThreads},
		address(g.rows), uint64(rows), movesAt, uint64(each))
}
