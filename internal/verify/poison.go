package verify

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

// poison returns the byte for the nth buffer. Its top bit makes offsets
// negative. Buffers differ because two sides with one and the same key would
// join to a result too large for memory, and the run would end before the check.
func poison(n int) byte { return 0x80 + byte((0x25+n)%127) }

// Poison overwrites the tables of an iteration before they are released. The
// next iteration gets the same memory from the pool, and would otherwise pass
// even if it wrote nothing.
//
// Buffers that overlap one of the inputs are spared, since a table that did not
// have to move may be the input itself. Nil tables are ignored.
func Poison(inputs []*columnar.Table, tables ...*columnar.Table) error {
	isInput := overlapsAny(buffersOf(inputs))
	for n, buffer := range buffersOf(tables) {
		if isInput(buffer) {
			continue
		}
		if err := fill(buffer, poison(n)); err != nil {
			return err
		}
	}
	return nil
}

// overlapsAny returns a test of whether a buffer overlaps one of these, by binary search.
func overlapsAny(buffers []memory.Buffer) func(memory.Buffer) bool {
	byStart := func(b memory.Buffer, address uintptr) int { return cmp.Compare(b.Address(), address) }
	end := func(b memory.Buffer) uintptr { return b.Address() + uintptr(b.Len()) }
	slices.SortFunc(buffers, func(a, b memory.Buffer) int { return byStart(a, b.Address()) })
	reach := make([]uintptr, len(buffers)+1) // reach[n] is the furthest end of the first n
	for i, b := range buffers {
		reach[i+1] = max(reach[i], end(b))
	}
	return func(b memory.Buffer) bool {
		before, _ := slices.BinarySearchFunc(buffers, end(b), byStart)
		return reach[before] > b.Address()
	}
}

// fill is memory.Fill on all threads. One thread would take longer than the merge.
func fill(buffer memory.Buffer, v byte) error {
	if buffer.Kind() != memory.Host {
		return memory.Fill(buffer, v)
	}
	parallel.Blocks(runtime.GOMAXPROCS(0), buffer.Len(), 1<<20, func(_ int, from, to int64) {
		_ = memory.Fill(buffer.Slice(from, to-from), v) // only a GPU can fail
	})
	return nil
}

func buffersOf(tables []*columnar.Table) (buffers []memory.Buffer) {
	for _, table := range tables {
		if table != nil {
			buffers = append(buffers, table.Buffers()...)
		}
	}
	return buffers
}
