package arrowfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"
)

// Field numbers in Arrow's Schema.fbs.
const (
	schemaEndianness, schemaFields, schemaMetadata = 0, 1, 2

	fieldName, fieldNullable, fieldKind, fieldType = 0, 1, 2, 3
	fieldDictionary, fieldChildren, fieldMetadata  = 4, 5, 6

	encodingID, encodingIndexType, encodingOrdered = 0, 1, 2
)

const maxNesting = 64

// A schema holds a file's fields, and how to find each one's values.
type schema struct {
	fields     []arrow.Field
	columns    []column
	properties arrow.Metadata
	bigEndian  bool
}

// A column says how a top-level field is stored.
type column struct {
	encoding
	// extent is the room that it takes in a record batch, with its children.
	extent extent
	// A dictionary column's batches hold indices, and its values come in messages of their own.
	indices      *encoding
	dictionaryID int64
}

// An extent counts entries in a batch's three lists.
type extent struct {
	nodes, buffers, views int
	// Before format version 5, each union had one more buffer.
	unions int
	// uncertain is set by a type so new that its number of buffers is unknown.
	uncertain bool
}

func readSchema(t table) schema {
	s := schema{properties: readMetadata(t, schemaMetadata), bigEndian: t.short(schemaEndianness, 0) == 1}
	// Fields that point at shared children could describe a tree far larger than the message.
	budget := len(t.Bytes)
	for _, f := range t.children(schemaFields) {
		var c column
		field := arrow.Field{
			Name: f.text(fieldName), Nullable: f.flag(fieldNullable),
			Metadata: readMetadata(f, fieldMetadata),
		}
		field.Type, c.encoding = readType(f.byte(fieldKind), f.child(fieldType))
		c.extent.add(f, 0, &budget)
		if f.has(fieldDictionary) {
			dictionary := f.child(fieldDictionary)
			indexType, indices := IntegerType(32, true), encoding{layout: fixed, width: 4, number: true}
			if dictionary.has(encodingIndexType) {
				indexType, indices = readType(intKind, dictionary.child(encodingIndexType))
			}
			c.indices, c.dictionaryID = &indices, dictionary.long(encodingID)
			field.Type = &arrow.DictionaryType{
				IndexType: indexType, ValueType: field.Type, Ordered: dictionary.flag(encodingOrdered),
			}
			if !arrow.IsInteger(indexType.ID()) {
				field.Type, _ = unknown("dictionary with indices of type %s", indexType)
			}
		}
		s.fields, s.columns = append(s.fields, field), append(s.columns, c)
	}
	return s
}

func readMetadata(t table, field int) arrow.Metadata {
	var keys, values []string
	for _, pair := range t.children(field) {
		keys, values = append(keys, pair.text(0)), append(values, pair.text(1))
	}
	return arrow.NewMetadata(keys, values)
}

// add counts a field and all below it.
func (e *extent) add(field table, depth int, budget *int) {
	if *budget--; depth > maxNesting || *budget < 0 {
		panic("the schema is nested too deeply")
	}
	e.nodes++
	if field.has(fieldDictionary) {
		e.buffers += 2
		return
	}
	kind := field.byte(fieldKind)
	buffers, known := bufferCounts[kind]
	e.buffers, e.uncertain = e.buffers+buffers, e.uncertain || !known
	switch kind {
	case binaryViewKind, stringViewKind:
		e.views++
	case unionKind:
		e.unions++
		e.buffers += field.child(fieldType).short(0, 0) // a dense one has offsets
	}
	for _, child := range field.children(fieldChildren) {
		e.add(child, depth+1, budget)
	}
}

// EncodeSchema returns the IPC message that describes schema.
func EncodeSchema(schema *arrow.Schema) ([]byte, error) {
	var stream bytes.Buffer
	err := ipc.NewWriter(&stream, ipc.WithSchema(schema)).Close()
	return bytes.TrimSuffix(stream.Bytes(), []byte(continuation+"\x00\x00\x00\x00")), err
}

// DecodeSchema returns the fields of such a message. It does not panic.
func DecodeSchema(encoded []byte) (fields []arrow.Field, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("damaged schema: %v", cause)
		}
	}()
	m, err := readMessage(io.NewSectionReader(bytes.NewReader(encoded), 0, int64(len(encoded))), 0)
	if err != nil || m.kind != ipc.MessageSchema {
		return nil, errors.New("damaged schema")
	}
	return readSchema(m.header).fields, nil
}
