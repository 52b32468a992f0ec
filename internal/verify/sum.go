package verify

import (
	_ "embed"
	"slices"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

//go:embed ptx/sum.ptx
var ptx string

// threadRows is how many rows a host thread takes at a time.
const threadRows = 64 * blockRows

// A summer sums the hashes of rows where they live: with a kernel for GPU
// memory, and with host threads for host and pinned memory.
type summer struct {
	threads int
	// scratch holds the kernel's total and then its columns. It is not from the
	// run's pool, whose peak is a result.
	scratch memory.Buffer
}

func (s *summer) sum(p product) (sum, error) {
	columns := slices.Concat(p.factors[:]...)
	var device *memory.Device
	anyOnHost := false
	for i := range columns {
		for _, buffer := range columns[i].buffers() {
			if buffer.OnDevice() {
				device = buffer.Device()
			} else if buffer.Len() > 0 {
				anyOnHost = true
			}
		}
	}
	if device != nil && !anyOnHost {
		hash, err := s.onDevice(device, p.rows, columns, len(p.factors[leftSide]))
		return sum{p.rows, hash}, err
	}
	columns, err := onHost(columns...)
	if err != nil {
		return sum{}, err
	}
	return sum{p.rows, s.onThreads(p.rows, columns, len(p.factors[leftSide]))}, nil
}

func (s *summer) onThreads(rows int64, columns []column, split int) uint64 {
	var total atomic.Uint64
	parallel.Blocks(s.threads, rows, threadRows, func(_ int, from, to int64) {
		var h, g [blockRows]uint64
		var part uint64
		for ; from < to; from += blockRows {
			n := min(blockRows, to-from)
			hashRows(h[:n], seeds[leftSide], columns[:split], from)
			if split == len(columns) {
				part += sumOdd(h[:n]) * (seeds[rightSide] | 1)
				continue
			}
			hashRows(g[:n], seeds[rightSide], columns[split:], from)
			for i := range h[:n] {
				part += (h[i] | 1) * (g[i] | 1)
			}
		}
		total.Add(part)
	})
	return total.Load()
}

func sumOdd(hashes []uint64) (total uint64) {
	for _, hash := range hashes {
		total += hash | 1
	}
	return total
}

func (s *summer) onDevice(on *memory.Device, rows int64, columns []column, split int) (uint64, error) {
	device := (*cuda.Device)(on)
	kernel, err := device.Kernel(ptx, "sum_rows")
	if err != nil {
		return 0, err
	}
	const columnWords = 5 // struct Column of sum.cu
	staged := newBuffer(8 * int64(1+columnWords*len(columns)))
	words := memory.View[uint64](staged)
	for i, c := range columns {
		described := words[1+columnWords*i:]
		described[0], described[4] = uint64(c.width), uint64(c.values.Len())
		for j, buffer := range c.buffers() {
			if buffer.Len() > 0 {
				described[1+j] = uint64(buffer.Address())
			}
		}
	}
	if err := s.reserve(on, staged.Len()); err != nil {
		return 0, err
	}

	// Ranks that share a GPU take turns at each wait, so there is only the last copy's.
	const threads = 256
	blocks := int(min(rows/threads+1, 16*int64(device.Info().Multiprocessors)))
	stream, total := device.Stream(), s.scratch.Address()
	if err := stream.Copy(total, staged.Address(), staged.Len()); err != nil {
		return 0, err
	}
	err = stream.Launch(kernel, blocks, threads, 0,
		uint64(total), uint64(total+8), uint64(split), uint64(len(columns)-split), uint64(rows))
	if err == nil {
		err = memory.Copy(staged.Slice(0, 8), s.scratch.Slice(0, 8))
	}
	return words[0], err
}

// reserve makes the scratch buffer hold n bytes on a device.
func (s *summer) reserve(on *memory.Device, n int64) error {
	if s.scratch.Device() == on && s.scratch.Len() >= n {
		return nil
	}
	if err := s.close(); err != nil {
		return err
	}
	n = max(n, 64<<10)
	address, err := (*cuda.Device)(on).Allocate(n)
	if err == nil {
		s.scratch = memory.WrapDevice(on, address, n)
	}
	return err
}

func (s *summer) close() error {
	scratch := s.scratch
	s.scratch = memory.Buffer{}
	if scratch.Len() == 0 {
		return nil
	}
	return (*cuda.Device)(scratch.Device()).Free(scratch.Address())
}
