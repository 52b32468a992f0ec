package gpu

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// Choose implements [backend.Backend].
func (b *Backend) Choose(backend.Choice) packed.Method { return packed.Partitioned }

// Build implements [backend.Backend].
func (b *Backend) Build(backend.Match, backend.Allocator) (backend.HashTable, error) { panic("todo") }

// GatherStrings implements [backend.Backend].
func (b *Backend) GatherStrings(backend.StringGather, backend.Allocator) (memory.Buffer, error) {
	panic("todo")
}
