package parquetfile

import (
	"bytes"
	"context"
	"errors"
	"math"

	"github.com/apache/arrow/go/v15/parquet"
	"github.com/apache/thrift/lib/go/thrift"
)

// Kinds of page, as numbered by PageType in parquet.thrift.
const (
	dataPage       = 0
	dictionaryPage = 2
	dataPageV2     = 3
)

const (
	maxPageBytes     = math.MaxInt32
	usualHeaderBytes = 512
	maxHeaderBytes   = 32 << 20 // statistics may hold two long strings
)

var errHeader = errors.New("damaged page header")

// A pageHeader is what a flat column needs of parquet.thrift's PageHeader,
// whose Go type Arrow keeps to itself.
type pageHeader struct {
	kind                    int64
	plainBytes, storedBytes int64
	values                  int64 // nulls included
	encoding                parquet.Encoding
	hasChecksum             bool
	checksum                uint32

	levelEncoding parquet.Encoding // version 1 only

	// Version 2 only.
	repetitionBytes, definitionBytes int64
	uncompressed                     bool
}

// nextHeader reads the header at c.position and moves on to the page's body.
func (c *chunk) nextHeader() (pageHeader, error) {
	left := c.fileSize - c.position
	if c.position <= 0 || left <= 0 {
		return pageHeader{}, errors.New("damaged column: its pages lie outside the file")
	}
	for size := int64(usualHeaderBytes); ; size *= 16 {
		c.stored = resize(c.stored, int(min(size, left)))
		if _, err := c.in.ReadAt(c.stored, c.position); err != nil {
			return pageHeader{}, err
		}
		encoded, fields := bytes.NewBuffer(c.stored), numbers{}
		if fields.read(compactProtocol(encoded), 0) == nil {
			c.position += int64(len(c.stored) - encoded.Len())
			return fields.pageHeader(c.fileSize - c.position)
		}
		if size >= min(left, maxHeaderBytes) {
			return pageHeader{}, errHeader
		}
	}
}

// numbers holds the integers and booleans of a Thrift struct by field number:
// {0, f} for its own field f, and {s, f} for field f of its member s.
type numbers map[[2]int16]int64

func (n numbers) read(p *thrift.TCompactProtocol, member int16) error {
	ctx := context.Background()
	if _, err := p.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, kind, id, err := p.ReadFieldBegin(ctx)
		switch {
		case err != nil:
		case kind == thrift.STOP:
			return p.ReadStructEnd(ctx)
		case kind == thrift.I32:
			var value int32
			value, err = p.ReadI32(ctx)
			n[[2]int16{member, id}] = int64(value)
		case kind == thrift.BOOL:
			var value bool
			value, err = p.ReadBool(ctx)
			n[[2]int16{member, id}] = 0
			if value {
				n[[2]int16{member, id}] = 1
			}
		case kind == thrift.STRUCT && member == 0 && id > 0:
			err = n.read(p, id)
		default:
			err = p.Skip(ctx, kind)
		}
		if err != nil {
			return err
		}
	}
}

func (n numbers) pageHeader(bytesLeft int64) (pageHeader, error) {
	valid := true
	required := func(member, id int16) int64 {
		value, ok := n[[2]int16{member, id}]
		valid = valid && ok && value >= 0
		return value
	}
	h := pageHeader{kind: required(0, 1), plainBytes: required(0, 2), storedBytes: required(0, 3)}
	checksum, ok := n[[2]int16{0, 4}]
	h.checksum, h.hasChecksum = uint32(checksum), ok
	switch h.kind {
	case dataPage:
		h.values = required(5, 1)
		h.encoding, h.levelEncoding = parquet.Encoding(required(5, 2)), parquet.Encoding(required(5, 3))
	case dictionaryPage:
		h.values = required(7, 1)
	case dataPageV2:
		h.values, h.encoding = required(8, 1), parquet.Encoding(required(8, 4))
		h.definitionBytes, h.repetitionBytes = required(8, 5), required(8, 6)
		compressed, stated := n[[2]int16{8, 7}]
		h.uncompressed = stated && compressed == 0
	}
	if !valid || h.storedBytes > bytesLeft || h.definitionBytes+h.repetitionBytes > min(h.storedBytes, h.plainBytes) {
		return h, errHeader
	}
	return h, nil
}
