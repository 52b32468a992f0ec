package verify

import (
	"cmp"
	"slices"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

// A poisoner overwrites the tables of an iteration before they are released.
// The next iteration gets the same memory from the pool, and would otherwise
// pass even if it wrote nothing.
type poisoner struct {
	threads int
	isInput func(memory.Buffer) bool
	buffers int // how many it has poisoned
}

// A fill is a buffer and the byte that it is to be overwritten with.
type fill struct {
	buffer memory.Buffer
	poison byte
	done   int64 // bytes at the start that hashing overwrites
}

// poison returns the byte for the nth buffer. Its top bit makes offsets
// negative. Buffers differ because two sides with one and the same key would
// join to a result too large for memory, and the run would end before the check.
func poison(n int) byte { return 0x80 + byte((0x25+n)%127) }

// plan lists the fills that poison some tables, in order of address.
func (p *poisoner) plan(tables []*columnar.Table) (fills []fill) {
	for _, buffer := range buffersOf(tables) {
		if !p.isInput(buffer) {
			fills = append(fills, fill{buffer: buffer, poison: poison(p.buffers)})
			p.buffers++
		}
	}
	slices.SortFunc(fills, func(a, b fill) int { return byStart(a.buffer, b.buffer.Address()) })
	return fills
}

// delegate leaves the 64-bit values in host memory to the pass that hashes them,
// and cuts them from fills. That pass has each line in cache, where a second
// one would fetch it from memory again.
func delegate(fills []fill, products []product) {
	for i := 1; i < len(fills); i++ {
		if end(fills[i-1].buffer) > fills[i].buffer.Address() {
			return // bytes that two columns share must last until both are hashed
		}
	}
	for _, p := range products {
		for _, columns := range p.factors {
			for i := range columns {
				c := &columns[i]
				at, found := slices.BinarySearchFunc(fills, c.values.Address(), func(f fill, address uintptr) int {
					return byStart(f.buffer, address)
				})
				if found && fills[at].buffer.Len() == c.values.Len() && c.isWords() && !c.values.OnDevice() {
					c.poison = fills[at].poison
					fills[at].done = 8 * p.rows
				}
			}
		}
	}
}

// run carries out fills, and waits once for those on a GPU: they must not run
// on into the next iteration's time.
func (p *poisoner) run(fills []fill) error {
	var streams []*cuda.Stream
	for _, f := range fills {
		rest := f.buffer.Slice(f.done, f.buffer.Len()-f.done)
		if !rest.OnDevice() {
			parallel.Blocks(p.threads, rest.Len(), 1<<20, func(_ int, from, to int64) {
				_ = memory.Fill(memory.Wrap(rest.Bytes()[from:to]), f.poison) // only a GPU can fail
			})
			continue
		}
		stream := (*cuda.Device)(rest.Device()).Stream()
		if err := stream.Fill(rest.Address(), f.poison, rest.Len()); err != nil {
			return err
		}
		if !slices.Contains(streams, stream) {
			streams = append(streams, stream)
		}
	}
	for _, stream := range streams {
		if err := stream.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// overlapsAny returns a test of whether a buffer overlaps one of these, by binary search.
func overlapsAny(buffers []memory.Buffer) func(memory.Buffer) bool {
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

func byStart(b memory.Buffer, address uintptr) int { return cmp.Compare(b.Address(), address) }

func end(b memory.Buffer) uintptr { return b.Address() + uintptr(b.Len()) }

func buffersOf(tables []*columnar.Table) (buffers []memory.Buffer) {
	for _, table := range tables {
		if table != nil {
			buffers = append(buffers, table.Buffers()...)
		}
	}
	return buffers
}
