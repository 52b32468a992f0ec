package verify

import (
	"encoding/binary"
	"math/bits"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

// A row's hash starts from a seed and mixes in each value as 64-bit words: a
// null as nullWord, a string as its length and then its bytes, anything else as
// its bytes. Bytes are padded with zeros to a whole word. sum.cu does the same.
const (
	nullWord   = 0x452821e638d01377
	brokenWord = 0xbe5466cf34e90c6c // for string offsets that point outside the values
)

// seeds start h and g.
var seeds = [2]uint64{0x243f6a8885a308d3, 0x13198a2e03707344}

// mix is one to one in each argument, so a change to a single word of a row
// always changes the state. It is David Stafford's Mix04 finalizer.
func mix(state, word uint64) uint64 {
	x := state ^ word
	x = (x ^ x>>33) * 0x62a9d9ed799705f5
	x = (x ^ x>>28) * 0xcb24d0a5c88c35b3
	return x ^ x>>32
}

// blockRows is how many rows are hashed at once, a column at a time. Their
// states stay in the first-level cache.
const blockRows = 512

// hugePageRows is how many hashes fill a huge page, which is best faulted in by one thread.
const hugePageRows = 2 << 20 / 8

// hashRows sets states to the hashes of up to blockRows rows that start at from, a
// multiple of 8. The columns are in host memory.
func hashRows(states []uint64, seed uint64, columns []column, from int64) {
	for len(columns) > 0 && columns[0].width == allNull { // the same in every row
		seed, columns = mix(seed, nullWord), columns[1:]
	}
	if len(columns) > 0 && columns[0].isWords() {
		mixWords(states, memory.View[uint64](columns[0].values)[from:], seed, columns[0].poison)
		columns = columns[1:]
	} else {
		fillWords(states, seed)
	}
	for i := range columns {
		columns[i].mixInto(states, from)
	}
}

// fillWords copies from a prefix that doubles, which is faster than a loop of stores.
func fillWords(words []uint64, word uint64) {
	for done := copy(words, []uint64{word}); done < len(words); {
		done += copy(words[done:], words[:done])
	}
}

// storeHashes returns one column, in m, that hashes from this seed as the given ones do.
func storeHashes(columns []column, rows int64, seed uint64, threads int, m *parallel.Memory) []column {
	hashes := parallel.Make[uint64](m, rows)
	parallel.Blocks(threads, rows, hugePageRows, func(_ int, from, to int64) {
		for ; from < to; from += blockRows {
			hashRows(hashes[from:min(from+blockRows, to)], seed, columns, from)
		}
	})
	return []column{{width: hashed, values: asBuffer(hashes)}}
}

func (c *column) mixInto(states []uint64, from int64) {
	if c.isWords() {
		mixWords(states, memory.View[uint64](c.values)[from:], noSeed, c.poison)
		return
	}
	validity, values := c.validity.Bytes(), c.values.Bytes()
	switch c.width {
	case allNull:
		var block [blockRows]uint64
		fillWords(block[:len(states)], nullWord)
		mixWords(states, block[:], noSeed, 0)
	case hashed:
		copy(states, memory.View[uint64](c.values)[from:])
	case 1:
		mixNumbers(states, values, validity, from)
	case 2:
		mixNumbers(states, memory.View[uint16](c.values), validity, from)
	case 4:
		mixNumbers(states, memory.View[uint32](c.values), validity, from)
	case 8:
		mixNumbers(states, memory.View[uint64](c.values), validity, from)
	case byValue:
		for i, word := range memory.View[uint64](c.values)[from:][:len(states)] {
			states[i] = mix(states[i], orNull(canonicalFloat(word), validity, from+int64(i)))
		}
	case columnar.Bit:
		for i := range states {
			row := from + int64(i)
			states[i] = mix(states[i], orNull(bit(values, row), validity, row))
		}
	case columnar.Variable:
		offsets := memory.View[uint64](c.offsets)[from:]
		for i := range states {
			switch start, end := offsets[i], offsets[i+1]; {
			case start > end || end > uint64(len(values)):
				states[i] = mix(states[i], brokenWord)
			case isNull(validity, from+int64(i)):
				states[i] = mix(states[i], nullWord)
			default:
				states[i] = mixBytes(mix(states[i], end-start), values[start:end])
			}
		}
	default:
		if c.width%8 == 0 && len(validity) == 0 {
			mixWide(states, values[from*int64(c.width):], c.width)
			return
		}
		for i := range states {
			if row := from + int64(i); isNull(validity, row) {
				states[i] = mix(states[i], nullWord)
			} else {
				states[i] = mixBytes(states[i], values[row*int64(c.width):][:c.width])
			}
		}
	}
}

// mixNumbers turns a block of values into plain words, so that mixWords can take them.
func mixNumbers[T uint8 | uint16 | uint32 | uint64](states []uint64, values []T, validity []byte, from int64) {
	var block [blockRows]uint64
	words := block[:len(states)]
	for i, value := range values[from:][:len(words)] {
		words[i] = uint64(value)
	}
	for at := 0; len(validity) > 0 && at < len(words); at += 64 {
		for nulls := nullBits(validity, from+int64(at)); nulls != 0; nulls &= nulls - 1 {
			block[at+bits.TrailingZeros64(nulls)] = nullWord // perhaps past the rows, where nothing reads it
		}
	}
	mixWords(states, words, noSeed, 0)
}

// mixWide takes values of several words, such as decimals, a word of every row at a time.
func mixWide(states []uint64, values []byte, width int) {
	var block [blockRows]uint64
	words := block[:len(states)]
	for at := 0; at < width; at += 8 {
		for i := range words {
			words[i] = binary.LittleEndian.Uint64(values[i*width+at:])
		}
		mixWords(states, words, noSeed, 0)
	}
}

func mixBytes(state uint64, data []byte) uint64 {
	for ; len(data) >= 8; data = data[8:] {
		state = mix(state, binary.LittleEndian.Uint64(data))
	}
	if len(data) == 0 {
		return state
	}
	if cap(data) >= 8 { // one load and a mask, in place of a loop that is mispredicted
		return mix(state, binary.LittleEndian.Uint64(data[:8])&(1<<(8*len(data))-1))
	}
	return mix(state, littleEndian(data))
}

// littleEndian reads up to 8 bytes as a word.
func littleEndian(data []byte) (word uint64) {
	for i, b := range data {
		word |= uint64(b) << (8 * i)
	}
	return word
}

// canonicalFloat gives equal float64s, and all NaNs, the same bits.
func canonicalFloat(word uint64) uint64 {
	const infinity = 0x7ff << 52
	switch magnitude := word &^ (1 << 63); {
	case magnitude == 0:
		return 0
	case magnitude > infinity:
		return infinity + 1
	}
	return word
}

func bit(bitmap []byte, row int64) uint64 { return uint64(bitmap[row>>3] >> (row & 7) & 1) }

// nullBits has a 1 for each null among the 64 rows from a multiple of 8 on, and for
// each past the bitmap's end. A loop over them mispredicts once in 64 rows, not in 8.
func nullBits(validity []byte, from int64) uint64 {
	rest := validity[from/8:]
	if len(rest) < 8 {
		return ^littleEndian(rest)
	}
	return ^binary.LittleEndian.Uint64(rest)
}

func isNull(validity []byte, row int64) bool { return len(validity) > 0 && bit(validity, row) == 0 }

// orNull returns word, or nullWord for a null row. It does not branch on the
// row, since nulls come at random.
func orNull(word uint64, validity []byte, row int64) uint64 {
	if len(validity) == 0 {
		return word
	}
	keep := -bit(validity, row)
	return word&keep | nullWord&^keep
}
