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

// A lane is one direction of a connection: the pieces of the current batch, in
// the order in which they cross the wire.
type lane struct {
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

func (l *lane) busy() bool { return len(l.pieces) > 0 }

func (l *lane) add(m *Message) {
	length := m.Buffer.Len()
	head := piece{message: m, isHeader: true, number: l.messages}
	l.messages++
	if !l.inbound {
		binary.LittleEndian.PutUint64(head.header[:], head.number)
		binary.LittleEndian.PutUint64(head.header[8:], uint64(length))
	}
	l.pieces = append(l.pieces, head)
	if m.Buffer.OnDevice() {
		for at := int64(0); at < length; at += l.stage.fragment {
			l.pieces = append(l.pieces, piece{message: m, device: m.Buffer.Slice(at, min(l.stage.fragment, length-at))})
		}
	} else if length > 0 {
		l.pieces = append(l.pieces, piece{message: m, host: m.Buffer.Bytes()})
	}
	l.pieces[len(l.pieces)-1].last = true
}

// window returns the memory for the next system call. It is never empty.
func (l *lane) window() ([]unix.Iovec, error) {
	for ; l.staged < len(l.pieces); l.staged++ {
		if p := &l.pieces[l.staged]; p.device.Len() > 0 {
			if ok, err := l.stage.take(p); err != nil {
				return nil, err
			} else if !ok {
				break
			}
		}
	}
	count, room, offset, waited := 0, windowBytes, l.offset, false
	for i := l.next; i < l.staged && count < windowPieces && room > 0; i++ {
		p := &l.pieces[i]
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
		l.vectors[count].Base = &b[0]
		l.vectors[count].SetLen(n)
		count, room, offset = count+1, room-n, 0
	}
	return l.vectors[:count], nil
}

// advance records that n more bytes have crossed.
func (l *lane) advance(n int) error {
	for l.offset += n; l.next < l.staged; l.next++ {
		p := &l.pieces[l.next]
		size := len(p.bytes())
		if l.offset < size {
			return nil
		}
		l.offset -= size
		if err := l.crossed(p); err != nil {
			return err
		}
	}
	if l.next < len(l.pieces) {
		return nil
	}
	return l.finish()
}

func (l *lane) crossed(p *piece) error {
	if p.slot != nil {
		return l.stage.give(p)
	}
	if !l.inbound {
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

// finish waits for the lane's last copies to the device and empties it.
func (l *lane) finish() error {
	for i := range l.pieces {
		if p := &l.pieces[i]; l.inbound && p.last && p.slot != nil {
			if err := p.slot.wait(); err != nil {
				return err
			}
			p.message.Done = now()
		}
	}
	clear(l.pieces) // so that the caller's buffers can be collected
	l.pieces, l.next, l.staged = l.pieces[:0], 0, 0
	return nil
}

func checkHeader(header *[headerBytes]byte, number uint64, length int64) error {
	if got := binary.LittleEndian.Uint64(header[:]); got != number {
		return fmt.Errorf("the stream is damaged: message %d is marked %d", number, got)
	}
	return checkLength(binary.LittleEndian.Uint64(header[8:]), length)
}
