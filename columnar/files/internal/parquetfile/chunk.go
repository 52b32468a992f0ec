package parquetfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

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
	*scratch
}

// scratch is the memory that is reused from page to page, and from chunk to chunk.
type scratch struct {
	stored, plain []byte
	levels        []uint32
	decoder       decoder
	batch         vector.Vector
	converted     []byte // the batch in its logical type
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (f *File) chunk(in io.ReaderAt, block, leaf int, s *scratch) *chunk {
	meta, column := f.footer.RowGroups[block].Columns[leaf].MetaData, f.footer.Schema.Column(leaf)
	start := meta.DataPageOffset
	if dictionary := meta.GetDictionaryPageOffset(); dictionary > 0 && (dictionary < start || start == 0) {
		start = dictionary
	}
	s.decoder.boolean = column.PhysicalType() == parquet.Types.Boolean
	s.decoder.width = physicalWidth(column.PhysicalType(), column.TypeLength())
	s.decoder.dictionary.Reset(s.decoder.width)
	return &chunk{
		in: in, position: start, fileSize: f.size, rows: meta.NumValues,
		codec:    compress.Compression(meta.Codec),
		optional: column.MaxDefinitionLevel() > 0,
		scratch:  s,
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

// walk calls visit for rows [from, to), with those of one page at a time.
func (c *chunk) walk(from, to int64, visit func(p page) error) error {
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
				p.rows = int(min(to-row, header.values))
				p.skipRows(int(max(from-row, 0)))
				err = visit(p)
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
	c.decoder.dictionary.Reset(c.decoder.width)
	if header.values > 0 {
		values.appendTo(&c.decoder.dictionary, int(header.values), noLimit)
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
		if levels := body[levelsFrom:levelsTo:levelsTo]; !startsWithOnes(levels, rows) {
			c.levels = resize(c.levels, rows)
			decodeRuns(c.levels, levels, 1)
			present = countValues(c.levels)
		}
	}
	values, err := c.decoder.decode(header.encoding, body[levelsTo:], present)
	if present == rows {
		return page{values, rows, nil}, err
	}
	return page{values, rows, c.levels}, err
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
