package verify

import (
	"math"
	"math/bits"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

// threadRows is how many rows a host thread takes at a time.
const threadRows = 64 * blockRows

// noFactor is g of no columns, by which the hash of a whole row is multiplied.
var noFactor = seeds[rightSide] | 1

// A tableSum stands for the rows of a table.
type tableSum struct {
	All  sum
	Free sum `json:",omitzero"` // those of them that may be on any rank
}

func (t *tableSum) add(other tableSum) {
	t.All.add(other.All)
	t.Free.add(other.Free)
}

// A summer sums the hashes of rows where they live: with a kernel for GPU
// memory, and with host threads for host and pinned memory.
type summer struct {
	threads int
	gpu     kernels
}

func (s *summer) sum(p product) (tableSum, error) {
	columns, split := slices.Concat(p.factors[:]...), len(p.factors[leftSide])
	if device := deviceOf(columns); device != nil {
		return s.gpu.sum(device, p)
	}
	columns, err := onHost(columns...)
	if err != nil {
		return tableSum{}, err
	}
	return s.onThreads(product{p.rows, [2][]column{columns[:split], columns[split:]}}), nil
}

// deviceOf returns the GPU that holds all of the columns' bytes, or nil.
func deviceOf(columns []column) (device *memory.Device) {
	for i := range columns {
		for _, buffer := range columns[i].buffers() {
			if buffer.OnDevice() {
				device = buffer.Device()
			} else if buffer.Len() > 0 {
				return nil
			}
		}
	}
	return device
}

func (s *summer) onThreads(p product) (total tableSum) {
	freeing := freeingKeys(p.factors[leftSide])
	parts := make([]tableSum, max(s.threads, 1))
	parallel.Blocks(s.threads, p.rows, threadRows, func(thread int, from, to int64) {
		var h, g [blockRows]uint64
		part := tableSum{All: sum{Rows: to - from}}
		for ; from < to; from += blockRows {
			n := min(blockRows, to-from)
			hashRows(h[:n], seeds[leftSide], p.factors[leftSide], from)
			if len(p.factors[rightSide]) == 0 {
				part.All.Hash += sumOdd(h[:n]) * noFactor
				part.Free.add(sumFree(h[:n], freeing, from))
				continue
			}
			hashRows(g[:n], seeds[rightSide], p.factors[rightSide], from)
			for i := range h[:n] {
				part.All.Hash += (h[i] | 1) * (g[i] | 1)
			}
		}
		parts[thread].add(part)
	})
	for _, part := range parts {
		total.add(part)
	}
	return total
}

// sumFree sums the whole rows in which one of the keys is null. hashes are
// those of the rows that start at from, a multiple of 8.
func sumFree(hashes []uint64, keys []column, from int64) (free sum) {
	for at := 0; len(keys) > 0 && at < len(hashes); at += 64 {
		var nulls uint64
		for k := range keys {
			if keys[k].width == allNull {
				nulls = math.MaxUint64
			} else {
				nulls |= nullBits(keys[k].validity.Bytes(), from+int64(at))
			}
		}
		for ; nulls != 0; nulls &= nulls - 1 {
			if i := at + bits.TrailingZeros64(nulls); i < len(hashes) {
				free.Rows++
				free.Hash += (hashes[i] | 1) * noFactor
			}
		}
	}
	return free
}
