// Package owned keeps track of buffers that go back to their pool together.
package owned

import "github.com/shufflebench/shufflebench/columnar/memory"

// Buffers is a set of buffers from one pool. The zero value has no pool, and
// can only be released.
type Buffers struct {
	pool *memory.Pool
	held []memory.Buffer
}

// In returns an empty set that allocates from pool.
func In(pool *memory.Pool) Buffers { return Buffers{pool: pool} }

// Pool returns the pool that the buffers come from.
func (b *Buffers) Pool() *memory.Pool { return b.pool }

// Allocate returns n bytes, not zeroed, that live until Release.
func (b *Buffers) Allocate(n int64) (memory.Buffer, error) {
	// Kernels read strings and bitmaps in aligned words, the last one too.
	buffer, err := b.pool.Allocate((n + 7) &^ 7)
	if err != nil || n == 0 {
		return memory.Buffer{}, err
	}
	b.held = append(b.held, buffer)
	return buffer.Slice(0, n), nil
}

// Take hands all the buffers to the caller, and leaves the set empty.
func (b *Buffers) Take() Buffers {
	taken := *b
	b.held = nil
	return taken
}

// Release gives the buffers back. The set can be used again.
func (b *Buffers) Release() {
	for _, buffer := range b.held {
		b.pool.Release(buffer)
	}
	b.held = nil
}
