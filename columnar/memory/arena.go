package memory

import (
	"cmp"
	"slices"

	"github.com/shufflebench/shufflebench/internal/slab"
)

// An arena keeps the books of one slab. They are kept apart from the memory,
// which may be on a GPU. The blocks cover the slab in address order, and no two
// free ones are neighbours. A job has few buffers and they are large, so a
// slice is quicker than a tree, and once grown it allocates nothing.
type arena struct {
	slab   *slab.Slab
	blocks []block
}

type block struct {
	address uintptr
	size    int64
	ticket  uint32 // 0: free
}

func newArena(s *slab.Slab) *arena {
	return &arena{slab: s, blocks: []block{{address: s.Address(), size: s.Size()}}}
}

func (a *arena) empty() bool { return len(a.blocks) == 1 && a.blocks[0].ticket == 0 }

// bestFit returns the smallest free block of at least size bytes, or a nil arena.
func bestFit(arenas []*arena, size int64) (best *arena, index int) {
	for _, a := range arenas {
		for i, b := range a.blocks {
			if b.ticket == 0 && b.size >= size && (best == nil || b.size < best.blocks[index].size) {
				best, index = a, i
			}
		}
	}
	return best, index
}

// take hands out the start of free block i.
func (a *arena) take(i int, size int64, ticket uint32) uintptr {
	free := a.blocks[i]
	a.blocks[i] = block{free.address, size, ticket}
	if free.size > size {
		a.blocks = slices.Insert(a.blocks, i+1, block{address: free.address + uintptr(size), size: free.size - size})
	}
	return free.address
}

// give frees the block with this address and ticket and returns its size, or 0
// if the arena has no such block.
func (a *arena) give(address uintptr, ticket uint32) int64 {
	i, found := slices.BinarySearchFunc(a.blocks, address, func(b block, address uintptr) int {
		return cmp.Compare(b.address, address)
	})
	if !found || ticket == 0 || a.blocks[i].ticket != ticket {
		return 0
	}
	size := a.blocks[i].size
	a.blocks[i].ticket = 0
	a.joinNext(i)
	a.joinNext(i - 1)
	return size
}

// joinNext makes one block of i and its successor if both exist and are free.
func (a *arena) joinNext(i int) {
	if i >= 0 && i+1 < len(a.blocks) && a.blocks[i].ticket == 0 && a.blocks[i+1].ticket == 0 {
		a.blocks[i].size += a.blocks[i+1].size
		a.blocks = slices.Delete(a.blocks, i+1, i+2)
	}
}
