package columnar

import (
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/internal/gpu"
	"github.com/shufflebench/shufflebench/internal/joinkind"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// Accept says why the engine cannot read two tables where they lie.
func (s steps) Accept(tables [2]*Table) error {
	for side, table := range tables {
		if err := s.engine.accept(table); err != nil {
			return fmt.Errorf("the %stable: %w", tablePrefix(side, len(tables)), err)
		}
	}
	return nil
}

// JoinsInPlace reports whether two tables that need not change ranks are joined faster
// as they lie than after an exchange has partitioned them.
func (s steps) JoinsInPlace(tables [2]*Table, join Join) (bool, error) {
	choice := choiceOf(tables, [2][][]packed.RowRange{}, join.Kind)
	if s.engine.choose(choice) == packed.Unpartitioned {
		return true, nil
	}
	if _, can := s.engine.backend.(backend.Partitioner); !can {
		return false, nil
	}
	// The engine's own partitions leave keys and flags in the input's order, where each costs
	// an access to memory. Only strings that need not move make up for that.
	plan, err := join.planTables(tables)
	if err != nil {
		return false, err
	}
	needsOrigins := !plan.isExact(tables) || plan.keeps.KeepsAlone(leftSide) || plan.keeps.KeepsAlone(rightSide)
	return !needsOrigins || choice.Small.Strings+choice.Large.Strings > 0, nil
}

// Force makes every join use one method where it can, so that a test reaches each with any
// table. With asLarge, a GPU also takes the paths that it keeps for large tables.
func (s steps) Force(method packed.Method, asLarge bool) {
	s.engine.forced = &method
	if device, ok := s.engine.backend.(*gpu.Backend); ok && asLarge {
		device.TreatAsLarge()
	}
}

// SmallRows is [packed.SmallRows] for this engine.
func (s steps) SmallRows() int64 { return s.engine.smallRows() }

func (e *Engine) smallRows() int64 { return packed.SmallRows(onDevice(e.pool)) }

func (e *Engine) choose(c backend.Choice) packed.Method {
	if e.forced != nil {
		return *e.forced
	}
	if !c.Partitioned && c.Small.Rows <= e.smallRows() || c.IsLopsided() && c.Small.Rows <= packed.TinyRows {
		return packed.Unpartitioned
	}
	return e.backend.Choose(c)
}

// strategy picks the method and the build side. A table that is not partitioned has nil
// partitions, and leaves no choice of method.
func (e *Engine) strategy(tables [2]*Table, partitions [2][][]packed.RowRange, kind Kind) packed.Strategy {
	small, c := smallSide(tables), choiceOf(tables, partitions, kind)
	if !c.Partitioned || e.choose(c) == packed.Unpartitioned {
		return packed.Strategy{Method: packed.Unpartitioned, Build: small}
	}
	// A partition's table chains the rows of one key, and a long chain keeps one thread
	// busy while the others wait. So few copies count as much as few rows. Between
	// similar sides, the left one is more often that of unique keys.
	var weights [2]float64
	weights[small], weights[1-small] = float64(c.Small.Rows)*c.Small.Copies, float64(c.Large.Rows)*c.Large.Copies
	if c.FlagsOnly || weights[leftSide] > 2*weights[rightSide] {
		return packed.Strategy{Method: packed.Partitioned, Build: rightSide}
	}
	return packed.Strategy{Method: packed.Partitioned, Build: leftSide}
}

func hasPartitions(partitions [2][][]packed.RowRange) bool {
	return partitions[leftSide] != nil && partitions[rightSide] != nil
}

func smallSide(tables [2]*Table) int {
	if tables[rightSide].Rows < tables[leftSide].Rows {
		return rightSide
	}
	return leftSide
}

func choiceOf(tables [2]*Table, partitions [2][][]packed.RowRange, kind Kind) backend.Choice {
	small := smallSide(tables)
	return backend.Choice{
		Small: sizeOf(tables[small], partitions[small]), Large: sizeOf(tables[1-small], partitions[1-small]),
		Partitioned: hasPartitions(partitions), FlagsOnly: !joinkind.Of(kind).Pairs,
	}
}

func sizeOf(table *Table, partitions [][]packed.RowRange) backend.Size {
	size := backend.Size{Rows: table.Rows, Bytes: table.Bytes(), Columns: len(table.Columns)}
	for i := range table.Columns {
		if table.Columns[i].width() == Variable {
			size.Strings++
		}
	}
	size.Copies = copiesOf(table.Rows, partitions)
	return size
}

// copiesOf estimates how many rows share a row's key, from how uneven the partitions are.
// A key's rows fall in one partition together, so the squared deviations of the sizes add
// up to about the sum of the squares of the keys' counts, as in a count sketch. That
// costs no pass over the rows.
func copiesOf(rows int64, partitions [][]packed.RowRange) float64 {
	n := float64(len(partitions))
	if rows == 0 || n < 2 {
		return 1
	}
	var squares float64
	for _, ranges := range partitions {
		deviation := -float64(rows) / n
		for _, r := range ranges {
			deviation += float64(r.Rows)
		}
		squares += deviation * deviation
	}
	const chance = 4 // unique keys hardly ever reach this, even in 8 partitions
	if copies := squares * n / (n - 1) / float64(rows); copies > chance {
		return copies
	}
	return 1
}
