package generate

import (
	"runtime"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/datagen"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

// blockRows is a multiple of 64, so that no two threads share a bitmap word.
const blockRows = 1 << 14

func fillOnHost(r *datagen.Rule, rank uint64, tables []*columnar.Table) {
	for index, table := range tables {
		side := datagen.Side(index)
		if offsets := memory.View[uint64](table.Columns[0].Offsets); len(offsets) > 0 {
			offsets[0] = 0
		}
		parallel.Blocks(runtime.GOMAXPROCS(0), table.Rows, blockRows, func(_ int, from, to int64) {
			fillKeys(r, side, rank, table, uint64(from), uint64(to))
			for column, payload := range table.Columns[1:] {
				values := memory.View[uint64](payload.Values)
				for row := from; row < to; row++ {
					values[row] = r.Payload(side, column, rank, uint64(row))
				}
			}
		})
	}
}

func fillKeys(r *datagen.Rule, side datagen.Side, rank uint64, table *columnar.Table, from, to uint64) {
	validity := memory.View[uint64](table.Columns[0].Validity)
	offsets := memory.View[uint64](table.Columns[0].Offsets)
	values := memory.View[uint64](table.Columns[0].Values)
	first := rank * uint64(table.Rows)
	if len(validity) > 0 {
		clear(validity[from/64 : (to+63)/64])
	}
	for row := from; row < to; row++ {
		var key uint64
		slot := row
		if side == datagen.Left {
			key = r.LeftKey(first + row)
		} else {
			slot = r.Slot(rank, row)
			key = r.RightKey(rank, slot)
		}
		// A null keeps its key underneath, so a join that ignores nulls gets the wrong answer.
		if len(validity) > 0 && !r.Null(side, first+slot) {
			validity[row/64] |= 1 << (row % 64)
		}
		switch r.Shape.Kind {
		case datagen.String:
			offsets[row+1] = datagen.StringBytes * (row + 1)
			values[2*row], values[2*row+1] = datagen.Spell(key)
		case datagen.Sparse:
			values[row] = datagen.Scatter(key)
		default:
			values[row] = key
		}
	}
}
