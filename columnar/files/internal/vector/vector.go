// Package vector holds a column in the one plain form that every file format
// is read into and written from, so that no format has to know Arrow's many
// layouts of the same values.
package vector

import "slices"

// Variable is the Width of a vector whose values differ in length.
const Variable = 0

// A Vector is a run of values, some of which may be null. Numbers are
// little-endian, a boolean takes a byte, and a dictionary is decoded.
type Vector struct {
	Width   int     // bytes per value, or Variable
	Data    []byte  // a null takes Width bytes too
	Offsets []int64 // when Variable: Len+1 positions in Data
	Null    []bool  // nil when no value is null
}

// A Size is what some rows of a column hold.
type Size struct {
	Values int64 // that are not null
	Bytes  int64 // of those, where they are strings or binaries
}

// New returns an empty vector with room for the given number of rows.
func New(width, rows int) Vector {
	v := Vector{Width: width, Data: make([]byte, 0, width*rows)}
	if width == Variable {
		v.Offsets = make([]int64, 1, rows+1)
	}
	return v
}

// NewText returns an empty vector of strings with room for that many rows and bytes.
func NewText(rows int, bytes int64) Vector {
	v := New(Variable, rows)
	v.Data = make([]byte, 0, min(bytes, MostReserved))
	return v
}

// MostReserved bounds the room that is made on a file's word, which may be damaged.
const MostReserved = 1 << 30

// Nulls returns a vector of nothing but nulls.
func Nulls(width, rows int) Vector {
	v := Vector{Width: width, Data: make([]byte, width*rows), Null: slices.Repeat([]bool{true}, rows)}
	if width == Variable {
		v.Offsets = make([]int64, rows+1)
	}
	return v
}

// Reset empties v and gives it a width, but keeps its memory.
func (v *Vector) Reset(width int) {
	*v = Vector{Width: width, Data: v.Data[:0], Offsets: append(v.Offsets[:0], 0)}
}

// Len returns the number of rows.
func (v *Vector) Len() int {
	if v.Width == Variable {
		return len(v.Offsets) - 1
	}
	return len(v.Data) / v.Width
}

// IsNull reports whether row i is null.
func (v *Vector) IsNull(i int) bool { return v.Null != nil && v.Null[i] }

// At returns the bytes of row i without copying them.
func (v *Vector) At(i int) []byte {
	data := slices.Clip(v.Data)
	if v.Width == Variable {
		return data[v.Offsets[i]:v.Offsets[i+1]]
	}
	return data[i*v.Width : (i+1)*v.Width]
}

// Slice returns rows [from, to) without copying them.
func (v *Vector) Slice(from, to int) Vector {
	s := Vector{Width: v.Width, Data: v.Data}
	if v.Width == Variable {
		s.Offsets = v.Offsets[from : to+1]
	} else {
		s.Data = slices.Clip(v.Data)[from*v.Width : to*v.Width]
	}
	if v.Null != nil {
		s.Null = v.Null[from:to]
	}
	return s
}

// Append adds a value, which must be Width bytes long in a fixed-width vector.
func (v *Vector) Append(value []byte) {
	v.Data = append(v.Data, value...)
	if v.Width == Variable {
		v.Offsets = append(v.Offsets, int64(len(v.Data)))
	}
	if v.Null != nil {
		v.Null = append(v.Null, false)
	}
}

// AppendNull adds a null.
func (v *Vector) AppendNull() {
	if v.Null == nil {
		v.Null = make([]bool, v.Len())
	}
	v.Null = append(v.Null, true)
	v.Data = append(v.Data, make([]byte, v.Width)...)
	if v.Width == Variable {
		v.Offsets = append(v.Offsets, int64(len(v.Data)))
	}
}

// Map returns a vector of the given fixed width in which convert has written
// each value that is not null, over zeros.
func (v *Vector) Map(width int, convert func(to, from []byte) error) (Vector, error) {
	rows := v.Len()
	out := Vector{Width: width, Data: make([]byte, width*rows), Null: v.Null}
	for i := range rows {
		if v.IsNull(i) {
			continue
		}
		if err := convert(out.Data[i*width:(i+1)*width], v.At(i)); err != nil {
			return Vector{}, err
		}
	}
	return out, nil
}

// Resize returns a vector of integers at another width: extended, with their
// sign if they have one, or cut to their low bytes.
func (v *Vector) Resize(width int, signed bool) Vector {
	if width == v.Width {
		return *v
	}
	out, _ := v.Map(width, func(to, from []byte) error {
		Extend(to, from, signed)
		return nil
	})
	return out
}

// Extend copies the little-endian integer from into to, filling with its sign
// the bytes that to has in addition.
func Extend(to, from []byte, signed bool) {
	var fill byte
	if signed && len(from) > 0 && from[len(from)-1] >= 0x80 {
		fill = 0xff
	}
	for i := copy(to, from); i < len(to); i++ {
		to[i] = fill
	}
}
