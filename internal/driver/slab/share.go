package slab

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

// HandleBytes is the size of a Handle.
const HandleBytes = 96

// A Handle describes a slab to another process on the machine.
type Handle [HandleBytes]byte

// Where a Handle keeps its fields. The address is zero for a host slab.
const (
	atID      = 0
	atSize    = 8
	atProcess = 16
	atAddress = 24
	atIPC     = 32
)

// process tells this process from others. A process ID would not, across PID namespaces.
var process = rand.Uint64()

func (h *Handle) get(at int) uint64        { return binary.LittleEndian.Uint64(h[at:]) }
func (h *Handle) set(at int, value uint64) { binary.LittleEndian.PutUint64(h[at:], value) }

// ID returns the slab's ID in the process that exported it.
func (h *Handle) ID() uint64 { return h.get(atID) }

// Size returns the slab's length in bytes.
func (h *Handle) Size() int64 { return int64(h.get(atSize)) }

// OnDevice reports whether the slab is GPU memory.
func (h *Handle) OnDevice() bool { return h.get(atAddress) != 0 }

// Export returns what a peer needs for Import. For a host slab that includes a
// file descriptor, to be passed over a Unix socket and not closed; otherwise it is -1.
func (s *Slab) Export() (h Handle, file int, err error) {
	if !s.Shareable() {
		return h, -1, errors.New("this memory cannot be shared with another process")
	}
	h.set(atID, s.id)
	h.set(atSize, uint64(s.size))
	h.set(atProcess, process)
	if s.kind == GPU {
		ipc, err := s.device.Export(s.address)
		if err != nil {
			return h, -1, err
		}
		h.set(atAddress, uint64(s.address))
		copy(h[atIPC:], ipc[:])
	}
	s.exported.Store(true)
	return h, s.file, nil
}

// A Mapping is a peer's slab in this process's address space.
type Mapping struct {
	address uintptr
	bytes   []byte
	unmap   func() error // nil when there is nothing to undo
}

// Import maps an exported slab, which may also come from this process. A host
// slab needs its file, which the caller may close afterwards. A GPU slab needs
// the device that will read it.
func Import(h Handle, file int, device *cuda.Device) (*Mapping, error) {
	if h.OnDevice() {
		return importGPU(h, device)
	}
	var status unix.Stat_t
	if err := unix.Fstat(file, &status); err != nil {
		return nil, fmt.Errorf("mapping a peer's memory: %w", err)
	}
	size := h.Size()
	if size <= 0 || size > status.Size {
		return nil, fmt.Errorf("a peer offered %d bytes of memory in a file of %d", size, status.Size)
	}
	address, err := mapAligned(file, size)
	if err != nil {
		return nil, fmt.Errorf("mapping a peer's memory: %w", err)
	}
	return &Mapping{
		address: address, bytes: hostBytes(address, size), unmap: func() error { return unmap(address, size) },
	}, nil
}

func importGPU(h Handle, device *cuda.Device) (*Mapping, error) {
	if device == nil {
		return nil, errors.New("a peer offered GPU memory to a rank that has no GPU")
	}
	if h.get(atProcess) == process {
		return &Mapping{address: uintptr(h.get(atAddress))}, nil
	}
	address, err := device.Import(cuda.IPCHandle(h[atIPC:]))
	if err != nil {
		return nil, fmt.Errorf("mapping a peer's GPU memory: %w", err)
	}
	return &Mapping{address: address, unmap: func() error { return device.Unmap(address) }}, nil
}

// Address returns the address of the slab's first byte in this process.
func (m *Mapping) Address() uintptr { return m.address }

// Bytes returns the memory of a host slab, and nil for a GPU slab.
func (m *Mapping) Bytes() []byte { return m.bytes }

// Pin page-locks the mapping of a host slab until Close, so that the device
// copies from it at full speed and without blocking.
func (m *Mapping) Pin(device *cuda.Device) error {
	address, unmap := m.address, m.unmap
	if err := device.Register(address, int64(len(m.bytes))); err != nil {
		return fmt.Errorf("pinning a peer's memory: %w", err)
	}
	m.unmap = func() error { return errors.Join(device.Unregister(address), unmap()) }
	return nil
}

// Close unmaps the slab. No queued copy may still use it.
func (m *Mapping) Close() error {
	undo := m.unmap
	*m = Mapping{}
	if undo == nil {
		return nil
	}
	return undo()
}
