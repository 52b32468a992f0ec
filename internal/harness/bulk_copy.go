package harness

import (
	"cmp"
	"runtime"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

const (
	// bulkBlockBytes is what a thread copies at a time.
	bulkBlockBytes = 2 << 20
	// bulkThreads fill a PCIe link between them, and their blocks are the 16 MiB of host
	// memory that the plan allows a worker beside its pools.
	bulkThreads = 8
	// leastBulkBytes is the size from which a copy repays the threads and the pinning.
	leastBulkBytes = 4 * bulkThreads * bulkBlockBytes
)

// A BulkCopier copies large buffers out of host memory on several threads, outside the timing.
//
// A GPU reads only pinned memory. The driver passes any other through pinned buffers of its
// own, but on one thread, which is several times slower than the link. Here each thread
// has such a buffer. The zero value is ready, and serves one device.
type BulkCopier struct {
	pool   *memory.Pool
	pinned memory.Buffer // a block for each thread
}

// Copy is [memory.Copy].
func (c *BulkCopier) Copy(dst, src memory.Buffer) error {
	if src.Kind() != memory.Host || src.Len() < leastBulkBytes || src.Len() != dst.Len() ||
		dst.OnDevice() && !c.pin(dst.Device()) {
		return memory.Copy(dst, src)
	}
	var failures [bulkThreads]error
	threads := min(bulkThreads, runtime.GOMAXPROCS(0))
	parallel.Blocks(threads, src.Len(), bulkBlockBytes, func(thread int, from, to int64) {
		if failures[thread] != nil {
			return
		}
		block := src.Slice(from, to-from)
		if dst.OnDevice() {
			pinned := c.pinned.Slice(int64(thread)*bulkBlockBytes, block.Len())
			copy(pinned.Bytes(), block.Bytes())
			block = pinned
		}
		failures[thread] = memory.Copy(dst.Slice(from, to-from), block)
	})
	return cmp.Or(failures[:]...)
}

// pin reports whether there are pinned blocks. A copy without them is only slower.
func (c *BulkCopier) pin(device *memory.Device) bool {
	const bytes = bulkThreads * bulkBlockBytes
	if c.pool == nil {
		pool, err := memory.NewPool(memory.Options{Kind: memory.Pinned, Device: device, InitialBytes: bytes})
		if err != nil {
			return false
		}
		c.pool = pool
		c.pinned, _ = pool.Allocate(bytes)
	}
	return c.pinned.Len() > 0
}

// Close frees the pinned memory.
func (c *BulkCopier) Close() error {
	if c.pool == nil {
		return nil
	}
	return c.pool.Close()
}
