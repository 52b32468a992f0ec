package verify

import (
	_ "embed"
	"runtime"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

//go:embed ptx/sum.ptx
var ptx string

// kernelRanks is max_ranks of sum.cu.
const kernelRanks = 2048

// kernels runs the kernels of sum.cu.
type kernels struct {
	// scratch holds a kernel's results and then its columns. It is not from the
	// run's pool, whose peak is a result.
	scratch memory.Buffer
}

// A deviceColumn mirrors Column in sum.cu.
type deviceColumn struct {
	width                     int64
	validity, offsets, values uint64
	valueBytes                int64
	nullIsFree                uint64
}

func (c *column) onDevice() deviceColumn {
	address := func(b memory.Buffer) uint64 {
		if b.Len() == 0 {
			return 0
		}
		return uint64(b.Address())
	}
	described := deviceColumn{
		width: int64(c.width), valueBytes: c.values.Len(),
		validity: address(c.validity), offsets: address(c.offsets), values: address(c.values),
	}
	if c.nullIsFree {
		described.nullIsFree = 1
	}
	return described
}

func (k *kernels) sum(on *memory.Device, p product) (tableSum, error) {
	sums, err := k.run(on, "sum_rows", p, make([]sum, 2), uint64(len(p.factors[rightSide])))
	return tableSum{All: sum{Rows: p.rows, Hash: sums[0].Hash}, Free: sums[1]}, err
}

// sumByRank is Checker.sumByRank for one key column, of 64-bit words or of strings.
func (k *kernels) sumByRank(on *memory.Device, p product, key, ranks int) ([]sum, error) {
	return k.run(on, "sum_by_rank", p, make([]sum, ranks), uint64(key), uint64(ranks))
}

// run has a kernel add to sums, and returns them. Every kernel takes the sums,
// the columns, the rows and the number of left columns, and then its own args.
func (k *kernels) run(on *memory.Device, name string, p product, sums []sum, args ...uint64) ([]sum, error) {
	device := (*cuda.Device)(on)
	kernel, err := device.Kernel(ptx, name)
	if err != nil {
		return sums, err
	}
	var columns []deviceColumn
	for _, c := range slices.Concat(p.factors[:]...) {
		columns = append(columns, c.onDevice())
	}
	results := asBuffer(sums)
	staged := memory.Wrap(slices.Concat(results.Bytes(), asBuffer(columns).Bytes()))
	defer runtime.KeepAlive(staged)
	if err := k.reserve(on, staged.Len()); err != nil {
		return sums, err
	}

	// Ranks that share a GPU take turns at each wait, so there is only the last copy's.
	const threads, noSharedBytes = 256, 0
	blocks := int(min(p.rows/threads+1, 16*int64(device.Info().Multiprocessors)))
	stream, start := device.Stream(), k.scratch.Address()
	if err := stream.Copy(start, staged.Address(), staged.Len()); err != nil {
		return sums, err
	}
	common := []uint64{
		uint64(start), uint64(start) + uint64(results.Len()), uint64(p.rows), uint64(len(p.factors[leftSide])),
	}
	if err := stream.Launch(kernel, blocks, threads, noSharedBytes, append(common, args...)...); err != nil {
		return sums, err
	}
	return sums, memory.Copy(results, k.scratch.Slice(0, results.Len()))
}

// reserve makes the scratch buffer hold n bytes on a device.
func (k *kernels) reserve(on *memory.Device, n int64) error {
	if k.scratch.Device() == on && k.scratch.Len() >= n {
		return nil
	}
	if err := k.close(); err != nil {
		return err
	}
	n = max(n, 64<<10)
	address, err := (*cuda.Device)(on).Allocate(n)
	if err == nil {
		k.scratch = memory.WrapDevice(on, address, n)
	}
	return err
}

func (k *kernels) close() error {
	scratch := k.scratch
	k.scratch = memory.Buffer{}
	if scratch.Len() == 0 {
		return nil
	}
	return (*cuda.Device)(scratch.Device()).Free(scratch.Address())
}
