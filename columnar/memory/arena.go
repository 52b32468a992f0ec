package memory

import (
	"slices"
	"sort"

	"github.com/shufflebench/shufflebench/internal/driver/slab"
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
// GPU. Buffers come and go inside the timing: one in a ping-pong of some hundred
// nanoseconds, where a tree and a map would show, and tens of thousands for a wide
// table, where a search through all blocks would. Once grown, it allocates nothing.
type blocks struct {
	// free is in the order of before. It stays short, since neighbours merge.
	free []*block
	// used holds a block at its ticket modulo the length, a power of two. It is at most half full.
	used       []*block
	usedCount  int
	lastTicket uint32
	spare      []*block
}

// before orders blocks by size, and then the oldest slab and the lowest address first.
func (b *block) before(other *block) bool {
	switch {
	case b.size != other.size:
		return b.size < other.size
	case b.arena != other.arena:
		return b.arena.slab.ID() < other.arena.slab.ID()
	}
	return b.address < other.address
}

func (s *blocks) position(b *block) int {
	return sort.Search(len(s.free), func(i int) bool { return !s.free[i].before(b) })
}

func (s *blocks) addFree(b *block) { s.free = slices.Insert(s.free, s.position(b), b) }

// removeFree does nothing if b is in use.
func (s *blocks) removeFree(b *block) {
	if i := s.position(b); b.ticket == 0 {
		s.free = slices.Delete(s.free, i, i+1)
	}
}

// replaceFree puts b in place of free block i. Usually that is where it belongs.
func (s *blocks) replaceFree(i int, b *block) {
	if (i == 0 || s.free[i-1].before(b)) && (i == len(s.free)-1 || b.before(s.free[i+1])) {
		s.free[i] = b
		return
	}
	s.free = slices.Delete(s.free, i, i+1)
	s.addFree(b)
}

func (s *blocks) addArena(memory *slab.Slab) *arena {
	a := &arena{slab: memory}
	a.first = &block{arena: a, address: memory.Address(), size: memory.Size()}
	s.addFree(a.first)
	return a
}

// bestFit returns the place of the smallest free block of at least size bytes.
func (s *blocks) bestFit(size int64) (i int, found bool) {
	i = sort.Search(len(s.free), func(i int) bool { return s.free[i].size >= size })
	return i, i < len(s.free)
}

// take makes the start of free block i a used one of that size, with a ticket of its own.
func (s *blocks) take(i int, size int64) *block {
	b := s.free[i]
	if b.size == size {
		s.free = slices.Delete(s.free, i, i+1)
	} else {
		rest := s.newBlock()
		*rest = block{
			arena: b.arena, address: b.address + uintptr(size),
			size: b.size - size, previous: b, next: b.next,
		}
		if b.next != nil {
			b.next.previous = rest
		}
		b.size, b.next = size, rest
		s.replaceFree(i, rest)
	}
	if s.usedCount++; 2*s.usedCount > len(s.used) {
		s.growUsed()
	}
	for s.lastTicket++; s.lastTicket == 0 || *s.slot(s.lastTicket) != nil; {
		s.lastTicket++
	}
	b.ticket, *s.slot(s.lastTicket) = s.lastTicket, b
	return b
}

func (s *blocks) slot(ticket uint32) **block { return &s.used[int(ticket)&(len(s.used)-1)] }

// growUsed doubles the table. Tickets that had different slots still do.
func (s *blocks) growUsed() {
	old := s.used
	s.used = make([]*block, max(2*len(old), 64))
	for _, b := range old {
		if b != nil {
			*s.slot(b.ticket) = b
		}
	}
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
	if s.usedCount == 0 {
		return nil, 0
	}
	b := *s.slot(ticket)
	if b == nil || b.ticket != ticket || b.address != address {
		return nil, 0
	}
	size := b.size
	b.ticket, *s.slot(ticket) = 0, nil
	s.usedCount--
	if b.previous != nil && b.previous.ticket == 0 {
		b = b.previous
		s.removeFree(b)
		s.absorbNext(b)
	}
	if b.next != nil && b.next.ticket == 0 {
		i := s.position(b.next)
		s.absorbNext(b)
		s.replaceFree(i, b)
	} else {
		s.addFree(b)
	}
	return b.arena, size
}

// absorbNext makes one block of b and its successor.
func (s *blocks) absorbNext(b *block) {
	next := b.next
	if b.size, b.next = b.size+next.size, next.next; b.next != nil {
		b.next.previous = b
	}
	s.spare = append(s.spare, next)
}
