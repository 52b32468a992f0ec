// Package arrowfile reads the flat columns of Arrow IPC files (Feather version 2) and
// streams, in any order, and only the rows and columns that are asked for.
//
// Arrow v15's reader is not used, because one type that is newer than it fails the
// whole schema, and because it reads all columns of a batch and, for each batch that
// is sought, all dictionaries.
//
// A damaged file may panic on the calling goroutine. Package files turns that
// into an error.
package arrowfile

import (
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"
)

// fileMagic starts and ends a file. A stream has none.
const fileMagic = "ARROW1"

var errCutShort = errors.New("the file is cut short, still being written, or not Arrow IPC")

// A File is the index of an IPC file or stream. It keeps no descriptor open.
type File struct {
	schema
	path          string
	offsets, rows []int64 // of each record batch
	dictionaries  map[int64]*dictionaries
}

// Open reads the schema and the length of each batch of the file at path.
func Open(path string) (*File, error) {
	f := &File{path: path, dictionaries: map[int64]*dictionaries{}}
	return f, f.with(func(in *io.SectionReader) error {
		if start, _ := readAt(in, 0, int64(len(fileMagic))); string(start) == fileMagic {
			return f.indexFile(in)
		}
		return f.indexStream(in)
	})
}

func (f *File) with(read func(*io.SectionReader) error) error {
	in, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	return read(io.NewSectionReader(in, 0, info.Size()))
}

func (f *File) indexStream(in *io.SectionReader) error {
	m, err := readMessage(in, 0)
	if err != nil || m.kind != ipc.MessageSchema {
		return errCutShort
	}
	f.schema = readSchema(m.header)
	for offset := m.end; offset < in.Size(); offset = m.end {
		if m, err = readMessage(in, offset); err != nil || m.kind == ipc.MessageNone {
			return err
		}
		if err := f.index(m, offset); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) indexFile(in *io.SectionReader) error {
	const trailerBytes = int64(4 + len(fileMagic))
	trailer, err := readAt(in, in.Size()-trailerBytes, trailerBytes)
	if err != nil || string(trailer[4:]) != fileMagic {
		return errCutShort
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	encoded, err := readAt(in, in.Size()-trailerBytes-length, length)
	if err != nil {
		return err
	}
	footer := root(encoded)
	f.schema = readSchema(footer.child(footerSchema))
	const blockWords = 3 // a Block of File.fbs, which starts with its offset
	blocks := append(footer.longs(footerDictionaries, blockWords), footer.longs(footerBatches, blockWords)...)
	for ; len(blocks) > 0; blocks = blocks[blockWords:] {
		m, err := readMessage(in, blocks[0])
		if err == nil {
			err = f.index(m, blocks[0])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *File) index(m message, offset int64) error {
	switch {
	case m.kind == ipc.MessageRecordBatch && m.header.long(batchRows) >= 0:
		f.offsets, f.rows = append(f.offsets, offset), append(f.rows, m.header.long(batchRows))
	case m.kind == ipc.MessageDictionaryBatch:
		id := m.header.long(dictionaryID)
		if f.dictionaries[id] == nil {
			f.dictionaries[id] = &dictionaries{}
		}
		d := f.dictionaries[id]
		if d.chains == nil || !m.header.flag(dictionaryIsDelta) {
			d.chains = append(d.chains, nil)
		}
		d.chains[len(d.chains)-1] = append(d.chains[len(d.chains)-1], offset)
	default:
		return errors.New("damaged file: a message is neither a record batch nor a dictionary")
	}
	return nil
}

// Fields returns the columns, nested ones included.
func (f *File) Fields() []arrow.Field { return f.fields }

// Property returns the schema's value for key, or "".
func (f *File) Property(key string) string {
	value, _ := f.properties.GetValue(key)
	return value
}

// Blocks returns the number of rows in each record batch.
func (f *File) Blocks() []int64 { return f.rows }
