package memory

import (
	"cmp"

	"github.com/google/btree"

	"github.com/shufflebench/shufflebench/internal/slab"
)

// An arena is one slab, cut into blocks. They cover it in address order, and no two
// free ones are neighbours.
type arena struct {
	slab  *slab.Slab
	first *block
}

func (a *arena) empty() bool { return a.first.ticket == 0 && a.first.next == nil }

type block struct {
	arena          *arena
	address        uintptr
	size           int64
	ticket         uint32 // 0: free
	previous, next *block
}

// blocks keeps the books of a pool's arenas, apart from their memory, which may be on a
// GPU. A wide table has tens of thousands of buffers, and takes and returns them inside
// the timing. So no operation looks at all blocks, and once grown, none allocates.
type blocks struct {
	free  *btree.BTreeG[*block] // by size, and then oldest slab and lowest address first
	used  map[uintptr]*block
	spare []*block
	// wanted is the key of a search, kept here so that it is not allocated each time.
	wanted *block
}

func newBlocks() blocks {
	const degree = 8
	slabID := func(b *block) uint64 {
		if b.arena == nil {
			return 0
		}
		return b.arena.slab.ID()
	}
	less := func(a, b *block) bool {
		if a.size != b.size {
			return a.size < b.size
		}
		return cmp.Or(cmp.Compare(slabID(a), slabID(b)), cmp.Compare(a.address, b.address)) < 0
	}
	return blocks{free: btree.NewG(degree, less), used: map[uintptr]*block{}, wanted: &block{}}
}

func (s *blocks) addArena(memory *slab.Slab) *arena {
	a := &arena{slab: memory}
	a.first = &block{arena: a, address: memory.Address(), size: memory.Size()}
	s.free.ReplaceOrInsert(a.first)
	return a
}

// bestFit returns the smallest free block of at least size bytes, or nil.
func (s *blocks) bestFit(size int64) (best *block) {
	s.wanted.size = size
	s.free.AscendGreaterOrEqual(s.wanted, func(b *block) bool {
		best = b
		return false
	})
	return best
}

// take hands out the start of a free block.
func (s *blocks) take(b *block, size int64, ticket uint32) uintptr {
	s.free.Delete(b)
	if b.size > size {
		rest := s.newBlock()
		*rest = block{arena: b.arena, address: b.address + uintptr(size), size: b.size - size, previous: b, next: b.next}
		if b.next != nil {
			b.next.previous = rest
		}
		b.size, b.next = size, rest
		s.free.ReplaceOrInsert(rest)
	}
	b.ticket, s.used[b.address] = ticket, b
	return b.address
}

func (s *blocks) newBlock() *block {
	if len(s.spare) == 0 {
		return &block{}
	}
	b := s.spare[len(s.spare)-1]
	s.spare = s.spare[:len(s.spare)-1]
	return b
}

// give frees the block with this address and ticket, and returns its arena and size. The
// arena is nil if there is no such block.
func (s *blocks) give(address uintptr, ticket uint32) (*arena, int64) {
	b := s.used[address]
	if b == nil || b.ticket != ticket {
		return nil, 0
	}
	delete(s.used, address)
	size := b.size
	b.ticket = 0
	if b.next != nil && b.next.ticket == 0 {
		s.free.Delete(b.next)
		s.absorbNext(b)
	}
	if b.previous != nil && b.previous.ticket == 0 {
		b = b.previous
		s.free.Delete(b)
		s.absorbNext(b)
	}
	s.free.ReplaceOrInsert(b)
	return b.arena, size
}

// absorbNext makes one block of b and its successor. Neither may be in the tree.
func (s *blocks) absorbNext(b *block) {
	next := b.next
	if b.size, b.next = b.size+next.size, next.next; b.next != nil {
		b.next.previous = b
	}
	s.spare = append(s.spare, next)
}
