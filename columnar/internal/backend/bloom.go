package backend

import (
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// A Filterer makes and reads Bloom filters. It passes over rows that can match nothing.
type Filterer interface {
	// Insert sets the bits of each key, and leaves the others as they are.
	Insert(filter packed.Bloom, keys Words) error
	// Test sets each row's byte of flags to 1 if all its key's bits are set, and otherwise to 0.
	Test(filter packed.Bloom, keys Words, flags memory.Buffer) error
	// Or sets in dst the bits of src, which is any number of arrays of dst's length, end to end.
	// Both are whole, aligned words.
	Or(dst, src memory.Buffer) error
}
