package memory

import (
	"fmt"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

// A Buffer refers to a run of bytes, as a slice does: copies and slices of it
// share the memory. The zero value is an empty host buffer.
type Buffer struct {
	host    *byte // the first byte for host kinds; it keeps Go memory alive
	address uintptr
	length  int64
	device  *Device
	ticket  uint32 // tells this allocation from others at the same address
	kind    Kind
}

// escape is never set. Wrap's use of it makes the compiler put wrapped memory
// in the heap, where its address cannot change as a stack's does.
var escape struct {
	enabled bool
	to      *byte
}

// Wrap returns a host buffer that borrows b.
func Wrap(b []byte) Buffer {
	first := unsafe.SliceData(b)
	if escape.enabled {
		escape.to = first
	}
	return Buffer{host: first, address: uintptr(unsafe.Pointer(first)), length: int64(len(b))}
}

// WrapDevice returns a buffer that borrows n bytes of memory allocated in d's
// primary context. Work that other streams do on it must be finished.
func WrapDevice(d *Device, address uintptr, n int64) Buffer {
	return Buffer{address: address, length: n, device: d, kind: GPU}
}

func newBuffer(kind Kind, d *Device, address uintptr, n int64, ticket uint32) Buffer {
	b := Buffer{address: address, length: n, device: d, ticket: ticket, kind: kind}
	if !kind.onDevice() {
		b.host = (*byte)(native.Pointer(address))
	}
	return b
}

// Len returns the length in bytes.
func (b Buffer) Len() int64 { return b.length }

// Kind returns where the bytes live.
func (b Buffer) Kind() Kind { return b.kind }

// OnDevice reports whether the kind is GPU or Managed.
func (b Buffer) OnDevice() bool { return b.kind.onDevice() }

// Device returns the buffer's device, which is nil for the kind Host.
func (b Buffer) Device() *Device { return b.device }

// Address returns the address of the first byte.
func (b Buffer) Address() uintptr { return b.address }

// Bytes returns the memory of a host or pinned buffer, and nil for one on a device.
func (b Buffer) Bytes() []byte {
	if b.host == nil {
		return nil
	}
	return unsafe.Slice(b.host, b.length)
}

// Slice returns the n bytes from offset on. Like a slice expression, it panics
// when they are out of range.
func (b Buffer) Slice(offset, n int64) Buffer {
	if offset < 0 || n < 0 || n > b.length-offset {
		panic(fmt.Sprintf("memory: %d bytes at offset %d are outside a buffer of %d", n, offset, b.length))
	}
	if n == 0 {
		b.host = nil // a pointer past the end would keep a neighbour alive
	} else if b.host != nil {
		b.host = (*byte)(unsafe.Add(unsafe.Pointer(b.host), offset))
	}
	b.address += uintptr(offset)
	b.length = n
	return b
}

// Number is the fixed-width types that View accepts.
type Number interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// View returns the whole values in a host or pinned buffer without copying
// them, and nil for a buffer on a device.
func View[T Number](b Buffer) []T {
	n := b.length / int64(unsafe.Sizeof(T(0)))
	if b.host == nil || n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(b.host)), n)
}
