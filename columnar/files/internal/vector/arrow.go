package vector

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// ErrTooLong means that a vector overflows the offsets or the dictionary
// indices of an Arrow type. A shorter slice of it will fit.
var ErrTooLong = errors.New("too many values for one Arrow array")

// FromArray returns the values of a, sharing its memory where it can. It
// panics on an array whose buffers contradict its length, as Arrow does.
func FromArray(a arrow.Array) (Vector, error) {
	width, ok := WidthOf(a.DataType())
	if !ok {
		return Vector{}, fmt.Errorf("type %s is not supported", a.DataType())
	}
	if a.Len() == 0 || a.DataType().ID() == arrow.NULL {
		return Nulls(width, a.Len()), nil
	}
	var value func(i int) []byte
	switch a := a.(type) {
	case *array.Dictionary:
		return decodeDictionary(a)
	case *array.Boolean:
		truth := []byte{0, 1}
		value = func(i int) []byte {
			if a.Value(i) {
				return truth[1:]
			}
			return truth[:1]
		}
	case interface{ Value(int) []byte }:
		value = a.Value
	case interface{ Value(int) string }:
		var scratch []byte
		value = func(i int) []byte {
			scratch = append(scratch[:0], a.Value(i)...)
			return scratch
		}
	default:
		return shareFixed(a, width), nil
	}
	v := New(width, a.Len())
	for i := range a.Len() {
		if a.IsNull(i) {
			v.AppendNull()
		} else {
			v.Append(value(i))
		}
	}
	return v, nil
}

func shareFixed(a arrow.Array, width int) Vector {
	data, first := slices.Clip(a.Data().Buffers()[1].Bytes()), a.Data().Offset()
	v := Vector{Width: width, Data: data[first*width : (first+a.Len())*width]}
	if a.NullN() > 0 {
		v.Null = make([]bool, a.Len())
		for i := range v.Null {
			v.Null[i] = a.IsNull(i)
		}
	}
	return v
}

func decodeDictionary(a *array.Dictionary) (Vector, error) {
	values, err := FromArray(a.Dictionary())
	if err != nil {
		return Vector{}, err
	}
	v := New(values.Width, a.Len())
	for i := range a.Len() {
		if a.IsNull(i) || values.IsNull(a.GetValueIndex(i)) {
			v.AppendNull()
		} else {
			v.Append(values.At(a.GetValueIndex(i)))
		}
	}
	return v, nil
}

// Array returns v as an array of type t in Go memory, sharing v's where it
// can. It fails only with ErrTooLong. View types are not supported.
func (v *Vector) Array(t arrow.DataType) (arrow.Array, error) {
	rows := v.Len()
	buffers := [][]byte{nil, v.Data}
	switch t.ID() {
	case arrow.NULL:
		return array.NewNull(rows), nil
	case arrow.DICTIONARY:
		return v.dictionary(t.(*arrow.DictionaryType))
	case arrow.BOOL:
		buffers[1] = bitmap(rows, func(i int) bool { return v.Data[i] != 0 })
	case arrow.STRING, arrow.BINARY:
		if v.Offsets[rows]-v.Offsets[0] > math.MaxInt32 {
			return nil, ErrTooLong
		}
		buffers = [][]byte{
			nil,
			arrow.Int32Traits.CastToBytes(rebase[int32](v.Offsets)),
			v.Data[v.Offsets[0]:v.Offsets[rows]],
		}
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		buffers = [][]byte{
			nil,
			arrow.Int64Traits.CastToBytes(rebase[int64](v.Offsets)),
			v.Data[v.Offsets[0]:v.Offsets[rows]],
		}
	}
	wrapped := make([]*memory.Buffer, len(buffers))
	for i := 1; i < len(buffers); i++ {
		wrapped[i] = memory.NewBufferBytes(buffers[i])
	}
	nulls := 0
	if slices.Contains(v.Null, true) {
		validity := bitmap(rows, func(i int) bool { return !v.Null[i] })
		wrapped[0], nulls = memory.NewBufferBytes(validity), rows-bitutil.CountSetBits(validity, 0, rows)
	}
	return array.MakeFromData(array.NewData(t, rows, wrapped, nil, nulls, 0)), nil
}

func (v *Vector) dictionary(t *arrow.DictionaryType) (arrow.Array, error) {
	indexWidth, _ := WidthOf(t.IndexType)
	largest := uint64(math.MaxUint64) >> (64 - 8*indexWidth)
	if arrow.IsSignedInteger(t.IndexType.ID()) {
		largest /= 2
	}
	values, positions := New(v.Width, 0), map[string]uint64{}
	indices, err := v.Map(indexWidth, func(to, value []byte) error {
		position, ok := positions[string(value)]
		if !ok {
			if position = uint64(len(positions)); position > largest {
				return ErrTooLong
			}
			positions[string(value)] = position
			values.Append(value)
		}
		var index [8]byte
		binary.LittleEndian.PutUint64(index[:], position)
		copy(to, index[:])
		return nil
	})
	if err != nil {
		return nil, err
	}
	indexArray, indexErr := indices.Array(t.IndexType)
	valueArray, valueErr := values.Array(t.ValueType)
	if err := errors.Join(indexErr, valueErr); err != nil {
		return nil, err
	}
	return array.NewDictionaryArray(t, indexArray, valueArray), nil
}

func rebase[T int32 | int64](offsets []int64) []T {
	out := make([]T, len(offsets))
	for i, offset := range offsets {
		out[i] = T(offset - offsets[0])
	}
	return out
}

func bitmap(rows int, set func(i int) bool) []byte {
	bits := make([]byte, (rows+7)/8)
	for i := range rows {
		if set(i) {
			bitutil.SetBit(bits, i)
		}
	}
	return bits
}
