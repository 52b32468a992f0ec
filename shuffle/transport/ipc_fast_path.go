package transport

import "time"

// A batch of one message that fits in a cell needs none of the bookkeeping of
// [ipc.run], which takes longer than the cache line takes to cross. These two
// functions do such a batch or, leaving all as it was, report that they cannot.

// inlinePolls is how often a single receive looks before it leaves the wait to the
// pacer: for a microsecond or so.
const inlinePolls = 2048

func fitsCell(m *Message) bool { return m.Buffer.Len() <= inlineBytes && !m.Buffer.OnDevice() }

func (t *ipc) trySendInline(m *Message) bool {
	l := t.links[m.Peer]
	if !fitsCell(m) || !l.out.hasRoom() {
		return false
	}
	l.out.post(cellInline, int64(copy(l.out.cell().body[:], m.Buffer.Bytes())))
	l.mailbox.wake()
	t.group.Progress()
	return true
}

func (t *ipc) tryReceiveInline(m *Message) bool {
	if !fitsCell(m) {
		return false
	}
	l := t.links[m.Peer]
	r := &l.in
	c, number := &r.ring.cells[r.taken%ringCells], uint32(r.taken+1)
	t.group.Progress()
	for polls := 0; c.number.Load() != number; polls++ {
		if polls == inlinePolls || !t.pacer.spin {
			return false
		}
	}
	if c.kind != cellInline || c.total != uint64(m.Buffer.Len()) {
		return false
	}
	copy(m.Buffer.Bytes(), c.body[:])
	r.taken++
	r.ring.consumed.Store(r.taken)
	l.mailbox.wake()
	m.Done = time.Time{}
	return true
}
