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

// maxReservedBytes bounds the room made for rows that no page has shown yet.
const maxReservedBytes = 1 << 30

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
	return &chunk{
		in: in, position: start, fileSize: f.size, rows: meta.NumValues,
		codec:    compress.Compression(meta.Codec),
		optional: column.MaxDefinitionLevel() > 0,
		decoder:  decoder{boolean: column.PhysicalType() == parquet.Types.Boolean, width: physicalWidth(column.PhysicalType(), column.TypeLength())},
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

// read returns rows [from, to) in their physical type.
func (c *chunk) read(from, to int64) (vector.Vector, error) {
	width := c.decoder.width
	out := vector.New(width, int(min(to-from, int64(maxReservedBytes/max(width, 8)))))
	for row := int64(0); row < to; {
		header, err := c.nextHeader()
		if err != nil {
			return out, err
		}
		isData := header.kind == dataPage || header.kind == dataPageV2
		switch {
		case header.kind == dictionaryPage:
			err = c.readDictionary(header)
		case isData && header.values > c.rows-row:
			err = errors.New("damaged page: it has more rows than its row group")
		case isData && row+header.values > from:
			var page vector.Vector
			if page, err = c.readData(header); err == nil {
				out.AppendAll(page.Slice(int(max(from-row, 0)), int(min(to-row, header.values))))
			}
		}
		if err != nil {
			return out, err
		}
		if isData {
			row += header.values
		}
		c.position += header.storedBytes
	}
	return out, nil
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
	c.decoder.dictionary = vector.New(values.Width, values.Len())
	c.decoder.dictionary.AppendAll(values)
	return nil
}

// readData returns the rows of a data page, valid until the next call.
func (c *chunk) readData(header pageHeader) (vector.Vector, error) {
	body, err := c.body(header)
	if err != nil {
		return vector.Vector{}, err
	}
	levelsFrom, levelsTo := header.repetitionBytes, header.repetitionBytes+header.definitionBytes
	if c.optional && header.kind == dataPage {
		if header.levelEncoding != parquet.Encodings.RLE {
			return vector.Vector{}, fmt.Errorf("nulls in the %s encoding are not supported; write the file again with a current library", header.levelEncoding)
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
	if err != nil || present == rows {
		return values, err
	}
	page, next := vector.New(values.Width, rows), 0
	for _, level := range c.levels {
		if level == 0 {
			page.AppendNull()
			continue
		}
		page.Append(values.At(next))
		next++
	}
	return page, nil
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
