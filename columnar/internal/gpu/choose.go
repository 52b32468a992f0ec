package gpu

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// Choose implements [backend.Backend].
func (b *Backend) Choose(c backend.Choice) packed.Method {
	if c.IsLopsided() && c.Small.Rows <= packed.SmallRows(true) || c.FlagsOnly && meetOften(c) {
		return packed.Unpartitioned
	}
	// The costs are rough, and the partitioned join's depend less on the data.
	if !c.Partitioned && !c.FlagsOnly && unpartitionedCost(c.Small, c.Large) < 0.8*partitionedCost(c.Small, c.Large) {
		return packed.Unpartitioned
	}
	return packed.Partitioned
}

// The picoseconds that a row takes in each step on an H100, if all rows of the larger side
// match. Only their ratios matter.
const (
	insertCost, probeCost = 96, 55 // with a table that outgrows L2
	joinCost              = 35     // within a partition
	scatterCost           = 7      // of a column
	nearCost, farCost     = 10, 36 // a random read within a partition, and one from memory
)

// unpartitionedCost has each column of the small side read at random, and a string twice.
// The large side is read in order, which is why this wins where that one is wide.
func unpartitionedCost(small, large backend.Size) float64 {
	return float64(small.Rows*insertCost + large.Rows*int64(probeCost+farCost*(small.Columns-1+small.Strings)))
}

// partitionedCost includes the scatter, which leaves strings where they are.
func partitionedCost(small, large backend.Size) float64 {
	strings := small.Strings + large.Strings
	gathers := nearCost*(small.Columns+large.Columns-strings) + 2*farCost*strings
	values := small.Rows*int64(small.Columns) + large.Rows*int64(large.Columns)
	return float64(values*scatterCost + large.Rows*int64(joinCost+gathers))
}

// meetOften reports whether the partitioned join could take more than linear time to set
// flags. It runs a key's probe rows past each chunk of that key's build rows, which costs
// little beside writing their pairs, but a semi or anti join writes none.
func meetOften(c backend.Choice) bool {
	const chunkRows, affordable = 1024, 4 // passes over the input
	return c.MostPairs()/chunkRows > affordable*float64(c.Small.Rows+c.Large.Rows)
}
