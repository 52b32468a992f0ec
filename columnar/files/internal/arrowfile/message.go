package arrowfile

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
)

// Field numbers in Arrow's Message.fbs, Schema.fbs and File.fbs. Arrow keeps the
// generated accessors to itself, cannot tell a batch's length without reading
// its body, and allocates by lengths that it has not checked.
const (
	messageKind, messageHeader, messageBodyBytes    = 1, 2, 3
	batchRows, batchVariadicCounts                  = 0, 4
	dictionaryBatch                                 = 1
	schemaFields, schemaMetadata                    = 1, 2
	fieldChildren, fieldMetadata                    = 5, 6
	footerSchema, footerDictionaries, footerBatches = 1, 2, 3
)

const (
	blockBytes = 24 // a Block of File.fbs, which starts with its offset
	maxNesting = 64
)

// A message is the place and kind of one IPC message.
type message struct {
	offset, bytes int64
	kind          ipc.MessageType // MessageNone ends a stream
	rows          int64           // of a record batch
}

func readAt(in *io.SectionReader, offset, n int64) ([]byte, error) {
	if offset < 0 || n < 0 || n > in.Size()-offset {
		return nil, errCutShort
	}
	data := make([]byte, n)
	_, err := io.ReadFull(io.NewSectionReader(in, offset, n), data)
	return data, err
}

func readMessage(in *io.SectionReader, offset int64) (message, error) {
	m := message{offset: offset, bytes: 4}
	prefix, err := readAt(in, offset, 4)
	if string(prefix) == StreamMagic { // absent before Arrow 0.15
		m.bytes += 4
		prefix, err = readAt(in, offset+4, 4)
	}
	if err != nil {
		return m, err
	}
	encoded, err := readAt(in, offset+m.bytes, int64(binary.LittleEndian.Uint32(prefix)))
	if err != nil || len(encoded) == 0 {
		return m, err
	}
	t := root(encoded)
	m.kind, m.bytes = ipc.MessageType(t.GetByteSlot(slot(messageKind), 0)), m.bytes+int64(len(encoded))
	body := t.GetInt64Slot(slot(messageBodyBytes), 0)
	if body < 0 || body > in.Size()-offset-m.bytes {
		return m, errCutShort
	}
	m.bytes += body
	switch m.kind {
	case ipc.MessageSchema:
		t.child(messageHeader).checkFields(schemaFields, schemaMetadata, 0)
	case ipc.MessageDictionaryBatch:
		t.child(messageHeader).child(dictionaryBatch).checkBatch()
	case ipc.MessageRecordBatch:
		m.rows = t.child(messageHeader).checkBatch()
	default:
		return m, errors.New("damaged file: a message is of no known kind")
	}
	return m, nil
}

// readFooter returns the offsets of a file's dictionaries and batches.
func readFooter(encoded []byte) (offsets []int64) {
	t := root(encoded)
	t.child(footerSchema).checkFields(schemaFields, schemaMetadata, 0)
	for _, field := range []int{footerDictionaries, footerBatches} {
		for _, at := range t.elements(field, blockBytes) {
			offsets = append(offsets, t.GetInt64(at))
		}
	}
	return offsets
}

// A table is a FlatBuffers table. Its methods panic on a damaged one.
type table struct{ *flatbuffers.Table }

func root(encoded []byte) table {
	return table{&flatbuffers.Table{Bytes: encoded, Pos: flatbuffers.GetUOffsetT(encoded)}}
}

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t table) follow(at flatbuffers.UOffsetT) table {
	return table{&flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}}
}

func (t table) child(field int) table {
	return t.follow(t.Pos + flatbuffers.UOffsetT(t.Offset(slot(field))))
}

// elements returns the position of each element of a vector field.
func (t table) elements(field, elementBytes int) []flatbuffers.UOffsetT {
	at := flatbuffers.UOffsetT(t.Offset(slot(field)))
	if at == 0 {
		return nil
	}
	if t.VectorLen(at) > len(t.Bytes)/elementBytes {
		panic("a list is longer than its message")
	}
	positions := make([]flatbuffers.UOffsetT, t.VectorLen(at))
	for i := range positions {
		positions[i] = t.Vector(at) + flatbuffers.UOffsetT(i*elementBytes)
	}
	return positions
}

// checkFields checks the lists of a schema or field, and of all below it.
func (t table) checkFields(children, metadata, depth int) {
	if depth > maxNesting {
		panic("the schema is nested too deeply")
	}
	t.elements(metadata, flatbuffers.SizeUOffsetT)
	for _, at := range t.elements(children, flatbuffers.SizeUOffsetT) {
		t.follow(at).checkFields(fieldChildren, fieldMetadata, depth+1)
	}
}

// checkBatch checks the counts of a record batch and returns its rows.
func (t table) checkBatch() int64 {
	for _, at := range t.elements(batchVariadicCounts, flatbuffers.SizeInt64) {
		if t.GetUint64(at) > uint64(len(t.Bytes)) {
			panic("a column claims more buffers than its batch has")
		}
	}
	rows := t.GetInt64Slot(slot(batchRows), 0)
	if rows < 0 {
		panic("a batch has a negative length")
	}
	return rows
}
