package arrowfile

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v15/arrow/bitutil"
)

// A view is a length, and then either a short value itself, or its first 4 bytes,
// the number of a data buffer and the position in it.
const viewBytes, longestInline = 16, 12

// An array is some rows of a flat column, as they are stored. Its rows keep the
// numbers that they have in their batch.
type array struct {
	encoding
	first            int // a multiple of 8, so that bitmaps start on a byte
	validity, values []byte
	// data holds the text of strings: for offsets, from the first row's on.
	data [][]byte
}

// array reads rows [from, to) of a column. Without text, only lengths can be had of strings.
func (b *batch) array(e encoding, at place, from, to int64, text bool) (a *array, err error) {
	switch {
	case at.buffer == unplaced:
		return nil, errors.New(
			"it lies between two columns of types newer than this program, so its values cannot be found; " +
				"write the file without those")
	case b.nodes[2*at.node] != b.rows:
		return nil, errors.New("damaged batch: its columns differ in length")
	}
	from &^= 7
	a = &array{encoding: e, first: int(from)}
	if e.layout == noValues || from == to {
		return a, nil
	}
	if nulls := b.nodes[2*at.node+1]; nulls != 0 {
		if a.validity, err = b.bytes(at.buffer, from/8, (to+7)/8); err != nil {
			return nil, err
		}
	}
	start, end := from*int64(e.width), to*int64(e.width)
	switch e.layout {
	case bits:
		start, end = from/8, (to+7)/8
	case offsets:
		end += int64(e.width)
	}
	if a.values, err = b.bytes(at.buffer+1, start, end); err != nil {
		return nil, err
	}
	switch {
	case b.bigEndian && (e.number || e.layout == offsets):
		for value := range slices.Chunk(a.values, e.width) {
			slices.Reverse(value)
		}
	case b.bigEndian && e.layout == views:
		return nil, errors.New("big-endian string views are not supported")
	}
	if text {
		err = b.readText(a, at, int(to))
	}
	return a, err
}

func (b *batch) readText(a *array, at place, to int) (err error) {
	switch a.layout {
	case offsets:
		a.data = make([][]byte, 1)
		a.data[0], err = b.bytes(at.buffer+2, a.integer(a.first), a.integer(to))
	case views:
		a.data = make([][]byte, min(b.variadic[at.view], int64(len(b.buffers))))
		for row := a.first; row < to && err == nil; row++ {
			if a.isNull(row) || a.length(row) <= longestInline {
				continue
			}
			if buffer := int(binary.LittleEndian.Uint32(a.slot(row)[8:])); a.data[buffer] == nil {
				a.data[buffer], err = b.bytes(at.buffer+2+buffer, 0, whole)
			}
		}
	}
	return err
}

func (a *array) isNull(row int) bool {
	return a.layout == noValues || a.validity != nil && bitutil.BitIsNotSet(a.validity, row-a.first)
}

// slot returns a row's entry in the buffer of values, offsets or views.
func (a *array) slot(row int) []byte { return a.values[(row-a.first)*a.width:][:a.width] }

// integer returns an offset or a dictionary index.
func (a *array) integer(row int) int64 {
	switch slot := a.values[(row-a.first)*a.width:]; a.width {
	case 4:
		return int64(binary.LittleEndian.Uint32(slot))
	case 8:
		return int64(binary.LittleEndian.Uint64(slot))
	}
	var word [8]byte
	copy(word[:], a.slot(row))
	return int64(binary.LittleEndian.Uint64(word[:]))
}

// length returns the length of a string, and 0 for other types.
func (a *array) length(row int) int64 {
	switch a.layout {
	case offsets:
		return between(a.integer(row), a.integer(row+1))
	case views:
		return int64(binary.LittleEndian.Uint32(a.slot(row)))
	}
	return 0
}

// between returns the bytes from one offset to a later one.
func between(start, end int64) int64 {
	if end-start < 0 {
		panic("a string ends before it starts")
	}
	return end - start
}

var truthValues = []byte{0, 1}

// at returns a value that is not null, without copying it.
func (a *array) at(row int) []byte {
	switch length := a.length(row); {
	case a.layout == bits:
		row -= a.first
		return truthValues[a.values[row/8]>>(row%8)&1:][:1]
	case a.layout == offsets:
		return a.data[0][a.integer(row)-a.integer(a.first):][:length]
	case a.layout == views && length <= longestInline:
		return a.slot(row)[4:][:length]
	case a.layout == views:
		view := a.slot(row)
		return a.data[binary.LittleEndian.Uint32(view[8:])][binary.LittleEndian.Uint32(view[12:]):][:length]
	}
	return a.slot(row)
}
