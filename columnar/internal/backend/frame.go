package backend

import (
	"math/bits"
	"sort"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// The shape of a whole block.
const (
	BlockValues = 1024
	BlockLanes  = 32
)

// StampBytes is the size of a frame's first word.
const StampBytes = 8

// A Layout says where the parts of a run's frame lie. It mirrors Layout in frame.cuh. Both engines
// write the same bytes.
//
// A run is one stream of signed integers, or for decimals 2 or 4 interleaved streams of 64-bit
// words. Each stream is cut into blocks of 1,024 integers, and the streams take turns: block 1 of a
// run of 16-byte values has the high words of the first 1,024. A block is stored as its least
// integer, the base, and each integer's excess over that, in as many bits as the largest needs.
// An outlier thus costs only its own block. All numbers are little-endian, and padding is zero.
//
//	0       8                 EndsAt                PayloadAt
//	+-------+-----------------+---------------------+---------+---------+-- --+
//	| stamp | bases, pad to 4 | ends, pad to 8      | block 0 | block 1 | ... | pad to 8
//	+-------+-----------------+---------------------+---------+---------+-- --+
//	          Width bytes each  a uint32 each         cells of 32 bits
//
// A block's end is the sum of the bit widths of the blocks up to and including it. A whole block
// takes 32 cells for each bit of width, so two neighbouring ends give a block's width and its place,
// and blocks can be decoded in any order. The frame does not record the run's length or width.
//
// A block of n integers deals them out to L = ceil(n/32) lanes: integer i is row i/L of lane i%L. A
// lane strings its rows' bits together, lowest first, and cuts them into cells. All lanes have as
// many cells as the first, and the lanes' cells alternate. For a whole block of 20-bit integers:
//
//	            lane 0                 lane 1                 ...  lane 31
//	cells 0-31  #0, low 12 of #32      #1, low 12 of #33           #31, low 12 of #63
//	     32-63  high 8 of #32, #64...  high 8 of #33, #65...       high 8 of #63, #95...
//
// With one string of bits for the block, a GPU's threads would have to share cells. Here each has
// a lane to itself and every access is coalesced, while a CPU shifts a whole row by the same amount.
// A short block has fewer lanes, so that it wastes little.
//
// A frame is well formed if no width exceeds the integers' own and the last block ends in the last
// word. Other damage gives wrong values, and is for a checksum to find.
type Layout struct {
	// Values is the length of each stream.
	Values uint32
	// Blocks counts those of all streams. It is 0 for a run that can have no frame.
	Blocks uint32
	// First is the number of blocks in the call's earlier runs.
	First uint32
	// EndsAt and PayloadAt are in bytes from the start of the frame.
	EndsAt, PayloadAt uint32
	// Streams is 1, 2 or 4, and Width is the bytes of an integer: 1, 2, 4 or 8.
	Streams, Width uint16
}

// layoutOf leaves Blocks 0 if the run could not be larger than its frame.
func layoutOf(run packed.Run) Layout {
	size, width := run.Values.Len(), run.Width
	if width < 1 || width > 32 || width&(width-1) != 0 || size%width != 0 || size/width > MaxRows {
		return Layout{}
	}
	l := Layout{Values: uint32(size / width), Streams: uint16(max(1, width/8)), Width: uint16(min(width, 8))}
	l.Blocks = uint32((size/width+BlockValues-1)/BlockValues) * uint32(l.Streams)
	l.EndsAt = (StampBytes + l.Blocks*uint32(l.Width) + 3) &^ 3
	l.PayloadAt = (l.EndsAt + 4*l.Blocks + 7) &^ 7
	if int64(l.PayloadAt) >= size {
		return Layout{}
	}
	return l
}

// FrameBytes is the size of a frame whose blocks take so many cells.
func (l *Layout) FrameBytes(cells int64) int64 { return int64(l.PayloadAt) + (4*cells+7)&^7 }

// Room is the number of cells, padding included, in a frame that [Plan.Admits].
func (l *Layout) Room(frame memory.Buffer) int64 { return (frame.Len() - int64(l.PayloadAt)) / 4 }

// A Block is the place of one block in its run and in its frame.
type Block struct {
	// Its integers are Count of the run's, from number From on, [Layout.Streams] apart.
	From  int64
	Count int
	// Bits is the width of each.
	Bits uint32
	// It takes the payload's cells [Start, End).
	Start, End int64
}

// Lanes is how many lanes the block has.
func (b Block) Lanes() int {
	return (b.Count + BlockValues/BlockLanes - 1) / (BlockValues / BlockLanes)
}

func (b Block) cells(width uint32) int64 {
	if b.Count == BlockValues {
		return BlockLanes * int64(width)
	}
	lanes := int64(b.Lanes())
	rows := (int64(b.Count) + lanes - 1) / lanes
	return lanes * ((rows*int64(width) + 31) / 32)
}

// Integers gives the place of block i in the run alone.
func (l *Layout) Integers(i int) Block {
	shift := bits.TrailingZeros16(l.Streams)
	row := int64(i>>shift) * BlockValues
	return Block{From: row<<shift + int64(i&int(l.Streams-1)), Count: int(min(int64(l.Values)-row, BlockValues))}
}

// Block gives the place of block i, whatever the ends hold. See [Layout.Holds].
func (l *Layout) Block(i int, ends []uint32) Block {
	// Only the last block of a stream may be short, so all before this turn of the streams are whole.
	b, turn := l.Integers(i), i&^int(l.Streams-1)
	var before uint32
	if turn > 0 {
		before = ends[turn-1]
	}
	b.End = BlockLanes * int64(before)
	for _, end := range ends[turn : i+1] {
		b.Bits, before = end-before, end
		b.Start, b.End = b.End, b.End+b.cells(b.Bits)
	}
	return b
}

// Holds reports whether b is well formed as block i of a frame with that much room.
func (l *Layout) Holds(i int, b Block, room int64) bool {
	return b.Bits <= 8*uint32(l.Width) && b.End <= room && (i+1 < int(l.Blocks) || room-b.End < 2)
}

// A Plan numbers the blocks of all the runs of one call. An engine keeps it, so that calls leave no
// large garbage.
type Plan struct {
	// Layouts has one for each run.
	Layouts []Layout
	Blocks  int
	// Integers is the number in all blocks.
	Integers int64
}

// Reset makes the plan that of runs.
func (p *Plan) Reset(runs []packed.Run) {
	*p = Plan{Layouts: p.Layouts[:0]}
	for _, run := range runs {
		l := layoutOf(run)
		l.First = uint32(p.Blocks)
		p.Layouts = append(p.Layouts, l)
		p.Blocks += int(l.Blocks)
		p.Integers += int64(l.Values) * int64(l.Streams)
	}
}

// RunOf gives the run that has a block.
func (p *Plan) RunOf(block int) int {
	return sort.Search(len(p.Layouts), func(i int) bool { return int(p.Layouts[i].First) > block }) - 1
}

// Allocate gives a frame of owner's for each run that shrinks if its blocks take cells(run) cells.
func (p *Plan) Allocate(runs []packed.Run, cells func(run int) int64, owner Allocator) ([]memory.Buffer, error) {
	frames := make([]memory.Buffer, len(runs))
	for i, run := range runs {
		if p.Layouts[i].Blocks == 0 {
			continue
		}
		if size := p.Layouts[i].FrameBytes(cells(i)); size < run.Values.Len() {
			var err error
			if frames[i], err = owner.Allocate(size); err != nil {
				return nil, err
			}
		}
	}
	return frames, nil
}

// Admits reports whether each run has a frame of whole, aligned words that reach to its payload.
// The frame of an empty run is empty.
func (p *Plan) Admits(runs []packed.Run, frames []memory.Buffer) bool {
	if len(frames) != len(runs) {
		return false
	}
	for i, frame := range frames {
		if frame.Len() == 0 && runs[i].Values.Len() == 0 {
			continue
		}
		l := &p.Layouts[i]
		if l.Blocks == 0 || frame.Len() < int64(l.PayloadAt) || frame.Len()%8 != 0 || frame.Address()%8 != 0 {
			return false
		}
	}
	return true
}
