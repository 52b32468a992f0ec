package host

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// The cost model. A lookup in a table beyond L2 waits for memory, and prefetching hides only
// part of that. Partitioning avoids the wait, but moves every column of every row. Costs are
// in moves of one 8-byte value through a [combiner].
const (
	// missCost is what a row of either side pays for a table beyond L2.
	missCost = 2.7
	// stagedCost is a move of a narrower value, which goes through a [stage].
	stagedCost = 1.5
	// stringCost is a string's moves: its length, its start and its text.
	stringCost = 6
	// manyPairs is the pairs for each row from which writing them is most of a join.
	manyPairs = 16
)

// Choose implements [backend.Backend].
func (b *Backend) Choose(c backend.Choice) packed.Method {
	small, large := c.Small, c.Large
	rows := float64(small.Rows + large.Rows)
	switch {
	case small.Rows*tableRowBytes <= cachedBytes:
	case !c.FlagsOnly && min(small.Copies, large.Copies) > 1 && c.MostPairs() > manyPairs*rows:
		// Only the unpartitioned join shares its work among threads by pairs.
	case c.Partitioned:
		return packed.Partitioned
	case c.FlagsOnly: // which a partition's table sets one row at a time
	case moveCost(small)+moveCost(large) < missCost*rows:
		return packed.Partitioned
	}
	return packed.Unpartitioned
}

// moveCost is the cost of partitioning a table. Its size does not say how wide each column is,
// so unless the columns average 8 bytes, all count as narrow.
func moveCost(s backend.Size) float64 {
	values, words := float64(s.Rows)*float64(s.Columns-s.Strings), float64(s.Bytes)/8
	if words < values {
		words = stagedCost * values
	}
	return words + stringCost*float64(s.Rows)*float64(s.Strings)
}
