package host

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// Choose implements [backend.Backend].
func (b *Backend) Choose(c backend.Choice) packed.Method {
	if c.Small.Rows <= partitionRows {
		return packed.Unpartitioned
	}
	return packed.Partitioned
}
