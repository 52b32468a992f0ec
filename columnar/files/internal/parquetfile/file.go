// Package parquetfile reads and writes the flat columns of Parquet files.
//
// Arrow supplies the footer's structures, the codecs and the writer. Pages are
// walked and decoded here, because Arrow v15's reader cannot start in the
// middle of a row group without decompressing everything before it, lacks
// LZ4_RAW and BYTE_STREAM_SPLIT, ignores checksums, and can loop for ever on a
// damaged page. Its mapping of types is not used either: it gives every
// timestamp a zone, whether reading or writing.
//
// The decoders leave bounds to Go's checks, so a damaged file may panic, always
// on the calling goroutine. Package files turns that into an error.
package parquetfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/parquet/metadata"
	"github.com/apache/arrow/go/v15/parquet/schema"
	"github.com/apache/thrift/lib/go/thrift"
)

const (
	plainMagic     = "PAR1"
	encryptedMagic = "PARE"
	trailerBytes   = 8 // the footer's length, then the magic number
)

var errEncrypted = errors.New("the file is encrypted; write a copy without encryption")

// A File is the footer of a Parquet file. It keeps no descriptor open.
type File struct {
	path   string
	size   int64
	footer metadata.FileMetaData
	fields []arrow.Field
	leaves []int // for each field, its column chunk in a row group
	// stripped says, by leaf, why parseFooter took a column's annotation off.
	stripped map[int]annotationFault
	notes    []string
}

// Open reads the footer of the file at path.
func Open(path string) (*File, error) {
	f := &File{path: path}
	encoded, err := f.readFooter()
	if err != nil {
		return nil, err
	}
	if err := f.parseFooter(encoded); err != nil {
		return nil, err
	}
	if err := f.checkRowGroups(); err != nil {
		return nil, fmt.Errorf("damaged footer: %w", err)
	}
	f.mapFields()
	return f, nil
}

func (f *File) readFooter() ([]byte, error) {
	in, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return nil, err
	}
	f.size = info.Size()
	var trailer [trailerBytes]byte
	if f.size >= trailerBytes {
		if _, err := in.ReadAt(trailer[:], f.size-trailerBytes); err != nil {
			return nil, err
		}
	}
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	switch magic := string(trailer[4:]); {
	case magic == encryptedMagic:
		return nil, errEncrypted
	case magic != plainMagic:
		return nil, errors.New("no Parquet footer: the file is cut short, still being written, or not Parquet")
	case length > f.size-trailerBytes:
		return nil, errors.New("damaged footer: it claims to be longer than the file")
	}
	encoded := make([]byte, length)
	_, err = in.ReadAt(encoded, f.size-trailerBytes-length)
	return encoded, err
}

// parseFooter does the work of metadata.NewFileMetaData, except that it bounds
// lists by the footer's size and strips the annotations that Arrow v15 panics on,
// which would cost the whole file.
func (f *File) parseFooter(encoded []byte) error {
	allocate(&f.footer.FileMetaData)
	raw := f.footer.FileMetaData
	if err := raw.Read(context.Background(), compactProtocol(bytes.NewBuffer(encoded))); err != nil {
		return errors.New("damaged footer: it cannot be decoded")
	}
	if raw.IsSetEncryptionAlgorithm() {
		return errEncrypted
	}
	f.stripped = map[int]annotationFault{}
	leaf := -1
	for i, element := range raw.Schema {
		isLeaf := i > 0 && element.GetNumChildren() == 0
		if isLeaf {
			leaf++
		}
		if element.LogicalType != nil && element.LogicalType.CountSetFieldsLogicalType() == 0 {
			if element.LogicalType = nil; isLeaf && !element.IsSetConvertedType() {
				f.stripped[leaf] = newerAnnotation
			}
		}
		parse := func() (*schema.PrimitiveNode, error) { return schema.PrimitiveNodeFromThrift(element) }
		if isLeaf && !isUsable(parse) {
			element.LogicalType, element.ConvertedType, f.stripped[leaf] = nil, nil, unusableAnnotation
		}
		if int(element.GetNumChildren()) >= len(raw.Schema) || int64(element.GetTypeLength()) > maxPageBytes {
			return errors.New("damaged footer: its schema is impossible")
		}
	}
	root, err := schema.FromParquet(raw.Schema)
	if err != nil {
		return fmt.Errorf("damaged footer: %w", err)
	}
	f.footer.Schema = schema.NewSchema(root.(*schema.GroupNode))
	return nil
}

// allocate makes a value of a type that Arrow exposes but does not let us name.
func allocate[T any](pointer **T) { *pointer = new(T) }

func compactProtocol(encoded *bytes.Buffer) *thrift.TCompactProtocol {
	limits := &thrift.TConfiguration{MaxMessageSize: int32(min(encoded.Len()+1, maxPageBytes))}
	return thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: encoded}, limits)
}

// checkRowGroups holds the footer's counts against each other before any of
// them sizes an allocation.
func (f *File) checkRowGroups() error {
	var rows int64
	for i, group := range f.footer.RowGroups {
		if group.NumRows < 0 || len(group.Columns) != f.footer.Schema.NumColumns() {
			return fmt.Errorf("row group %d does not fit the schema", i)
		}
		for leaf, chunk := range group.Columns {
			flat := f.footer.Schema.Column(leaf).MaxRepetitionLevel() == 0
			if chunk.MetaData == nil || flat && chunk.MetaData.NumValues != group.NumRows {
				return fmt.Errorf("the columns of row group %d differ in length", i)
			}
			if chunk.GetFilePath() != "" {
				return errors.New("it describes other files; name those instead")
			}
		}
		rows += group.NumRows
	}
	if rows != f.footer.NumRows {
		return fmt.Errorf("it counts %d rows, but its row groups hold %d", f.footer.NumRows, rows)
	}
	return nil
}

// Fields returns the top-level columns, nested ones included.
func (f *File) Fields() []arrow.Field { return f.fields }

// Notes says what was assumed.
func (f *File) Notes() []string { return f.notes }

// Property returns the footer's value for key, or "".
func (f *File) Property(key string) string {
	if value := f.footer.KeyValueMetadata().FindValue(key); value != nil {
		return *value
	}
	return ""
}

// Blocks returns the number of rows in each row group.
func (f *File) Blocks() []int64 {
	rows := make([]int64, len(f.footer.RowGroups))
	for i, group := range f.footer.RowGroups {
		rows[i] = group.NumRows
	}
	return rows
}
