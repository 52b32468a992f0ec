package backend

import (
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// A Codec compresses runs of integers into frames. Each call waits once, however many runs it is
// given. [Layout] describes a frame.
type Codec interface {
	// Compress gives a frame of owner's for each run, or an empty buffer where the frame would
	// not be smaller than the run. A frame is whole 64-bit words, of which the first is stamp.
	// It waits only for the frames' sizes: their bytes are there for later calls, and after a Sync.
	Compress(runs []packed.Run, stamp uint64, owner Allocator) ([]memory.Buffer, error)
	// Decompress fills each run from its frame, and reports whether all frames were well formed.
	// Whatever they hold, it reads nothing outside them and writes nothing outside the runs.
	// An empty frame is well formed only for an empty run.
	Decompress(runs []packed.Run, frames []memory.Buffer) (ok bool, err error)
	// Checksums gives one for each buffer of whole, aligned words. It depends on their order, and
	// may differ between the engines.
	Checksums(buffers []memory.Buffer) ([]uint64, error)
}
