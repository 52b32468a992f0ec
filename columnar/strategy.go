package columnar

import (
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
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
// as they lie than after partitioning them.
func (s steps) JoinsInPlace(tables [2]*Table, join Join) bool {
	choice, _ := newChoice([2]backend.Size{sizeOf(tables[leftSide], nil), sizeOf(tables[rightSide], nil)}, join.Kind)
	return s.engine.choose(choice) == packed.Unpartitioned
}

// Force makes every join use one method where it can, so that a test reaches each with any table.
func (s steps) Force(method packed.Method) {
	s.engine.choose = func(backend.Choice) packed.Method { return method }
}

func (e *Engine) chooseBySize(c backend.Choice) packed.Method {
	if !c.Partitioned && c.Small.Rows <= packed.SmallRows {
		return packed.Unpartitioned
	}
	return e.backend.Choose(c)
}

// strategy picks the method and the build side for tables that lie in the given
// partitions, or in none.
func (e *Engine) strategy(tables [2]*Table, partitions [2][][]packed.RowRange, kind Kind) packed.Strategy {
	left, right := sizeOf(tables[leftSide], partitions[leftSide]), sizeOf(tables[rightSide], partitions[rightSide])
	choice, small := newChoice([2]backend.Size{left, right}, kind)
	choice.Partitioned = partitions[leftSide] != nil && partitions[rightSide] != nil
	if !choice.Partitioned || e.choose(choice) == packed.Unpartitioned {
		return packed.Strategy{Method: packed.Unpartitioned, Build: small}
	}
	// A partition's table chains the rows of one key, and a long chain keeps one thread
	// busy while the others wait. So few copies count as much as few rows. Between
	// similar sides, the left one is more often that of unique keys.
	if choice.FlagsOnly || float64(left.Rows)*left.Copies > 2*float64(right.Rows)*right.Copies {
		return packed.Strategy{Method: packed.Partitioned, Build: rightSide}
	}
	return packed.Strategy{Method: packed.Partitioned, Build: leftSide}
}

func newChoice(sizes [2]backend.Size, kind Kind) (choice backend.Choice, small int) {
	if sizes[rightSide].Rows < sizes[leftSide].Rows {
		small = rightSide
	}
	return backend.Choice{Small: sizes[small], Large: sizes[1-small], FlagsOnly: !joinkind.Of(kind).Pairs}, small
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
