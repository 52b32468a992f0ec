package transport

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
)

// A sender is the sending half of a link. Cells are counted from 1, and what a
// cell refers to is in use until the receiver's count reaches it.
type sender struct {
	ring ring

	messages []*Message // of this batch
	next     int
	offset   int64 // bytes of messages[next] that are posted

	posted   uint64
	consumed uint64 // the receiver's count when it was last read
	awaited  uint64 // the last cell that refers to a caller's buffer

	slots    uint64            // filled so far
	slotCell [ringSlots]uint64 // the cell that last used each

	bounce *bounceBuffer // unless the link is staged, made when first needed

	exported map[uint64]*slab.Slab // what the receiver has mapped, by ID
	frees    uint64                // slab.Frees when exported was last swept
}

func (s *sender) busy() bool { return len(s.messages) > 0 }

// passed reports whether the receiver is done with a cell. It leaves the
// receiver's cache line alone when it can.
func (s *sender) passed(cell uint64) bool {
	if s.consumed < cell {
		s.consumed = s.ring.consumed.Load()
	}
	return s.consumed >= cell
}

// hasRoom reports whether the receiver is done with the cell that the next one
// overwrites.
func (s *sender) hasRoom() bool {
	return s.posted < ringCells || s.passed(s.posted-ringCells+1)
}

// cell returns the cell that post will publish.
func (s *sender) cell() *cell { return &s.ring.cells[s.posted%ringCells] }

// post publishes the next cell, whose body is written already.
func (s *sender) post(kind uint32, total int64) {
	c := s.cell()
	c.kind, c.total = kind, uint64(total)
	s.posted++
	publish(&c.number, uint32(s.posted))
}

// send posts as much of the batch as the ring takes.
func (t *ipc) send(l *ipcLink) (moved bool, err error) {
	s := &l.out
	for before := s.posted; s.next < len(s.messages) && s.hasRoom(); before = s.posted {
		if !s.forgetFreed() {
			err = t.postFragment(l, s.messages[s.next].Buffer)
		}
		if err != nil || s.posted == before {
			break
		}
		moved = true
		l.mailbox.wake()
	}
	// The caller gets its buffers back only when no cell refers to them any more.
	if s.next == len(s.messages) && s.passed(s.awaited) {
		clear(s.messages)
		s.messages, s.next, moved = s.messages[:0], 0, true
	}
	return moved, err
}

// forgetFreed tells the receiver to unmap one freed slab, if there is any.
// Its memory would otherwise stay alive for as long as the transport.
func (s *sender) forgetFreed() (posted bool) {
	frees := slab.Frees()
	if frees == s.frees {
		return false
	}
	for id, exported := range s.exported {
		if exported.Freed() {
			delete(s.exported, id)
			*s.cell().reference() = reference{slab: id}
			s.post(cellForget, 0)
			return true
		}
	}
	s.frees = frees
	return false
}

// postFragment posts the next part of b, unless it must wait for the receiver.
func (t *ipc) postFragment(l *ipcLink, b memory.Buffer) (err error) {
	s := &l.out
	// A host message that fits in one slot is copied there even if it lies in a
	// slab, so that its send need not wait for the receiver.
	var home *slab.Slab
	var offset, n int64
	if b.OnDevice() || b.Len() > s.ring.slotBytes {
		home, offset = slab.Find(b.Address(), b.Len())
	}
	switch {
	case b.Len() == 0 || !b.OnDevice() && b.Len() <= inlineBytes:
		n = int64(copy(s.cell().body[:], b.Bytes()))
		s.post(cellInline, n)
	case l.bounces(b):
		n, err = t.postBounced(l, b.Len())
	case home != nil && home.Shareable():
		n, err = t.postReference(l, home, offset, b.Len(), b.Len())
		s.awaited = s.posted
	default:
		n = s.postSlot(b)
	}
	if s.offset += n; s.offset == b.Len() {
		s.next, s.offset = s.next+1, 0
	}
	return err
}

// postSlot posts the next fragment of b through a slot and returns its length, or
// 0 if the slot is still in use. Both sides take slots in turn, so the cell need
// not name one.
func (s *sender) postSlot(b memory.Buffer) int64 {
	lastCell := &s.slotCell[s.slots%ringSlots]
	if !s.passed(*lastCell) {
		return 0
	}
	n := copy(s.ring.slot(s.slots), b.Bytes()[s.offset:])
	s.slots++
	*s.cell().reference() = reference{length: uint64(n)}
	s.post(cellSlot, b.Len())
	*lastCell = s.posted
	return int64(n)
}

// postReference posts n bytes of a slab, and returns n, or 0 if the socket has
// no room for the slab's handle yet.
func (t *ipc) postReference(l *ipcLink, home *slab.Slab, offset, n, total int64) (int64, error) {
	s, kind := &l.out, uint32(cellSlab)
	if s.exported[home.ID()] == nil {
		o, file, err := offerOf(home)
		if err != nil {
			return 0, err
		}
		o.Pin = l.staged() && home == s.bounce.Slab
		if err := writeRecord(l.socket, &o, file); errors.Is(err, unix.EAGAIN) {
			return 0, nil
		} else if err != nil {
			return 0, lost(t.group, l.peer, err)
		}
		if kind = cellNewSlab; !home.Transient() {
			s.exported[home.ID()] = home
		}
	}
	*s.cell().reference() = reference{length: uint64(n), slab: home.ID(), offset: uint64(offset)}
	s.post(kind, total)
	return n, nil
}
