package parallel

import (
	"errors"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// leastMapped is a huge page. Smaller arrays come from the Go heap.
const leastMapped = 2 << 20

// Memory holds large arrays that a parallel loop fills, and that are freed together.
//
// Fresh memory costs more than most loops that write it, above all in a virtual machine.
// A pool faults its pages in on one thread. The Go heap may clear them on one thread, takes
// small pages, and lets garbage grow as large as what it holds. Here each array is a
// mapping of its own, whose huge pages appear on the threads that first write them.
//
// The zero value is ready, and is safe for use by several goroutines.
type Memory struct {
	mutex    sync.Mutex
	mappings [][]byte
}

// Make returns n zero values that are valid until m is freed. T must hold no pointers.
// Where the system refuses a mapping they come from the Go heap, so that a shortage ends
// the process as it would anywhere else.
func Make[T any](m *Memory, n int64) []T {
	bytes := n * int64(unsafe.Sizeof(*new(T)))
	if bytes < leastMapped {
		return make([]T, n)
	}
	mapping, err := unix.Mmap(-1, 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return make([]T, n)
	}
	_ = unix.Madvise(mapping, unix.MADV_HUGEPAGE) // small pages are only slower
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.mappings = append(m.mappings, mapping)
	return unsafe.Slice((*T)(unsafe.Pointer(&mapping[0])), n)
}

// Discard gives back early an array that Make returned, or that a slice from its start is of.
func Discard[T any](m *Memory, array []T) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.mappings = slices.DeleteFunc(m.mappings, func(mapping []byte) bool {
		return unsafe.Pointer(&mapping[0]) == unsafe.Pointer(unsafe.SliceData(array)) && unix.Munmap(mapping) == nil
	})
}

// Free gives all arrays back to the system.
func (m *Memory) Free() (err error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, mapping := range m.mappings {
		err = errors.Join(err, unix.Munmap(mapping))
	}
	m.mappings = nil
	return err
}
