package slab

import (
	"cmp"
	"slices"
	"sync"
)

// live holds every slab of the process in address order. Host and device
// memory share one address space, so no two overlap.
var live struct {
	sync.RWMutex
	slabs []*Slab
}

func search(address uintptr) (int, bool) {
	return slices.BinarySearchFunc(live.slabs, address, func(s *Slab, address uintptr) int {
		return cmp.Compare(s.address, address)
	})
}

func register(s *Slab) {
	live.Lock()
	defer live.Unlock()
	i, _ := search(s.address)
	live.slabs = slices.Insert(live.slabs, i, s)
}

func unregister(s *Slab) {
	live.Lock()
	defer live.Unlock()
	i, _ := search(s.address)
	live.slabs = slices.Delete(live.slabs, i, i+1)
}

// Find returns the slab that holds all n bytes at address, and their offset in
// it. For any other memory it returns nil. It does not allocate.
func Find(address uintptr, n int64) (s *Slab, offset int64) {
	live.RLock()
	defer live.RUnlock()
	i, exact := search(address)
	if !exact {
		i--
	}
	if i < 0 {
		return nil, 0
	}
	s = live.slabs[i]
	offset = int64(address - s.address)
	if offset >= s.size || n > s.size-offset {
		return nil, 0
	}
	return s, offset
}
