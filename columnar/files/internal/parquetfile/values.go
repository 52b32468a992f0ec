package parquetfile

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// values are those of a page that are not null, in order. They are handed out some at a
// time, since a few bytes of indices or prefixes can stand for gigabytes.
type values interface {
	// skip passes over n values, and returns their bytes.
	skip(n int) int64
	// appendTo moves up to n values to out's Data and Offsets, and returns how many. It
	// stops soon after Data holds limit bytes, but moves at least one.
	appendTo(out *vector.Vector, n, limit int) int
}

// noLimit lets appendTo move all n values.
const noLimit = math.MaxInt - 1

// take removes the first n elements of a slice, and returns them.
func take[T any](s *[]T, n int) []T {
	rest := (*s)[n:]
	first := (*s)[:n]
	*s = rest
	return first
}

// flatValues have one width, and lie side by side.
type flatValues struct {
	data  []byte
	width int
}

func (v *flatValues) skip(n int) int64 { return int64(len(take(&v.data, n*v.width))) }

func (v *flatValues) appendTo(out *vector.Vector, n, limit int) int {
	n = min(n, limit/v.width+1)
	out.Data = append(out.Data, take(&v.data, n*v.width)...)
	return n
}

// plainStrings each follow their length.
type plainStrings struct{ data []byte }

func (v *plainStrings) skip(n int) int64 {
	rest := v.data
	for range n {
		rest = rest[4+int(binary.LittleEndian.Uint32(rest)):]
	}
	return int64(len(take(&v.data, len(v.data)-len(rest))) - 4*n)
}

func (v *plainStrings) appendTo(out *vector.Vector, n, limit int) (moved int) {
	rest, data, offsets := slices.Clip(v.data), out.Data, out.Offsets
	for moved < n && (moved == 0 || len(data) < limit) {
		end := 4 + int(binary.LittleEndian.Uint32(rest))
		data, rest = append(data, rest[4:end]...), rest[end:]
		offsets = append(offsets, int64(len(data)))
		moved++
	}
	v.data, out.Data, out.Offsets = rest, data, offsets
	return moved
}

// indexedValues are entries of a dictionary. The indices are known to be in range.
type indexedValues struct {
	dictionary *vector.Vector
	indices    []uint32
}

func (v *indexedValues) skip(n int) (bytes int64) {
	indices, offsets := take(&v.indices, n), v.dictionary.Offsets
	if v.dictionary.Width != vector.Variable {
		return int64(n * v.dictionary.Width)
	}
	for _, index := range indices {
		bytes += offsets[index+1] - offsets[index]
	}
	return bytes
}

func (v *indexedValues) appendTo(out *vector.Vector, n, limit int) int {
	width, entries := v.dictionary.Width, v.dictionary.Data
	if width == vector.Variable {
		return v.appendStrings(out, n, limit)
	}
	n = min(n, limit/width+1)
	indices, held := take(&v.indices, n), len(out.Data)
	out.Data = slices.Grow(out.Data, n*width)[:held+n*width]
	switch to := out.Data[held:]; width { // a copy of constant length is a single move
	case 4:
		for i, index := range indices {
			*(*[4]byte)(to[4*i:]) = [4]byte(entries[4*int(index):])
		}
	case 8:
		for i, index := range indices {
			*(*[8]byte)(to[8*i:]) = [8]byte(entries[8*int(index):])
		}
	default:
		for i, index := range indices {
			copy(to[width*i:], entries[width*int(index):][:width])
		}
	}
	return n
}

func (v *indexedValues) appendStrings(out *vector.Vector, n, limit int) (moved int) {
	entries, starts, data, offsets := v.dictionary.Data, v.dictionary.Offsets, out.Data, out.Offsets
	for _, index := range v.indices[:n] {
		data = append(data, entries[starts[index]:starts[index+1]]...)
		offsets = append(offsets, int64(len(data)))
		if moved++; len(data) >= limit {
			break
		}
	}
	v.indices, out.Data, out.Offsets = v.indices[moved:], data, offsets
	return moved
}

// suffixedValues each share a prefix with the one before.
type suffixedValues struct {
	width             int
	prefixes, lengths []uint64 // of the shared bytes, and of the suffixes
	suffixes, value   []byte
}

// next returns the next value, valid until it is called again.
func (v *suffixedValues) next() []byte {
	prefix, length := int(uint32(take(&v.prefixes, 1)[0])), int(uint32(take(&v.lengths, 1)[0]))
	if prefix > len(v.value) || v.width != vector.Variable && prefix+length != v.width {
		panic("a value's prefix and suffix do not fit")
	}
	v.value = append(v.value[:prefix], take(&v.suffixes, length)...)
	return v.value
}

func (v *suffixedValues) skip(n int) (bytes int64) {
	for range n {
		bytes += int64(len(v.next()))
	}
	return bytes
}

func (v *suffixedValues) appendTo(out *vector.Vector, n, limit int) (moved int) {
	for ; moved < n && (moved == 0 || len(out.Data) < limit); moved++ {
		if out.Data = append(out.Data, v.next()...); v.width == vector.Variable {
			out.Offsets = append(out.Offsets, int64(len(out.Data)))
		}
	}
	return moved
}
