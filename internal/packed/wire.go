package packed

import (
	"errors"

	"github.com/shufflebench/shufflebench/columnar/memory"
)

// A Run is consecutive values of one column, which are compressed together. It may be empty.
type Run struct {
	// Values starts at a multiple of Width, or of 8 if that is less.
	Values memory.Buffer
	// Width is the bytes of a value. Runs of other widths than 1, 2, 4, 8, 16 and 32 never shrink.
	Width int64
}

// BuffersOf returns the values of each run.
func BuffersOf(runs []Run) []memory.Buffer {
	buffers := make([]memory.Buffer, len(runs))
	for i, run := range runs {
		buffers[i] = run.Values
	}
	return buffers
}

// An Allocator gives buffers in the engine's memory, which its caller frees.
type Allocator interface {
	Allocate(n int64) (memory.Buffer, error)
}

// A Codec compresses runs of integers into frames. Each call waits once, however many runs it is
// given. Package columnar/internal/backend describes a frame.
type Codec interface {
	// Compress gives a frame of owner's for each run, or an empty buffer where the frame would
	// not be smaller than the run. A frame is whole 64-bit words, of which the first is stamp.
	// It waits only for the frames' sizes: their bytes are there for later calls, and after a Sync.
	Compress(runs []Run, stamp uint64, owner Allocator) ([]memory.Buffer, error)
	// Decompress fills each run from its frame, and reports whether all frames were well formed.
	// Whatever they hold, it reads nothing outside them and writes nothing outside the runs.
	// An empty frame is well formed only for an empty run.
	Decompress(runs []Run, frames []memory.Buffer) (ok bool, err error)
	// Checksums gives one for each buffer of whole, aligned words. It depends on their order, and
	// may differ between the engines.
	Checksums(buffers []memory.Buffer) ([]uint64, error)
}

// ErrDamaged is wrapped by the error for received data that contradicts itself.
var ErrDamaged = errors.New("the received data is damaged")

// A Bloom is a blocked Bloom filter: all bits of a key lie in one 64-bit word, so that adding
// or testing it is one access to memory. Of the hash of the key's word, the high half picks the
// filter's word, and Hashes groups of 6 bits from the low end pick the bits.
type Bloom struct {
	// Bits has from 1 to 2^32-1 words.
	Bits memory.Buffer
	// Hashes is from 1 to MaxHashes.
	Hashes int
	// Rotation is added to each bit's number, mod 64. That changes no answer, but when it
	// changes from one filter to the next, bits left over from the last cannot pass for this one's.
	Rotation uint
}

// MaxHashes is how many groups of 6 bits the low half of a hash has.
const MaxHashes = 5
