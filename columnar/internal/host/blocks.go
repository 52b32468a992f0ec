package host

import (
	"math/bits"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

// A coder packs and unpacks blocks of integers of one width, as [backend.Layout] describes.
type coder interface {
	// measure gives the least of at least one integer, and the bits of the largest excess over it.
	measure(integers []byte) (base int64, width uint32)
	// narrow writes bases at the integers' width.
	narrow(dst []byte, bases []int64)
	// pack fills the cells of a block whose width is not 0.
	pack(cells []uint32, integers []byte, base int64, block backend.Block)
	unpack(integers []byte, cells []uint32, base []byte, block backend.Block)
}

// coders is indexed by the integers' bytes.
var coders = [...]coder{1: coderOf[int8]{}, 2: coderOf[int16]{}, 4: coderOf[int32]{}, 8: coderOf[int64]{}}

type integer interface{ int8 | int16 | int32 | int64 }

type coderOf[T integer] struct{}

func (coderOf[T]) measure(integers []byte) (int64, uint32) {
	low, high := extremes(as[T](integers))
	return low, uint32(bits.Len64(uint64(high - low)))
}

func extremes[T integer](values []T) (low, high int64) {
	low, high = int64(values[0]), int64(values[0])
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d := int64(values[0]), int64(values[1]), int64(values[2]), int64(values[3])
		low, high = min(low, min(min(a, b), min(c, d))), max(high, max(max(a, b), max(c, d)))
	}
	for _, value := range values {
		low, high = min(low, int64(value)), max(high, int64(value))
	}
	return low, high
}

func (coderOf[T]) narrow(dst []byte, bases []int64) {
	out := as[T](dst)
	for i, base := range bases {
		out[i] = T(base)
	}
}

func (coderOf[T]) pack(cells []uint32, integers []byte, base int64, block backend.Block) {
	clear(cells)
	values, lanes, width := as[T](integers), block.Lanes(), uint(block.Bits)
	if inPairs(block) {
		packPairs(as[cellRow](cells), as[[backend.BlockLanes]T](integers), base, width)
		return
	}
	for at := uint(0); len(values) > 0; at += width {
		row := values[:min(lanes, len(values))]
		packRow(cells[int(at/32)*lanes:], lanes, row, base, at%32, width)
		values = values[len(row):]
	}
}

// packRow adds a row to its lanes, from bit shift of their first cells on. It spans up to three.
func packRow[T integer](cells []uint32, lanes int, row []T, base int64, shift, width uint) {
	// A product takes fewer steps than a shift by a variable.
	first, scale := cells[:len(row)], uint64(1)<<(shift&31)
	if shift+width <= 32 {
		for i, value := range row {
			first[i] |= uint32(uint64(int64(value)-base) * scale)
		}
		return
	}
	second := cells[lanes:][:len(row)]
	for i, value := range row {
		shifted := uint64(int64(value)-base) * scale
		first[i] |= uint32(shifted)
		second[i] = uint32(shifted >> 32)
	}
	if shift+width > 64 {
		third := cells[2*lanes:][:len(row)]
		for i, value := range row {
			third[i] = uint32(uint64(int64(value)-base) >> 32 * scale >> 32)
		}
	}
}

func (coderOf[T]) unpack(integers []byte, cells []uint32, base []byte, block backend.Block) {
	values, least, lanes, width := as[T](integers), as[T](base)[0], block.Lanes(), uint(block.Bits)
	if width == 0 {
		values[0] = least
		for done := 1; done < len(values); done *= 2 {
			copy(values[done:], values[:done])
		}
		return
	}
	if inPairs(block) {
		unpackPairs(as[[backend.BlockLanes]T](integers), as[cellRow](cells), least, width)
		return
	}
	for at := uint(0); len(values) > 0; at += width {
		row := values[:min(lanes, len(values))]
		unpackRow(row, cells[int(at/32)*lanes:], lanes, least, at%32, width)
		values = values[len(row):]
	}
}

// unpackRow undoes packRow.
func unpackRow[T integer](row []T, cells []uint32, lanes int, base T, shift, width uint) {
	first, mask := cells[:len(row)], ^uint64(0)>>((64-width)&63)
	shift &= 31
	if shift+width <= 32 {
		for i, cell := range first {
			row[i] = base + T(uint64(cell)>>shift&mask)
		}
		return
	}
	second := cells[lanes:][:len(row)]
	for i, cell := range first {
		row[i] = base + T((uint64(second[i])<<32|uint64(cell))>>shift&mask)
	}
	if shift+width > 64 {
		scale := uint64(1) << (64 - shift)
		for i, cell := range cells[2*lanes:][:len(row)] {
			row[i] += T(uint64(cell) * scale & mask)
		}
	}
}

// A cellRow is one cell of each lane of a whole block, two to a word.
type cellRow [backend.BlockLanes / 2]uint64

// inPairs reports whether a block can be done two lanes at a time, in the halves of a word.
func inPairs(block backend.Block) bool { return block.Count == backend.BlockValues && block.Bits <= 32 }

// lowBits has the low n bits of both halves set, for n up to 32.
func lowBits(n uint) uint64 { return (1<<(n&63) - 1) * (1<<32 + 1) }

func packPairs[T integer](cells []cellRow, rows [][backend.BlockLanes]T, base int64, width uint) {
	bases := uint64(base) * (1<<32 + 1)
	for r := range rows {
		at := uint(r) * width
		row, first, shift := &rows[r], &cells[at/32], at%32
		if scale := uint64(1) << shift; shift+width <= 32 {
			for i := 0; i < len(first); i += 2 {
				first[i] |= (uint64(row[2*i]) + uint64(row[2*i+1])<<32 - bases) * scale
				first[i+1] |= (uint64(row[2*i+2]) + uint64(row[2*i+3])<<32 - bases) * scale
			}
			continue
		}
		// A rotation leaves what each half spills in the other half.
		second, spilled := &cells[at/32+1], lowBits(shift)
		for i := range first {
			pair := bits.RotateLeft64(uint64(row[2*i])+uint64(row[2*i+1])<<32-bases, int(shift))
			first[i] |= pair &^ spilled
			second[i] = bits.RotateLeft64(pair&spilled, 32)
		}
	}
}

func unpackPairs[T integer](rows [][backend.BlockLanes]T, cells []cellRow, base T, width uint) {
	mask := lowBits(width)
	for r := range rows {
		at := uint(r) * width
		row, first, shift := &rows[r], &cells[at/32], at%32
		if shift+width <= 32 {
			for i := 0; i < len(first); i += 2 {
				a, b := first[i]>>shift&mask, first[i+1]>>shift&mask
				row[2*i], row[2*i+1] = base+T(uint32(a)), base+T(a>>32)
				row[2*i+2], row[2*i+3] = base+T(uint32(b)), base+T(b>>32)
			}
			continue
		}
		second, spilled := &cells[at/32+1], lowBits(shift)
		for i := range first {
			pair := bits.RotateLeft64(first[i]&^spilled|bits.RotateLeft64(second[i], 32)&spilled, -int(shift)) & mask
			row[2*i], row[2*i+1] = base+T(uint32(pair)), base+T(pair>>32)
		}
	}
}
