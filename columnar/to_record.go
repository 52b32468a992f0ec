package columnar

import (
	"fmt"
	"iter"
	"math"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/bitutil"
	arrowmemory "github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/shufflebench/shufflebench/columnar/memory"
)

// Record copies rows [from, to) into an Arrow record in Go memory, with the
// columns' logical types. It fails when those rows do not fit a type's 32-bit
// offsets or dictionary indexes; fewer rows at a time then do.
func (t *Table) Record(from, to int64) (arrow.Record, error) {
	if from < 0 || from > to || to > t.Rows {
		return nil, fmt.Errorf("rows %d to %d lie outside a table of %d rows", from, to, t.Rows)
	}
	if err := t.validate(); err != nil {
		return nil, err
	}
	arrays := make([]arrow.Array, len(t.Columns))
	for i := range t.Columns {
		var err error
		if arrays[i], err = t.Columns[i].array(from, to); err != nil {
			return nil, fmt.Errorf("column %q: %w", t.Columns[i].Field.Name, err)
		}
	}
	return array.NewRecord(t.Schema(), arrays, to-from), nil
}

// The most rows, and roughly the most bytes, in one of [Table.Records].
const (
	batchRows  = 1 << 20
	batchBytes = 128 << 20
)

// Records yields all the rows as [Table.Record] gives them, in batches that fit their
// types. It yields nothing for no rows, and stops after an error.
func (t *Table) Records() iter.Seq2[arrow.Record, error] {
	return func(yield func(arrow.Record, error) bool) {
		batches := max(t.Rows/batchRows, t.Bytes()/batchBytes) + 1
		step := t.Rows/batches + 1
		for from := int64(0); from < t.Rows; {
			to := min(from+step, t.Rows)
			record, err := t.Record(from, to)
			if err != nil && step > 1 {
				step /= 2 // Fewer rows may fit 32-bit offsets, or a dictionary's narrow index.
				continue
			}
			if !yield(record, err) || err != nil {
				return
			}
			from = to
		}
	}
}

func (c *Column) array(from, to int64) (arrow.Array, error) {
	rows, stored := int(to-from), storedType(c.Field.Type)
	if rows == 0 || stored.ID() == arrow.NULL {
		return array.MakeArrayOfNull(arrowmemory.DefaultAllocator, c.Field.Type, rows), nil
	}
	var validity, offsets, values []byte
	var err error
	if c.Validity.Len() > 0 {
		if validity, err = fetchBits(c.Validity, from, to); err != nil {
			return nil, err
		}
	}
	switch width := int64(c.width()); width {
	case Bit:
		values, err = fetchBits(c.Values, from, to)
	case Variable:
		offsets, values, err = c.fetchStrings(from, to)
	default:
		values, err = fetch(c.Values, from*width, to*width)
	}
	if err != nil {
		return nil, err
	}
	buffers, nulls := []*arrowmemory.Buffer{nil}, 0
	if validity != nil {
		buffers[0], nulls = arrowmemory.NewBufferBytes(validity), rows-bitutil.CountSetBits(validity, 0, rows)
	}
	if offsets != nil {
		buffers = append(buffers, arrowmemory.NewBufferBytes(offsets))
	}
	buffers = append(buffers, arrowmemory.NewBufferBytes(values))
	plain := array.MakeFromData(array.NewData(stored, rows, buffers, nil, nulls, 0))
	if dictionary, ok := c.Field.Type.(*arrow.DictionaryType); ok {
		return encode(dictionary, plain, c.width())
	}
	return plain, nil
}

// fetch copies bytes [from, to) of a buffer of any kind.
func fetch(buffer memory.Buffer, from, to int64) ([]byte, error) {
	data := make([]byte, to-from, (to-from+7)&^7)
	return data, memory.Copy(memory.Wrap(data), buffer.Slice(from, to-from))
}

func fetchBits(buffer memory.Buffer, from, to int64) ([]byte, error) {
	unshifted, err := fetch(buffer, from/8, (to+7)/8)
	bits := make([]byte, bitmapBytes(to-from))
	bitutil.CopyBitmap(unshifted, int(from%8), int(to-from), bits, 0)
	return bits, err
}

func (c *Column) fetchStrings(from, to int64) (offsets, values []byte, err error) {
	if offsets, err = fetch(c.Offsets, from*8, offsetBytes(to)); err != nil {
		return nil, nil, err
	}
	wide := arrow.Int64Traits.CastFromBytes(offsets)
	first, last := wide[0], wide[len(wide)-1]
	for i := range wide {
		wide[i] -= first
	}
	if id := storedType(c.Field.Type).ID(); id == arrow.STRING || id == arrow.BINARY {
		if last-first > math.MaxInt32 {
			return nil, nil, fmt.Errorf("%d rows hold more than the 2 GiB that type %s allows: take fewer at a time",
				to-from, c.Field.Type)
		}
		narrow := make([]int32, len(wide))
		for i, offset := range wide {
			narrow[i] = int32(offset)
		}
		offsets = arrow.Int32Traits.CastToBytes(narrow)
	}
	values, err = fetch(c.Values, first, last)
	return offsets, values, err
}

// encode makes a dictionary array of plain's values, in order of appearance.
func encode(to *arrow.DictionaryType, plain arrow.Array, width int) (arrow.Array, error) {
	indexWidth, _ := Width(to.IndexType)
	limit := uint64(math.MaxUint64) >> (64 - 8*indexWidth)
	if arrow.IsSignedInteger(to.IndexType.ID()) {
		limit >>= 1
	}
	indexes, seen := make([]byte, plain.Len()*indexWidth), map[string]uint64{}
	entries := []arrow.Array{array.NewSlice(plain, 0, 0)}
	eachValue([]arrow.Array{plain}, func(row int, _ arrow.Array, _ int) {
		var value string
		switch width {
		case Bit:
			value = plain.ValueStr(row)
		case Variable:
			value = stringValue(plain, row)
		default:
			value = string(fixedValues(plain, width)[row*width:][:width])
		}
		index, ok := seen[value]
		if !ok {
			index = uint64(len(seen))
			seen[value] = index
			entries = append(entries, array.NewSlice(plain, int64(row), int64(row)+1))
		}
		for b := range indexWidth {
			indexes[row*indexWidth+b] = byte(index >> (8 * b))
		}
	})
	if len(seen) > 0 && uint64(len(seen)-1) > limit {
		return nil, fmt.Errorf("%d distinct values do not fit a dictionary with %s indexes: take fewer rows at a time",
			len(seen), to.IndexType)
	}
	dictionary, err := array.Concatenate(entries, arrowmemory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	buffers := []*arrowmemory.Buffer{plain.Data().Buffers()[0], arrowmemory.NewBufferBytes(indexes)}
	codes := array.MakeFromData(array.NewData(to.IndexType, plain.Len(), buffers, nil, plain.NullN(), 0))
	return array.NewDictionaryArray(to, codes, dictionary), nil
}
