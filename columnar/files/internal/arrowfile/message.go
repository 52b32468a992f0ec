package arrowfile

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow/go/v15/arrow/ipc"
)

// Field numbers in Arrow's Message.fbs and File.fbs.
const (
	messageVersion, messageKind, messageHeader, messageBodyBytes               = 0, 1, 2, 3
	batchRows, batchNodes, batchBuffers, batchCompression, batchVariadicCounts = 0, 1, 2, 3, 4
	dictionaryID, dictionaryBatch, dictionaryIsDelta                           = 0, 1, 2
	footerSchema, footerDictionaries, footerBatches                            = 1, 2, 3
)

// continuation starts each message, except in files from before Arrow 0.15.
const continuation = "\xff\xff\xff\xff"

// A message is one IPC message, less its body.
type message struct {
	kind    ipc.MessageType // MessageNone ends a stream
	version ipc.MetadataVersion
	header  table
	body    *io.SectionReader
	end     int64 // where the next message starts
}

func readAt(in *io.SectionReader, offset, n int64) ([]byte, error) {
	if offset < 0 || n < 0 || n > in.Size()-offset {
		return nil, errCutShort
	}
	data := make([]byte, n)
	_, err := io.ReadFull(io.NewSectionReader(in, offset, n), data)
	return data, err
}

func readMessage(in *io.SectionReader, offset int64) (m message, err error) {
	prefix, err := readAt(in, offset, 4)
	if offset += 4; string(prefix) == continuation {
		prefix, err = readAt(in, offset, 4)
		offset += 4
	}
	if err != nil {
		return m, err
	}
	encoded, err := readAt(in, offset, int64(binary.LittleEndian.Uint32(prefix)))
	if err != nil || len(encoded) == 0 {
		return m, err
	}
	t := root(encoded)
	offset += int64(len(encoded))
	bodyBytes := t.long(messageBodyBytes)
	if bodyBytes < 0 || bodyBytes > in.Size()-offset {
		return m, errCutShort
	}
	m = message{
		kind: ipc.MessageType(t.byte(messageKind)), version: ipc.MetadataVersion(t.short(messageVersion, 0)),
		header: t.child(messageHeader), body: io.NewSectionReader(in, offset, bodyBytes), end: offset + bodyBytes,
	}
	if m.kind != ipc.MessageSchema && m.kind != ipc.MessageDictionaryBatch && m.kind != ipc.MessageRecordBatch {
		return m, errors.New("damaged file: a message is of no known kind")
	}
	return m, nil
}
