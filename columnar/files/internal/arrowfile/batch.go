package arrowfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// A batch is a record batch, or the values of a dictionary. Its nodes and buffers are
// those of all columns, end to end and depth first.
type batch struct {
	message
	rows           int64
	nodes, buffers []int64 // pairs: rows and nulls; offset and length
	variadic       []int64 // for each view column, its number of data buffers
	bigEndian      bool
	// decompress is nil for plain buffers. What it returns is valid until the next call.
	decompress func(io.Reader) (io.Reader, error)
}

func newBatch(m message, t table, bigEndian bool) (*batch, error) {
	b := &batch{
		message: m, rows: t.long(batchRows), bigEndian: bigEndian,
		nodes: t.longs(batchNodes, 2), buffers: t.longs(batchBuffers, 2), variadic: t.longs(batchVariadicCounts, 1),
	}
	if b.rows < 0 {
		return nil, errors.New("damaged batch: its length is negative")
	}
	if !t.has(batchCompression) {
		return b, nil
	}
	const lz4Frame, zstandard = 0, 1
	switch compression := t.child(batchCompression); {
	case compression.byte(1) != 0: // the method: only buffer by buffer is defined
	case compression.byte(0) == lz4Frame:
		plain := lz4.NewReader(nil)
		b.decompress = func(in io.Reader) (io.Reader, error) {
			plain.Reset(in)
			return plain, nil
		}
		return b, nil
	case compression.byte(0) == zstandard:
		plain, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		b.decompress = func(in io.Reader) (io.Reader, error) { return plain, plain.Reset(in) }
		return b, err
	}
	return nil, errors.New("its compression is not supported; write the file again with LZ4 or Zstandard")
}

// A place is where a column's entries start in a batch's lists.
type place struct{ node, buffer, view int }

// unplaced is the buffer of a column that lies between two of uncertain extent.
const unplaced = -1

// places finds each column. Those after a column of uncertain extent are counted
// back from the end, so that an unknown type costs only its own column.
func (b *batch) places(columns []column) []place {
	places := make([]place, len(columns))
	buffersOf := func(e extent, view int) int {
		n := e.buffers
		if b.version < ipc.MetadataV5 {
			n += e.unions
		}
		for _, count := range b.variadic[view : view+e.views] {
			n += int(count)
		}
		return n
	}
	var next place
	for i, c := range columns {
		places[i] = next
		next.node += c.extent.nodes
		if c.extent.uncertain || next.buffer == unplaced {
			next.buffer = unplaced
			continue
		}
		next.buffer += buffersOf(c.extent, next.view)
		next.view += c.extent.views
	}
	buffer, view := len(b.buffers)/2, len(b.variadic)
	for i := len(columns) - 1; i >= 0 && places[i].buffer == unplaced && !columns[i].extent.uncertain; i-- {
		view -= columns[i].extent.views
		buffer -= buffersOf(columns[i].extent, view)
		places[i].buffer, places[i].view = buffer, view
	}
	return places
}

// whole stands for the end of a buffer.
const whole = -1

// bytes returns bytes [from, to) of a buffer, decompressed.
func (b *batch) bytes(buffer int, from, to int64) ([]byte, error) {
	offset, stored := b.buffers[2*buffer], b.buffers[2*buffer+1]
	if offset < 0 || stored < 0 || stored > b.body.Size()-offset {
		return nil, errors.New("damaged batch: a buffer lies outside it")
	}
	in, length, compressed := io.NewSectionReader(b.body, offset, stored), stored, false
	if b.decompress != nil && stored > 0 {
		prefix, err := readAt(in, 0, 8)
		if err != nil {
			return nil, err
		}
		in = io.NewSectionReader(in, 8, stored-8)
		// A length of -1 says that the buffer was not worth compressing.
		if length = int64(binary.LittleEndian.Uint64(prefix)); length == -1 {
			length = in.Size()
		} else {
			compressed = true
		}
	}
	if to == whole {
		to = length
	}
	const bestCompression = 32 << 10 // Zstandard at best stores a block of 128 KiB in 4 bytes
	if from < 0 || from > to || to > length || length/bestCompression > stored {
		return nil, errors.New("damaged batch: a buffer does not fit its column")
	}
	if !compressed || from == to {
		return readAt(in, min(from, in.Size()), to-from)
	}
	data := make([]byte, to-from)
	plain, err := b.decompress(in)
	if err == nil {
		_, err = io.CopyN(io.Discard, plain, from)
	}
	if err == nil {
		_, err = io.ReadFull(plain, data)
	}
	if err != nil {
		return nil, fmt.Errorf("damaged batch: it cannot be decompressed: %w", err)
	}
	return data, nil
}
