// Package arrowfile reads Arrow IPC files (Feather version 2) and streams, one
// record batch at a time and in any order.
//
// A damaged file may panic on the calling goroutine. Package files turns that
// into an error.
package arrowfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// What the two forms start with.
const (
	FileMagic   = "ARROW1"
	StreamMagic = "\xff\xff\xff\xff"
)

var errCutShort = errors.New("the file is cut short, still being written, or not Arrow IPC")

// A File is the index of an IPC file or stream. It keeps no descriptor open.
type File struct {
	path    string
	size    int64
	stream  bool
	fields  []arrow.Field
	batches []message
	context []message // of a stream: its schema and dictionaries
}

// Open reads the schema and the length of each batch of the file at path.
func Open(path string) (*File, error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return nil, err
	}
	whole := io.NewSectionReader(in, 0, info.Size())
	start, err := readAt(whole, 0, int64(len(FileMagic)))
	if err != nil {
		return nil, err
	}
	f := &File{path: path, size: info.Size(), stream: string(start) != FileMagic}
	index := f.indexFile
	if f.stream {
		index = f.indexStream
	}
	schema, err := index(whole)
	if err != nil {
		return nil, err
	}
	f.fields = schema.Fields()
	return f, nil
}

func (f *File) indexStream(in *io.SectionReader) (*arrow.Schema, error) {
	for offset := int64(0); offset < in.Size(); {
		m, err := readMessage(in, offset)
		if err != nil {
			return nil, err
		}
		if m.kind == ipc.MessageNone {
			break
		}
		if m.kind == ipc.MessageRecordBatch {
			f.batches = append(f.batches, m)
		} else {
			f.context = append(f.context, m)
		}
		offset += m.bytes
	}
	reader, err := ipc.NewReader(io.NewSectionReader(in, 0, in.Size()), f.options()...)
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	return reader.Schema(), nil
}

func (f *File) indexFile(in *io.SectionReader) (*arrow.Schema, error) {
	const trailerBytes = int64(4 + len(FileMagic))
	trailer, err := readAt(in, in.Size()-trailerBytes, trailerBytes)
	if err != nil || string(trailer[4:]) != FileMagic {
		return nil, errCutShort
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	footer, err := readAt(in, in.Size()-trailerBytes-length, length)
	if err != nil {
		return nil, err
	}
	for _, offset := range readFooter(footer) {
		m, err := readMessage(in, offset)
		if err != nil {
			return nil, err
		}
		if m.kind == ipc.MessageRecordBatch {
			f.batches = append(f.batches, m)
		}
	}
	reader, err := ipc.NewFileReader(in, f.options()...)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	if reader.NumRecords() != len(f.batches) {
		return nil, errors.New("damaged footer: it points at something other than record batches")
	}
	return reader.Schema(), nil
}

// Fields returns the columns, nested ones included.
func (f *File) Fields() []arrow.Field { return f.fields }

// Blocks returns the number of rows in each record batch.
func (f *File) Blocks() []int64 {
	rows := make([]int64, len(f.batches))
	for i, batch := range f.batches {
		rows[i] = batch.rows
	}
	return rows
}

// Read returns rows [from, to) of the given flat columns in one record batch.
func (f *File) Read(block int, columns []int, from, to int64) ([]vector.Vector, error) {
	in, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	record, err := f.record(in, block)
	if err != nil {
		return nil, fmt.Errorf("record batch %d: %w", block, err)
	}
	vectors := make([]vector.Vector, len(columns))
	for i, column := range columns {
		values := record.Column(column)
		if int64(values.Len()) != f.batches[block].rows {
			return nil, fmt.Errorf("damaged record batch %d: its columns differ in length", block)
		}
		whole, err := vector.FromArray(values)
		if err != nil {
			return nil, err
		}
		vectors[i] = whole.Slice(int(from), int(to))
	}
	return vectors, nil
}

// Dictionary returns the values of a dictionary column in the first batch.
func (f *File) Dictionary(column int) (vector.Vector, error) {
	in, err := os.Open(f.path)
	if err != nil {
		return vector.Vector{}, err
	}
	defer in.Close()
	record, err := f.record(in, 0)
	if err != nil {
		return vector.Vector{}, err
	}
	return vector.FromArray(record.Column(column).(*array.Dictionary).Dictionary())
}

// record leaves the record to the garbage collector, as vectors share its memory.
func (f *File) record(in *os.File, block int) (arrow.Record, error) {
	if !f.stream {
		reader, err := ipc.NewFileReader(in, f.options()...)
		if err != nil {
			return nil, err
		}
		return reader.RecordAt(block)
	}
	batch := f.batches[block]
	var messages []io.Reader
	for _, m := range f.context {
		if m.offset < batch.offset {
			messages = append(messages, io.NewSectionReader(in, m.offset, m.bytes))
		}
	}
	messages = append(messages, io.NewSectionReader(in, batch.offset, batch.bytes))
	reader, err := ipc.NewReader(io.MultiReader(messages...), f.options()...)
	if err != nil {
		return nil, err
	}
	return reader.Read()
}

func (f *File) options() []ipc.Option {
	// Zstandard at best stores a block of 128 KiB in 4 bytes.
	const bestCompression, largestBuffer = 32 << 10, 4 << 30
	limit := max(f.size, min(f.size*bestCompression, largestBuffer))
	return []ipc.Option{ipc.WithEnsureNativeEndian(true), ipc.WithAllocator(boundedAllocator{memory.NewGoAllocator(), limit})}
}

// A boundedAllocator panics on a damaged length, which can be recovered from,
// before the runtime runs out of memory, which cannot.
type boundedAllocator struct {
	memory.Allocator
	limit int64
}

func (a boundedAllocator) Allocate(size int) []byte {
	if int64(size) > a.limit {
		panic(fmt.Sprintf("a buffer claims %d bytes", size))
	}
	return a.Allocator.Allocate(size)
}

// EncodeSchema returns the IPC message that describes schema.
func EncodeSchema(schema *arrow.Schema) ([]byte, error) {
	var stream bytes.Buffer
	err := ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close()
	return bytes.TrimSuffix(stream.Bytes(), []byte(StreamMagic+"\x00\x00\x00\x00")), err
}

// DecodeSchema is the inverse of EncodeSchema. It does not panic.
func DecodeSchema(encoded []byte) (schema *arrow.Schema, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("damaged schema: %v", cause)
		}
	}()
	f := File{size: int64(len(encoded))}
	return f.indexStream(io.NewSectionReader(bytes.NewReader(encoded), 0, f.size))
}

// TextBytes estimates the total length of a string or binary column's values,
// from the first batch that has rows.
func (f *File) TextBytes(column int) int64 {
	var total int64
	for _, batch := range f.batches {
		total += batch.rows
	}
	for block, batch := range f.batches {
		if batch.rows == 0 {
			continue
		}
		sample, err := f.Read(block, []int{column}, 0, batch.rows)
		if err != nil {
			break // reported by the reader of those rows
		}
		return int64(float64(len(sample[0].Data)) / float64(batch.rows) * float64(total))
	}
	return 0
}
