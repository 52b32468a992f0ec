package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/arrow/go/v15/parquet/compress"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// A chunk reads the pages of one flat column in one row group.
type chunk struct {
	in       io.ReaderAt
	position int64 // of the next page header
	fileSize int64
	rows     int64
	codec    compress.Compression
	optional bool
	decoder  decoder

	// Reused from page to page.
	stored, plain []byte
	levels        []uint32
}

func (f *File) chunk(in io.ReaderAt, block, leaf int) *chunk {
	meta, column := f.footer.RowGroups[block].Columns[leaf].MetaData, f.footer.Schema.Column(leaf)
	start := meta.DataPageOffset
	if dictionary := meta.GetDictionaryPageOffset(); dictionary > 0 && (dictionary < start || start == 0) {
		start = dictionary
	}
	width := physicalWidth(column.PhysicalType(), column.TypeLength())
	return &chunk{
		in: in, position: start, fileSize: f.size, rows: meta.NumValues,
		codec:    compress.Compression(meta.Codec),
		optional: column.MaxDefinitionLevel() > 0,
		decoder: decoder{
			boolean: column.PhysicalType() == parquet.Types.Boolean,
			width:   width, dictionary: vector.New(width, 0),
		},
	}
}

func physicalWidth(t parquet.Type, length int) int {
	switch t {
	case parquet.Types.Boolean:
		return 1
	case parquet.Types.ByteArray:
		return vector.Variable
	case parquet.Types.FixedLenByteArray:
		return length
	}
	return t.ByteSize()
}

// A page is the rows of a data page.
type page struct {
	values
	// levels has a 0 for each null and a 1 for each value. It is nil if no row is null.
	levels []uint32
}

// each calls visit for rows [from, to). It uses the page up.
func (p page) each(from, to int, visit func(value []byte, null bool)) {
	for row := range to {
		var value []byte
		null := p.levels != nil && p.levels[row] == 0
		if !null {
			value = p.next()
		}
		if row >= from {
			visit(value, null)
		}
	}
}

// measure returns the size of rows [from, to), and holds one page at a time.
func (c *chunk) measure(from, to int64) (size vector.Size, err error) {
	err = c.walk(from, to, func(p page, from, to int) {
		p.each(from, to, func(value []byte, null bool) {
			if !null {
				size.Values, size.Bytes = size.Values+1, size.Bytes+int64(len(value))
			}
		})
	})
	return size, err
}

// read returns rows [from, to) in their physical type. Strings take textBytes in all.
func (c *chunk) read(from, to, textBytes int64) (vector.Vector, error) {
	width := c.decoder.width
	rows := int(min(to-from, int64(vector.MostReserved/max(width, 8))))
	var out vector.Vector
	if width == vector.Variable {
		out = vector.NewText(rows, textBytes)
	} else {
		out = vector.New(width, rows)
	}
	err := c.walk(from, to, func(p page, from, to int) {
		if p.flat != nil && p.levels == nil && out.Null == nil {
			out.Data = append(out.Data, p.flat[from*width:to*width]...)
			return
		}
		p.each(from, to, func(value []byte, null bool) {
			if null {
				out.AppendNull()
			} else {
				out.Append(value)
			}
		})
	})
	return out, err
}

// walk calls visit for each page that holds some of rows [from, to), and says which of its own.
func (c *chunk) walk(from, to int64, visit func(p page, from, to int)) error {
	for row := int64(0); row < to; {
		header, err := c.nextHeader()
		if err != nil {
			return err
		}
		isData := header.kind == dataPage || header.kind == dataPageV2
		switch {
		case header.kind == dictionaryPage:
			err = c.readDictionary(header)
		case isData && header.values > c.rows-row:
			err = errors.New("damaged page: it has more rows than its row group")
		case isData && row+header.values > from:
			var p page
			if p, err = c.readData(header); err == nil {
				visit(p, int(max(from-row, 0)), int(min(to-row, header.values)))
			}
		}
		if err != nil {
			return err
		}
		if isData {
			row += header.values
		}
		c.position += header.storedBytes
	}
	return nil
}

// body returns the page's bytes, uncompressed, until the next call.
func (c *chunk) body(header pageHeader) ([]byte, error) {
	c.stored = resize(c.stored, int(header.storedBytes))
	if _, err := c.in.ReadAt(c.stored, c.position); err != nil && len(c.stored) > 0 {
		return nil, err
	}
	if header.hasChecksum && crc32.ChecksumIEEE(c.stored) != header.checksum {
		return nil, errors.New("damaged page: its checksum does not match")
	}
	if c.codec == compress.Codecs.Uncompressed || header.uncompressed {
		return slices.Clip(c.stored), nil
	}
	// A version 2 page leaves its levels uncompressed, and may have no values.
	c.plain = resize(c.plain, int(header.plainBytes))
	levels := copy(c.plain, c.stored[:header.repetitionBytes+header.definitionBytes])
	if levels < len(c.plain) {
		if err := decompress(c.codec, slices.Clip(c.plain[levels:]), c.stored[levels:]); err != nil {
			return nil, err
		}
	}
	return slices.Clip(c.plain), nil
}

func (c *chunk) readDictionary(header pageHeader) error {
	body, err := c.body(header)
	if err != nil {
		return err
	}
	if header.values > 8*int64(len(body)) {
		return errors.New("damaged page: its dictionary is cut short")
	}
	values, err := c.decoder.decode(parquet.Encodings.Plain, body, int(header.values))
	if err != nil {
		return err
	}
	c.decoder.dictionary = vector.New(c.decoder.width, 0)
	for range header.values {
		c.decoder.dictionary.Append(values.next())
	}
	return nil
}

// readData returns the rows of a data page, valid until the next call.
func (c *chunk) readData(header pageHeader) (page, error) {
	body, err := c.body(header)
	if err != nil {
		return page{}, err
	}
	levelsFrom, levelsTo := header.repetitionBytes, header.repetitionBytes+header.definitionBytes
	if c.optional && header.kind == dataPage {
		if header.levelEncoding != parquet.Encodings.RLE {
			return page{}, fmt.Errorf(
				"nulls in the %s encoding are not supported; write the file again with a current library",
				header.levelEncoding)
		}
		levelsFrom, levelsTo = 4, 4+int64(binary.LittleEndian.Uint32(body))
	}
	rows := int(header.values)
	present := rows
	if c.optional {
		c.levels = resize(c.levels, rows)
		decodeRuns(c.levels, body[levelsFrom:levelsTo:levelsTo], 1)
		present = 0
		for _, level := range c.levels {
			present += int(level)
		}
	}
	values, err := c.decoder.decode(header.encoding, body[levelsTo:], present)
	if present == rows {
		return page{values: values}, err
	}
	return page{values, c.levels}, err
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
