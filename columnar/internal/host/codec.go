package host

import (
	"encoding/binary"
	"hash/crc32"
	"sort"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// codec is the scratch space of a call of [packed.Codec].
type codec struct {
	backend.Plan
	// bases and ends are the directories of all runs, end to end.
	bases []int64
	ends  []uint32
}

func (c *codec) endsOf(l *backend.Layout) []uint32 { return c.ends[l.First:][:l.Blocks] }

// taskBlocks is how many blocks a thread takes at a time.
const taskBlocks = 64

// eachBlock shares the plan's blocks among the threads. It numbers them within their runs.
func (b *Backend) eachBlock(visit func(w *worker, run int, l *backend.Layout, block int)) {
	p := &b.codec.Plan
	b.share(b.threadsFor(p.Integers), (p.Blocks+taskBlocks-1)/taskBlocks, func(w *worker, task int) {
		at, end := task*taskBlocks, min((task+1)*taskBlocks, p.Blocks)
		for run := p.RunOf(at); at < end; run++ {
			l := &p.Layouts[run]
			for ; at < min(end, int(l.First+l.Blocks)); at++ {
				visit(w, run, l, at-int(l.First))
			}
		}
	})
}

// Compress implements [packed.Codec].
func (b *Backend) Compress(runs []packed.Run, stamp uint64, owner backend.Allocator) ([]memory.Buffer, error) {
	c := &b.codec
	c.Reset(runs)
	c.bases, c.ends = sized(c.bases, c.Blocks), sized(c.ends, c.Blocks)
	b.eachBlock(func(w *worker, run int, l *backend.Layout, i int) {
		at := int(l.First) + i
		c.bases[at], c.ends[at] = coders[l.Width].measure(w.integers(runs[run], l, l.Integers(i)))
	})
	frames, err := c.Allocate(runs, func(run int) int64 {
		l := &c.Layouts[run]
		ends := c.endsOf(l) // widths so far
		for i := 1; i < len(ends); i++ {
			ends[i] += ends[i-1]
		}
		return l.Block(len(ends)-1, ends).End
	}, owner)
	if err != nil {
		return nil, err
	}
	b.eachBlock(func(w *worker, run int, l *backend.Layout, i int) {
		frame := frames[run].Bytes()
		if len(frame) == 0 {
			return
		}
		block, cells := l.Block(i, c.endsOf(l)), as[uint32](frame[l.PayloadAt:])
		if i == 0 {
			c.writeDirectory(frame, l, stamp)
		}
		if i+1 == int(l.Blocks) {
			clear(cells[block.End:])
		}
		if block.Bits > 0 {
			base := c.bases[int(l.First)+i]
			coders[l.Width].pack(cells[block.Start:block.End], w.integers(runs[run], l, block), base, block)
		}
	})
	return frames, nil
}

// writeDirectory writes all of a frame that precedes its payload.
func (c *codec) writeDirectory(frame []byte, l *backend.Layout, stamp uint64) {
	clear(frame[:l.PayloadAt])
	binary.LittleEndian.PutUint64(frame, stamp)
	coders[l.Width].narrow(frame[backend.StampBytes:l.EndsAt], c.bases[l.First:][:l.Blocks])
	copy(as[uint32](frame[l.EndsAt:l.PayloadAt]), c.endsOf(l))
}

// Decompress implements [packed.Codec].
func (b *Backend) Decompress(runs []packed.Run, frames []memory.Buffer) (bool, error) {
	if b.codec.Reset(runs); !b.codec.Admits(runs, frames) {
		return false, nil
	}
	var damaged atomic.Bool
	b.eachBlock(func(w *worker, run int, l *backend.Layout, i int) {
		frame, width := frames[run].Bytes(), int(l.Width)
		block := l.Block(i, as[uint32](frame[l.EndsAt:l.PayloadAt]))
		if !l.Holds(i, block, l.Room(frames[run])) {
			damaged.Store(true)
			return
		}
		cells := as[uint32](frame[l.PayloadAt:])[block.Start:block.End]
		base, integers := frame[backend.StampBytes+i*width:][:width], w.spool[:block.Count*width]
		coders[width].unpack(integers, cells, base, block)
		if l.Streams == 1 {
			store(runs[run].Values.Bytes(), int(block.From)*width, integers)
			return
		}
		words, step := memory.View[uint64](runs[run].Values)[block.From:], int(l.Streams)
		for i, word := range as[uint64](integers) {
			words[i*step] = word
		}
	})
	return !damaged.Load(), nil
}

// integers gives a block's integers side by side. Those of a decimal's stream are copied to the spool.
func (w *worker) integers(run packed.Run, l *backend.Layout, block backend.Block) []byte {
	if width := int(l.Width); l.Streams == 1 {
		return run.Values.Bytes()[int(block.From)*width:][:block.Count*width]
	}
	words, stream := memory.View[uint64](run.Values)[block.From:], as[uint64](w.spool[:8*block.Count])
	for i, step := 0, int(l.Streams); i < len(stream); i++ {
		stream[i] = words[i*step]
	}
	return as[byte](stream)
}

// checksumBytes is the size of the chunks that have a CRC each.
const checksumBytes = 256 << 10

// Checksums implements [packed.Codec]. A checksum is the sum of the hashes of each chunk's number
// and CRC-32C, so it does not depend on the number of threads.
func (b *Backend) Checksums(buffers []memory.Buffer) ([]uint64, error) {
	sums, table := make([]uint64, len(buffers)), crc32.MakeTable(crc32.Castagnoli)
	// A task takes the chunks that start in one stretch of all the buffers, laid end to end.
	b.starts = sized(b.starts, len(buffers))
	starts, total := b.starts, int64(0)
	for i, buffer := range buffers {
		starts[i], total = total, total+buffer.Len()
	}
	b.share(b.threadsFor(total/16), int((total+checksumBytes-1)/checksumBytes), func(_ *worker, task int) {
		from, to := int64(task)*checksumBytes, int64(task+1)*checksumBytes
		i := sort.Search(len(starts), func(i int) bool { return starts[i] > from }) - 1
		for ; i < len(starts) && starts[i] < to; i++ {
			chunk := (from - starts[i] + checksumBytes - 1) / checksumBytes
			if bytes, at := buffers[i].Bytes(), chunk*checksumBytes; at < int64(len(bytes)) {
				crc := crc32.Checksum(bytes[at:min(at+checksumBytes, int64(len(bytes)))], table)
				atomic.AddUint64(&sums[i], backend.Mix(uint64(chunk+1)<<32|uint64(crc)))
			}
		}
	})
	return sums, nil
}
