// Package slab takes large blocks of memory from the system or the GPU driver,
// and shares them with other processes on the machine.
//
// Pools cut slabs into buffers. A transport finds the slab under a buffer by
// its address, exports it to a peer once, and from then on names the buffer by
// slab and offset.
package slab

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/native"
)

// A Kind says where memory lives.
type Kind uint8

// The kinds of memory. All but Host need a device.
const (
	Host Kind = iota
	Pinned
	GPU
	Managed
)

// ErrNoMemory is in the chain of an error from New when memory ran short.
var ErrNoMemory = errors.New("out of memory")

// A Slab is one allocation. It starts on a boundary of at least 256 bytes.
type Slab struct {
	id        uint64
	kind      Kind
	device    *cuda.Device
	address   uintptr
	size      int64
	file      int // the memory file behind a host slab, or -1
	transient bool
	release   func() error

	exported, freed atomic.Bool
}

var lastID, frees atomic.Uint64

// New allocates size > 0 bytes. Transient marks a slab that is freed soon after
// use, so peers must not keep it mapped.
func New(kind Kind, device *cuda.Device, size int64, transient bool) (*Slab, error) {
	s := &Slab{id: lastID.Add(1), kind: kind, device: device, size: size, file: -1, transient: transient}
	var err error
	switch kind {
	case Host:
		err = s.allocateHost()
	case Pinned:
		err = s.allocatePinned()
	case GPU:
		err = s.allocateGPU()
	case Managed:
		err = s.allocateManaged()
	}
	if cuda.IsOutOfMemory(err) {
		return nil, ErrNoMemory
	}
	if err != nil {
		return nil, err
	}
	register(s)
	return s, nil
}

// Free gives the memory back. A second Free does nothing.
func (s *Slab) Free() error {
	if s.freed.Swap(true) {
		return nil
	}
	unregister(s)
	if hook := beforeFree.Load(); hook != nil {
		(*hook)(s.address, s.size)
	}
	if s.exported.Load() {
		frees.Add(1)
	}
	return s.release()
}

var beforeFree atomic.Pointer[func(uintptr, int64)]

// BeforeFree sets the one function that is told of each slab about to be freed.
// It is for a library that keeps memory registered by address.
func BeforeFree(hook func(address uintptr, size int64)) { beforeFree.Store(&hook) }

// Frees counts the exported slabs that were freed. When it changes, a transport
// looks for Freed among those it exported and tells its peers to unmap them.
func Frees() uint64 { return frees.Load() }

// ID is never zero and never reused within the process.
func (s *Slab) ID() uint64 { return s.id }

// Address returns the address of the first byte.
func (s *Slab) Address() uintptr { return s.address }

// Size returns the length in bytes.
func (s *Slab) Size() int64 { return s.size }

// OnDevice reports whether the slab is GPU or managed memory.
func (s *Slab) OnDevice() bool { return s.kind == GPU || s.kind == Managed }

// Bytes returns the memory of a host slab, and nil for one on a device.
func (s *Slab) Bytes() []byte {
	if s.OnDevice() {
		return nil
	}
	return hostBytes(s.address, s.size)
}

// Transient reports whether peers must unmap the slab after each use.
func (s *Slab) Transient() bool { return s.transient }

// Shareable reports whether Export can work. It cannot for managed memory, or
// for host memory on a system that refused a memory file.
func (s *Slab) Shareable() bool { return s.kind == GPU || s.file >= 0 }

// Exported reports whether a peer may have the slab mapped.
func (s *Slab) Exported() bool { return s.exported.Load() }

// Freed reports whether Free was called.
func (s *Slab) Freed() bool { return s.freed.Load() }

func hostBytes(address uintptr, n int64) []byte {
	return unsafe.Slice((*byte)(native.Pointer(address)), n)
}
