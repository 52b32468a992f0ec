package transport

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/driver/slab"
)

// An offer lets the reader map one of the writer's slabs.
type offer struct {
	Handle    slab.Handle
	Transient bool // unmap it after use: the writer is about to free it
	Pin       bool // page-lock it: the reader's GPU copies from it all the time
}

func offerOf(s *slab.Slab) (o offer, file int, err error) {
	o.Transient = s.Transient()
	o.Handle, file, err = s.Export()
	return o, file, err
}

// writeRecord sends a record and, unless it is -1, a descriptor. A Unix socket
// takes so small a write whole or not at all.
func writeRecord[T mailboxOffer | offer](socket int, record *T, file int) error {
	encoded, err := binary.Append(nil, binary.LittleEndian, record)
	if err != nil {
		return err
	}
	var rights []byte
	if file >= 0 {
		rights = unix.UnixRights(file)
	}
	err = unix.Sendmsg(socket, encoded, rights, nil, unix.MSG_NOSIGNAL)
	if errors.Is(err, unix.ETOOMANYREFS) {
		return fmt.Errorf("too many descriptors are on their way between workers; raise ulimit -n: %w", err)
	}
	return err
}

// readRecord reads what writeRecord sent. The caller closes the descriptor.
func readRecord[T mailboxOffer | offer](socket int, record *T) (file int, err error) {
	encoded, rights := make([]byte, binary.Size(record)), make([]byte, unix.CmsgSpace(4))
	n, rightsBytes, flags, _, err := unix.Recvmsg(socket, encoded, rights, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return -1, err
	}
	file = -1
	if messages, _ := unix.ParseSocketControlMessage(rights[:rightsBytes]); len(messages) > 0 {
		if files, _ := unix.ParseUnixRights(&messages[0]); len(files) > 0 {
			file = files[0]
		}
	}
	switch {
	case n < len(encoded):
		err = io.ErrUnexpectedEOF
	case flags&unix.MSG_CTRUNC != 0:
		err = errors.New("a descriptor was dropped on the way; raise ulimit -n")
	default:
		_, err = binary.Decode(encoded, binary.LittleEndian, record)
	}
	if err != nil {
		closeFile(file)
		return -1, err
	}
	return file, nil
}

func closeFile(file int) {
	if file >= 0 {
		_ = unix.Close(file)
	}
}
