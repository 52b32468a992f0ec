package gpu

import (
	"unsafe"

	"github.com/shufflebench/shufflebench/columnar/memory"
)

// staging is pinned memory through which descriptions of work reach the device
// and counts come back. A kernel does the copying: the copy engines would queue
// these few bytes behind a spill's gigabytes. Each Sync frees all of it.
type staging struct {
	pool   *memory.Pool
	buffer memory.Buffer
	used   int64
}

var (
	copyWords = kernel{"staging", "copy_words"}
	pickWords = kernel{"staging", "pick_words"}
)

// padded keeps each part of an upload aligned for any load.
func padded(n int) int64 { return (int64(n) + 15) &^ 15 }

// stage gives n pinned bytes for the work queued next.
func (b *Backend) stage(n int64) (buffer memory.Buffer, err error) {
	s := &b.staging
	if s.used+n > s.buffer.Len() {
		if err := b.Sync(); err != nil {
			return buffer, err
		}
	}
	if 4*n > s.buffer.Len() { // room for several, so that none has to wait
		if err := b.growStaging(max(8*n, 1<<20)); err != nil {
			return buffer, err
		}
	}
	s.used += n
	return s.buffer.Slice(s.used-n, n), nil
}

func (b *Backend) growStaging(n int64) (err error) {
	if err := b.Sync(); err != nil {
		return err
	}
	if err := b.freeStaging(); err != nil {
		return err
	}
	s := &b.staging
	if s.pool, err = memory.NewPool(memory.Options{Kind: memory.Pinned, Device: b.pool.Device()}); err != nil {
		return err
	}
	s.buffer, err = s.pool.Allocate(n)
	return err
}

func (b *Backend) freeStaging() error {
	pool := b.staging.pool
	if b.staging = (staging{}); pool == nil {
		return nil
	}
	return pool.Close()
}

// A part is one array of an upload.
type part struct {
	bytes   []byte
	address *uint64 // set to where the bytes are on the device
}

// array is a part made of values that hold no Go pointer.
func array[T any](address *uint64, values []T) part {
	var zero T
	first := (*byte)(unsafe.Pointer(unsafe.SliceData(values)))
	return part{bytes: unsafe.Slice(first, len(values)*int(unsafe.Sizeof(zero))), address: address}
}

// counters is a part made of n 64-bit zeros.
func counters(address *uint64, n int) part { return part{bytes: make([]byte, 8*n), address: address} }

// upload queues one copy of parts into a buffer for the caller to release, and
// sets each part's address.
func (b *Backend) upload(parts ...part) (memory.Buffer, error) {
	var size int64
	for _, part := range parts {
		size += padded(len(part.bytes))
	}
	pinned, err := b.stage(size)
	if err != nil {
		return memory.Buffer{}, err
	}
	buffer, err := b.pool.Allocate(size)
	if err != nil {
		return buffer, err
	}
	var at int64
	for _, part := range parts {
		copy(pinned.Bytes()[at:], part.bytes)
		*part.address = address(buffer) + uint64(at)
		at += padded(len(part.bytes))
	}
	if err := b.launch(copyWords, threadEach(size/8), address(buffer), address(pinned), uint64(size/8)); err != nil {
		b.pool.Release(buffer)
		return memory.Buffer{}, err
	}
	return buffer, nil
}

// download waits for all queued work and gives n bytes from the device, which
// are good until the next upload.
func (b *Backend) download(from uint64, n int) (memory.Buffer, error) {
	pinned, err := b.stage(padded(n))
	if err != nil {
		return pinned, err
	}
	words := int64(n+7) / 8
	if err := b.launch(copyWords, threadEach(words), address(pinned), from, uint64(words)); err != nil {
		return pinned, err
	}
	return pinned, b.Sync()
}

// counter downloads one uploaded counter.
func (b *Backend) counter(from uint64) (int64, error) {
	pinned, err := b.download(from, 8)
	if err != nil {
		return 0, err
	}
	return memory.View[int64](pinned)[0], nil
}
