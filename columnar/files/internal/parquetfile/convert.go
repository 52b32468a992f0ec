package parquetfile

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/parquet"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

const secondsPerDay = 24 * 60 * 60

// toLogical converts values from their physical type to the layout of their column's.
// The result may lie in room, which it enlarges as needed.
func (f *File) toLogical(v vector.Vector, column int, room *[]byte) (vector.Vector, error) {
	physical, t := f.physicalType(column), vector.ValueType(f.fields[column].Type)
	width, _ := vector.WidthOf(t)
	isBytes := physical == parquet.Types.ByteArray || physical == parquet.Types.FixedLenByteArray
	switch {
	case t.ID() == arrow.NULL:
		return vector.Nulls(width, v.Len()), nil
	case physical == parquet.Types.Int96:
		return v, nil
	case t == vector.Int128, t == vector.Uint128: // unlike decimals, Polars stores them little-endian
		return v.Resize(width, t == vector.Int128), nil
	case t.ID() == arrow.DECIMAL128 && v.Width != vector.Variable && v.Width <= 8:
		*room = resize(*room, width*v.Len())
		extendDecimals(*room, v.Data, v.Width, isBytes)
		return vector.Vector{Width: width, Data: *room, Null: v.Null}, nil
	case arrow.IsDecimal(t.ID()) && isBytes:
		var reversed []byte
		return v.Map(width, func(to, from []byte) error {
			reversed = append(reversed[:0], from...)
			slices.Reverse(reversed)
			vector.Extend(to, reversed, true)
			return nil
		})
	}
	return v.Resize(width, true), nil
}

// extendDecimals makes 128-bit integers of signed ones that are up to 8 bytes wide.
func extendDecimals(to, from []byte, width int, bigEndian bool) {
	unused := uint(64-8*width) % 64
	for ; len(to) >= 16; to, from = to[16:], from[width:] {
		var window [8]byte
		if len(from) >= len(window) {
			window = [8]byte(from)
		} else {
			copy(window[:], from)
		}
		// With the value in the word's top bytes, the shift down extends its sign.
		top := binary.LittleEndian.Uint64(window[:]) << unused
		if bigEndian {
			top = binary.BigEndian.Uint64(window[:])
		}
		binary.LittleEndian.PutUint64(to, uint64(int64(top)>>unused))
		binary.LittleEndian.PutUint64(to[8:], uint64(int64(top)>>63))
	}
}

// storedType returns the type that values of type t are written as. Parquet
// has no unit of seconds, and counts dates in days.
func storedType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return &arrow.DictionaryType{IndexType: t.IndexType, ValueType: storedType(t.ValueType), Ordered: t.Ordered}
	case *arrow.TimestampType:
		return &arrow.TimestampType{Unit: max(t.Unit, arrow.Millisecond), TimeZone: t.TimeZone}
	case *arrow.Time32Type:
		return arrow.FixedWidthTypes.Time32ms
	case *arrow.Date64Type:
		return arrow.FixedWidthTypes.Date32
	}
	return t
}

// toPhysical converts values of type t to a physical type of the given width.
func toPhysical(v vector.Vector, t arrow.DataType, width int) (vector.Vector, error) {
	switch {
	case t.ID() == arrow.NULL:
		return vector.Nulls(width, v.Len()), nil
	case arrow.IsDecimal(t.ID()):
		return v.Map(width, func(to, from []byte) error {
			vector.Extend(to, from, true)
			slices.Reverse(to)
			return nil
		})
	case CanFail(t):
		return v.Map(width, func(to, from []byte) error { return changeUnit(to, from, t) })
	}
	return v.Resize(width, arrow.IsSignedInteger(t.ID())), nil
}

// changeUnit turns date64 into days, and other types' seconds into milliseconds.
func changeUnit(to, from []byte, t arrow.DataType) error {
	var wide [8]byte
	vector.Extend(wide[:], from, true)
	value := int64(binary.LittleEndian.Uint64(wide[:]))
	converted := value * 1000
	exact := converted/1000 == value
	if t.ID() == arrow.DATE64 {
		converted, exact = value/(1000*secondsPerDay), value%(1000*secondsPerDay) == 0
	}
	if !exact && t.ID() == arrow.DATE64 {
		return fmt.Errorf("the date64 value %d has a time of day, which a date in Parquet cannot hold", value)
	}
	if !exact || len(to) == 4 && converted != int64(int32(converted)) {
		return fmt.Errorf("the %s value %d cannot be stored in Parquet", t, value)
	}
	binary.LittleEndian.PutUint64(wide[:], uint64(converted))
	copy(to, wide[:])
	return nil
}

// CanFail reports whether type t has values that Parquet cannot store.
func CanFail(t arrow.DataType) bool { return !arrow.TypeEqual(t, storedType(t)) }

// CheckValues returns the error that Write would for these values of such a type.
func CheckValues(v vector.Vector, t arrow.DataType) error {
	width, _ := vector.WidthOf(storedType(t))
	_, err := toPhysical(v, vector.ValueType(t), width)
	return err
}
