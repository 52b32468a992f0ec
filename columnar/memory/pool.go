package memory

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Alignment is the boundary, in bytes, that a pool's buffers start on.
const Alignment = 256

// Options configure a pool. The zero value is a host pool that starts empty and
// grows as needed.
type Options struct {
	Kind   Kind
	Device *Device // needed for every kind but Host, which ignores it

	InitialBytes int64 // reserved at once, in one piece
	MaximumBytes int64 // the most that the pool holds; 0 is no cap

	// Disabled gives each buffer an allocation of its own, of the exact size, so
	// that sanitizers see overruns. InitialBytes is then ignored.
	Disabled bool
}

// Stats is a pool's use of memory, in bytes.
type Stats struct {
	InUse    int64 // in buffers, each rounded up to Alignment unless the pool is disabled
	Peak     int64 // the largest InUse since the pool was made or ResetPeak was called
	Reserved int64 // taken from the system or the driver
	Growths  int   // times that Allocate had to take more
}

// A Pool hands out buffers from large slabs, so that a loop that allocates the
// same sizes again reaches neither the driver nor the Go heap. Transports map a
// slab into their peers once and then move its buffers without staging.
//
// A Pool is safe for use by several goroutines.
type Pool struct {
	options Options

	mutex    sync.Mutex
	arenas   []*arena
	blocks   blocks
	stats    Stats
	closed   bool
	deferred error // the first failure of Release, for Close to report
}

// NewPool makes a pool. When InitialBytes do not fit, the error is an *OutOfMemoryError.
func NewPool(o Options) (*Pool, error) {
	if err := o.Kind.check(o.Device); err != nil {
		return nil, err
	}
	if o.InitialBytes < 0 || o.MaximumBytes < 0 {
		return nil, fmt.Errorf("a pool's sizes cannot be negative: initial %d, maximum %d",
			o.InitialBytes, o.MaximumBytes)
	}
	if o.Kind == Host {
		o.Device = nil
	}
	if o.Disabled {
		o.InitialBytes = 0
	}
	if o.MaximumBytes > 0 && o.InitialBytes > o.MaximumBytes {
		return nil, fmt.Errorf("the pool's initial size (%s) exceeds its maximum size (%s)",
			size(o.InitialBytes), size(o.MaximumBytes))
	}
	p := &Pool{options: o}
	if initial := min(roundUp(o.InitialBytes, Alignment), p.headroom()); initial > 0 {
		if _, err := p.addSlab(initial); err != nil {
			return nil, p.explain(err, o.InitialBytes)
		}
	}
	return p, nil
}

// Kind returns the kind of the pool's buffers.
func (p *Pool) Kind() Kind { return p.options.Kind }

// Device returns the pool's device, which is nil for the kind Host.
func (p *Pool) Device() *Device { return p.options.Device }

// Allocate returns n bytes with undefined contents. When they do not fit, the
// error is an *OutOfMemoryError and the pool remains usable.
func (p *Pool) Allocate(n int64) (Buffer, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case p.closed:
		return Buffer{}, errors.New("the pool is closed")
	case n < 0:
		return Buffer{}, fmt.Errorf("cannot allocate %d bytes", n)
	case n == 0:
		return Buffer{kind: p.options.Kind, device: p.options.Device}, nil
	}
	size := n
	if !p.options.Disabled {
		size = roundUp(n, Alignment)
	}
	i, found := p.blocks.bestFit(size)
	if !found {
		a, err := p.grow(size)
		if err != nil {
			return Buffer{}, p.explain(err, n)
		}
		i = p.blocks.position(a.first)
		p.stats.Growths++
	}
	taken := p.blocks.take(i, size)
	p.stats.InUse += size
	p.stats.Peak = max(p.stats.Peak, p.stats.InUse)
	return newBuffer(p.options.Kind, p.options.Device, taken.address, n, taken.ticket), nil
}

// Release takes back a buffer from Allocate, given whole or as a slice from its
// start. It does not wait: work already queued on the main stream may still use
// a device buffer, since whatever reuses it is queued later.
//
// An empty buffer is ignored. So is one that the pool does not hold, such as
// one released before, and Close then reports the mistake.
func (p *Pool) Release(b Buffer) {
	if b.length == 0 {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.closed {
		return
	}
	a, size := p.blocks.give(b.address, b.ticket)
	if a == nil {
		p.keep(fmt.Errorf("a buffer of %d bytes was released twice, or to a pool that it did not come from", b.length))
		return
	}
	p.stats.InUse -= size
	if p.options.Disabled {
		p.freeSlab(a)
		p.arenas = slices.DeleteFunc(p.arenas, func(other *arena) bool { return other == a })
	}
}

// Stats returns the pool's current figures.
func (p *Pool) Stats() Stats {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.stats
}

// ResetPeak lowers Peak to what is in use now.
func (p *Pool) ResetPeak() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stats.Peak = p.stats.InUse
}

// Close frees all the pool's memory, released or not. Close the transports that
// carried its buffers first.
func (p *Pool) Close() error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, a := range p.arenas {
		p.freeSlab(a)
	}
	err := p.deferred
	p.arenas, p.blocks, p.closed, p.deferred, p.stats.InUse = nil, blocks{}, true, nil, 0
	return err
}

func (p *Pool) keep(err error) {
	if p.deferred == nil {
		p.deferred = err
	}
}
