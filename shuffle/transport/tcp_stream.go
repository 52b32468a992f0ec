package transport

import (
	"encoding/binary"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/columnar/memory"
)

const (
	// On the wire a message is its number on this connection and its length,
	// both 64 bits, little-endian, and then its bytes. The receiver already
	// knows both, and only compares: nothing is ever sized from the wire.
	headerBytes = 16

	// One system call covers at most this much, so that links take turns.
	windowPieces = 64
	windowBytes  = 4 << 20
)

// A tcpStream is one direction of a connection: the pieces of the current batch, in
// the order in which they cross the wire.
type tcpStream struct {
	inbound  bool
	messages uint64 // added since the connection was made
	stage    *stage // nil for host buffers only

	pieces  []piece
	next    int // the first piece that has not wholly crossed
	offset  int // bytes of it that have
	staged  int // pieces before this one have their host memory
	vectors [windowPieces]unix.Iovec
}

// A piece is a header, the body of a host message, or a fragment of a device
// message.
type piece struct {
	message *Message
	last    bool // of its message

	isHeader bool
	number   uint64
	header   [headerBytes]byte

	host   []byte        // for a fragment, set once it has a slot
	device memory.Buffer // empty unless it is a fragment
	slot   *slot
}

func (p *piece) bytes() []byte {
	if p.isHeader {
		return p.header[:]
	}
	return p.host
}

func (s *tcpStream) busy() bool { return len(s.pieces) > 0 }

func (s *tcpStream) add(m *Message) {
	length := m.Buffer.Len()
	head := piece{message: m, isHeader: true, number: s.messages}
	s.messages++
	if !s.inbound {
		binary.LittleEndian.PutUint64(head.header[:], head.number)
		binary.LittleEndian.PutUint64(head.header[8:], uint64(length))
	}
	s.pieces = append(s.pieces, head)
	if m.Buffer.OnDevice() {
		for at := int64(0); at < length; at += s.stage.fragment {
			s.pieces = append(s.pieces, piece{message: m, device: m.Buffer.Slice(at, min(s.stage.fragment, length-at))})
		}
	} else if length > 0 {
		s.pieces = append(s.pieces, piece{message: m, host: m.Buffer.Bytes()})
	}
	s.pieces[len(s.pieces)-1].last = true
}

// window returns the memory for the next system call. It is never empty.
func (s *tcpStream) window() ([]unix.Iovec, error) {
	for ; s.staged < len(s.pieces); s.staged++ {
		if p := &s.pieces[s.staged]; p.device.Len() > 0 {
			if ok, err := s.stage.take(p); err != nil {
				return nil, err
			} else if !ok {
				break
			}
		}
	}
	count, room, offset, waited := 0, windowBytes, s.offset, false
	for i := s.next; i < s.staged && count < windowPieces && room > 0; i++ {
		p := &s.pieces[i]
		if p.slot != nil {
			// Wait for one slot only: the next one's copy overlaps the call.
			if waited {
				break
			}
			if err := p.slot.wait(); err != nil {
				return nil, err
			}
			waited = true
		}
		b := p.bytes()[offset:]
		n := min(len(b), room)
		s.vectors[count].Base = &b[0]
		s.vectors[count].SetLen(n)
		count, room, offset = count+1, room-n, 0
	}
	return s.vectors[:count], nil
}

// advance records that n more bytes have crossed.
func (s *tcpStream) advance(n int) error {
	for s.offset += n; s.next < s.staged; s.next++ {
		p := &s.pieces[s.next]
		size := len(p.bytes())
		if s.offset < size {
			return nil
		}
		s.offset -= size
		if err := s.crossed(p); err != nil {
			return err
		}
	}
	if s.next < len(s.pieces) {
		return nil
	}
	return s.finish()
}

func (s *tcpStream) crossed(p *piece) error {
	if p.slot != nil {
		return s.stage.give(p)
	}
	if !s.inbound {
		return nil
	}
	if p.isHeader {
		if err := checkHeader(&p.header, p.number, p.message.Buffer.Len()); err != nil {
			return err
		}
	}
	if p.last {
		p.message.Done = now()
	}
	return nil
}

// finish waits for the stream's last copies to the device and empties it.
func (s *tcpStream) finish() error {
	for i := range s.pieces {
		if p := &s.pieces[i]; s.inbound && p.last && p.slot != nil {
			if err := p.slot.wait(); err != nil {
				return err
			}
			p.message.Done = now()
		}
	}
	clear(s.pieces) // so that the caller's buffers can be collected
	s.pieces, s.next, s.staged = s.pieces[:0], 0, 0
	return nil
}

func checkHeader(header *[headerBytes]byte, number uint64, length int64) error {
	if got := binary.LittleEndian.Uint64(header[:]); got != number {
		return fmt.Errorf("the stream is damaged: message %d is marked %d", number, got)
	}
	return checkLength(binary.LittleEndian.Uint64(header[8:]), length)
}
