package gpu

import (
	"math"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// Choose implements [backend.Backend].
func (b *Backend) Choose(c backend.Choice) packed.Method {
	if c.Small.Rows <= packed.SmallRows || c.FlagsOnly && meetOften(c.Small, c.Large) {
		return packed.Unpartitioned
	}
	return packed.Partitioned
}

// meetOften reports whether the partitioned join could take more than linear time to set
// flags. It runs a key's probe rows past each chunk of that key's build rows, which costs
// little beside writing their pairs, but a semi or anti join writes none.
func meetOften(a, b backend.Size) bool {
	const chunkRows, affordable = 1024, 4 // passes over the input
	// By Cauchy and Schwarz, there are no more pairs than this.
	pairs := math.Sqrt(float64(a.Rows) * a.Copies * float64(b.Rows) * b.Copies)
	return pairs/chunkRows > affordable*float64(a.Rows+b.Rows)
}
