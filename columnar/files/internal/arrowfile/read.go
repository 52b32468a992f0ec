package arrowfile

import (
	"fmt"
	"io"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// A slice is rows [from, to) of one column of a batch.
type slice struct {
	*array
	from, to   int
	dictionary *dictionary // nil unless array holds indices
}

// slices calls use for each of the given flat columns.
func (f *File) slices(block int, columns []int, from, to int64, text bool, use func(i int, s slice) error) error {
	return f.with(func(in *io.SectionReader) error {
		m, err := readMessage(in, f.offsets[block])
		if err != nil {
			return err
		}
		b, err := newBatch(m, m.header, f.bigEndian)
		if err != nil {
			return err
		}
		places := b.places(f.columns)
		for i, column := range columns {
			c, s := f.columns[column], slice{from: int(from), to: int(to)}
			stored := c.encoding
			if c.indices != nil {
				stored = *c.indices
				s.dictionary, err = f.dictionaryOf(c, block, in)
			}
			if err == nil {
				s.array, err = b.array(stored, places[column], from, to, text)
			}
			if err == nil {
				err = use(i, s)
			}
			if err != nil {
				return fmt.Errorf("column %q, record batch %d: %w", f.fields[column].Name, block, err)
			}
		}
		return nil
	})
}

func (f *File) dictionaryOf(c column, block int, in *io.SectionReader) (*dictionary, error) {
	d := f.dictionaries[c.dictionaryID]
	if d == nil { // a column of nulls needs none
		return &dictionary{starts: []int64{0}}, nil
	}
	return d.before(f.offsets[block], in, c.encoding, f.bigEndian)
}

// each calls visit with where each row's value lies, or with nil for a null.
func (s slice) each(visit func(values *array, row int)) (err error) {
	for row := s.from; row < s.to; row++ {
		values, at := s.array, row
		if s.dictionary != nil && !s.isNull(row) {
			if values, at, err = s.dictionary.find(s.integer(row)); err != nil {
				return err
			}
		}
		if values.isNull(at) {
			values = nil
		}
		visit(values, at)
	}
	return nil
}

// isPlainText reports whether the rows are strings that lie one after the other, with no null.
func (s slice) isPlainText() bool {
	return s.layout == offsets && s.dictionary == nil && s.validity == nil && s.from < s.to
}

// plainText returns such rows without copying their text.
func (s slice) plainText() vector.Vector {
	start, ends := s.integer(s.from), make([]int64, s.to-s.from+1)
	for i := 1; i < len(ends); i++ {
		ends[i] = ends[i-1] + between(start+ends[i-1], s.integer(s.from+i))
	}
	text := s.data[0][start-s.integer(s.first):][:ends[len(ends)-1]]
	return vector.Vector{Width: vector.Variable, Offsets: ends, Data: text}
}

func (s slice) size() (size vector.Size, err error) {
	if s.layout == noValues {
		return size, nil
	}
	if s.isPlainText() {
		return vector.Size{Values: int64(s.to - s.from), Bytes: between(s.integer(s.from), s.integer(s.to))}, nil
	}
	err = s.each(func(values *array, row int) {
		if values != nil {
			size.Values, size.Bytes = size.Values+1, size.Bytes+values.length(row)
		}
	})
	return size, err
}

// Measure returns the sizes of the given flat columns in rows [from, to) of one record
// batch. It reads no text but that of dictionaries.
func (f *File) Measure(block int, columns []int, from, to int64) ([]vector.Size, error) {
	sizes := make([]vector.Size, len(columns))
	return sizes, f.slices(block, columns, from, to, false, func(i int, s slice) (err error) {
		sizes[i], err = s.size()
		return err
	})
}

// Read returns rows [from, to) of the given flat columns in one record batch.
func (f *File) Read(block int, columns []int, from, to int64) ([]vector.Vector, error) {
	vectors := make([]vector.Vector, len(columns))
	return vectors, f.slices(block, columns, from, to, true, func(i int, s slice) (err error) {
		vectors[i], err = f.decode(columns[i], s)
		return err
	})
}

func (f *File) decode(column int, s slice) (v vector.Vector, err error) {
	e := f.columns[column].encoding
	width, _ := vector.WidthOf(f.fields[column].Type)
	switch {
	case e.layout == fixed && s.dictionary == nil && s.validity == nil:
		v = vector.Vector{Width: e.width, Data: s.values[(s.from-s.first)*e.width:]}
		return v.Resize(width, !e.unsigned), nil
	case s.isPlainText():
		return s.plainText(), nil
	case e.layout == fixed:
		v = vector.New(e.width, s.to-s.from)
	case width == vector.Variable:
		size, err := s.size()
		if err != nil {
			return v, err
		}
		v = vector.NewText(s.to-s.from, size.Bytes)
	default:
		v = vector.New(width, s.to-s.from)
	}
	err = s.each(func(values *array, row int) {
		if values == nil {
			v.AppendNull()
		} else {
			v.Append(values.at(row))
		}
	})
	return v.Resize(width, !e.unsigned), err
}

// Dictionary returns the values of a string or binary dictionary column in the first batch.
func (f *File) Dictionary(column int) (vector.Vector, error) {
	v := vector.New(vector.Variable, 0)
	err := f.with(func(in *io.SectionReader) error {
		d, err := f.dictionaryOf(f.columns[column], 0, in)
		if err != nil || f.columns[column].layout == noValues {
			return err
		}
		for index := range d.len() {
			if values, row, _ := d.find(index); !values.isNull(row) {
				v.Append(values.at(row))
			}
		}
		return nil
	})
	return v, err
}
