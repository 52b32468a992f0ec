package memory

import (
	"errors"
	"math"
	"slices"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
)

const (
	// largestSpare bounds what a pool takes beyond the request at hand. The rest
	// of a GPU may be another worker's share.
	largestSpare = 128 << 20
	// uncheckedBytes is the size up to which a disabled host pool does not look
	// at free memory first, which would take longer than the allocation.
	uncheckedBytes = 16 << 20
)

var errAtMaximum = errors.New("the pool is at its maximum size")

// grow adds a slab of at least size bytes. It takes some more if it can, so
// that slowly rising sizes do not each cost a slab.
func (p *Pool) grow(size int64) (*arena, error) {
	if !p.options.Disabled {
		spare := min(max(size/8, p.stats.Reserved/4-size), largestSpare)
		generous := min(roundUp(min(size, math.MaxInt64-spare)+spare, slab.HugePageBytes), p.headroom())
		if generous > size {
			if a, err := p.addSlab(generous); !errors.Is(err, slab.ErrNoMemory) {
				return a, err
			}
		}
	}
	a, err := p.addSlab(size)
	if err != nil && p.dropIdleSlabs() {
		return p.addSlab(size)
	}
	return a, err
}

// headroom returns how much the cap lets the pool grow.
func (p *Pool) headroom() int64 {
	if p.options.MaximumBytes == 0 {
		return math.MaxInt64
	}
	room := p.options.MaximumBytes - p.stats.Reserved
	if p.options.Disabled {
		return room
	}
	return room / Alignment * Alignment
}

func (p *Pool) addSlab(size int64) (*arena, error) {
	o := p.options
	if size > p.headroom() {
		return nil, errAtMaximum
	}
	// Linux answers a shortage of host memory by killing a process, not with an error.
	if !o.Kind.onDevice() && (!o.Disabled || size > uncheckedBytes) {
		room, err := slab.HostRoom(p.stats.Reserved)
		if err != nil {
			return nil, err
		}
		if size > room {
			return nil, slab.ErrNoMemory
		}
	}
	s, err := slab.New(slab.Kind(o.Kind), (*cuda.Device)(o.Device), size, o.Disabled)
	if err != nil {
		return nil, err
	}
	a := p.blocks.addArena(s)
	p.arenas = append(p.arenas, a)
	p.stats.Reserved += size
	return a, nil
}

// dropIdleSlabs frees the slabs that hold no buffer and that no peer has
// mapped, and reports whether there were any.
func (p *Pool) dropIdleSlabs() bool {
	before := len(p.arenas)
	p.arenas = slices.DeleteFunc(p.arenas, func(a *arena) bool {
		idle := a.empty() && !a.slab.Exported()
		if idle {
			p.freeSlab(a)
		}
		return idle
	})
	return len(p.arenas) < before
}

func (p *Pool) freeSlab(a *arena) {
	p.blocks.removeFree(a.first)
	p.stats.Reserved -= a.slab.Size()
	p.keep(a.slab.Free())
}

// explain turns a shortage into an *OutOfMemoryError and leaves other errors alone.
func (p *Pool) explain(err error, requested int64) error {
	capped := errors.Is(err, errAtMaximum)
	if !capped && !errors.Is(err, slab.ErrNoMemory) {
		return err
	}
	e := &OutOfMemoryError{Kind: p.options.Kind, Requested: requested, InUse: p.stats.InUse, Reserved: p.stats.Reserved}
	e.Available, _ = Available(p.options.Kind, p.options.Device)
	if capped {
		e.Maximum = p.options.MaximumBytes
	}
	return e
}

// roundUp returns the next multiple of unit, or the largest int64 on overflow.
func roundUp(n, unit int64) int64 {
	if n > math.MaxInt64-unit {
		return math.MaxInt64
	}
	return (n + unit - 1) / unit * unit
}
