package transport

import (
	"errors"
	"fmt"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
)

// hostStepBytes is how much a host copy moves between two reports of progress.
const hostStepBytes = 256 << 20

// minTimedBytes is the smallest host copy that is worth two readings of the clock.
const minTimedBytes = 16 << 10

// A position is how far a receiver has read.
type position struct {
	taken uint64 // cells
	next  int    // whole messages of this batch
}

// A receiver is the receiving half of a link.
type receiver struct {
	ring ring
	position

	messages []*Message // of this batch
	offset   int64      // bytes of messages[next] that are copied or queued
	done     int        // messages before this one are complete
	slots    uint64     // slots read

	queue  *copyQueue           // nil if the link uses the shared stream
	marks  [queueDepth]position // what each of its marks stands for
	queued bool                 // the GPU has copies that no mark or wait covers yet

	hostCopyTime time.Duration // in this batch

	mappings  map[uint64]mapping // the sender's slabs, by ID
	transient []uint64           // those to unmap before the sender is released
}

type mapping struct {
	*slab.Mapping
	size     int64
	onDevice bool
}

func (r *receiver) busy() bool      { return len(r.messages) > 0 }
func (r *receiver) expecting() bool { return r.next < len(r.messages) }

// receive takes the cells that have arrived for this batch, and releases the
// sender from those whose copies are complete.
func (t *ipc) receive(l *ipcLink) (moved bool, err error) {
	r := &l.in
	if moved, err = t.retire(l); err != nil {
		return false, err
	}
	before := r.taken
	// After a ring's worth the other links get a turn.
	for r.taken-before < ringCells && r.expecting() && r.queue.pending() < queueDepth {
		c := &r.ring.cells[r.taken%ringCells]
		if c.number.Load() != uint32(r.taken+1) {
			break
		}
		fragment := c.kind != cellInline && c.reference().length < c.total
		if err := t.take(l, c); err != nil {
			return false, err
		}
		r.taken++
		r.queued = r.queued || r.queue.pending() > 0 // cells are released in order
		// A cell whose copy is done is released at once. Others wait for a mark on
		// the link's own stream, or for finishCopies on the shared one.
		switch {
		case !r.queued:
			err = t.settle(l, r.position)
		case fragment: // the sender is waiting for the room that it takes
			err = r.mark()
		}
		if err != nil {
			return false, err
		}
	}
	return moved || r.taken > before, r.mark()
}

// mark notes, on a link's own stream, the position that its copies so far reach.
func (r *receiver) mark() error {
	if r.queue == nil || !r.queued {
		return nil
	}
	r.marks[r.queue.marked%queueDepth], r.queued = r.position, false
	return r.queue.mark()
}

// retire settles the marks that a link's own stream has passed.
func (t *ipc) retire(l *ipcLink) (moved bool, err error) {
	r := &l.in
	for {
		if passed, err := r.queue.passed(); err != nil || !passed {
			return moved, err
		}
		reached := r.marks[r.queue.retired%queueDepth]
		r.queue.retired++
		moved = true
		// Settling unmaps the transient slabs, which later copies may still read.
		if len(r.transient) == 0 || r.queue.pending() == 0 {
			if err := t.settle(l, reached); err != nil {
				return false, err
			}
		}
	}
}

// take copies what a cell brings into the current receive. A copy that involves
// the GPU is only queued, and the cell stays in use until it is settled.
func (t *ipc) take(l *ipcLink, c *cell) error {
	r := &l.in
	if c.kind == cellForget {
		return r.unmap(c.reference().slab)
	}
	whole := r.messages[r.next].Buffer
	n, err := c.fragmentLength(whole.Len(), r.offset, r.ring.slotBytes)
	if err != nil {
		return err
	}
	var src memory.Buffer
	switch c.kind {
	case cellInline:
		src = memory.Wrap(c.body[:n])
	case cellSlot:
		src = memory.Wrap(r.ring.slot(r.slots)[:n])
		r.slots++
	case cellNewSlab:
		if err := t.mapSlab(l); err != nil {
			return err
		}
		fallthrough
	case cellSlab:
		if src, err = t.resolve(r, c.reference(), n); err != nil {
			return err
		}
	}
	dst := whole.Slice(r.offset, n)
	if r.offset += n; r.offset == whole.Len() {
		r.next, r.offset = r.next+1, 0
	}
	switch {
	case n == 0 || !dst.OnDevice() && !src.OnDevice():
		t.copyOnHost(r, dst.Bytes(), src.Bytes())
		return nil
	case r.queue != nil:
		r.queued = true
		return r.queue.stream.Copy(dst.Address(), src.Address(), n)
	}
	r.queued, t.queued = true, true
	return t.stream.Copy(dst.Address(), src.Address(), n)
}

// copyOnHost times its copy, during which all other links stand still.
func (t *ipc) copyOnHost(r *receiver, dst, src []byte) {
	if len(src) < minTimedBytes {
		copy(dst, src)
		return
	}
	began := time.Since(epoch)
	for ; len(src) > hostStepBytes; dst, src = dst[hostStepBytes:], src[hostStepBytes:] {
		t.copier.copy(dst[:hostStepBytes], src[:hostStepBytes])
		t.group.Progress()
	}
	t.copier.copy(dst, src)
	took := time.Since(epoch) - began
	r.hostCopyTime += took
	t.hostCopyTime += took
}

// resolve returns the n bytes of the sender's memory that ref names.
func (t *ipc) resolve(r *receiver, ref *reference, n int64) (memory.Buffer, error) {
	m, known := r.mappings[ref.slab]
	if !known || !ref.within(m.size, n) {
		return memory.Buffer{}, fmt.Errorf("the ring is damaged: %d bytes at %d of slab %d are not mapped",
			n, ref.offset, ref.slab)
	}
	if m.onDevice {
		return memory.WrapDevice(t.options.Device, m.Address()+uintptr(ref.offset), n), nil
	}
	return memory.Wrap(m.Bytes()[ref.offset:][:n]), nil
}

// mapSlab maps the slab whose handle the sender wrote before its cell.
func (t *ipc) mapSlab(l *ipcLink) error {
	var o offer
	file, err := readRecord(l.socket, &o)
	if err != nil {
		return fmt.Errorf("reading a slab's handle: %w", err)
	}
	defer closeFile(file)
	r, id := &l.in, o.Handle.ID()
	if _, known := r.mappings[id]; known {
		return nil // a transient slab is offered each time that it is used
	}
	imported, err := slab.Import(o.Handle, file, t.device)
	if err != nil {
		return err
	}
	r.mappings[id] = mapping{Mapping: imported, size: o.Handle.Size(), onDevice: o.Handle.OnDevice()}
	if o.Transient {
		r.transient = append(r.transient, id)
	}
	if o.Pin {
		return imported.Pin(t.device)
	}
	return nil
}

func (r *receiver) unmap(id uint64) error {
	m, known := r.mappings[id]
	if !known {
		return nil
	}
	delete(r.mappings, id)
	return m.Close()
}

// settle releases the sender from the cells up to a position, whose copies are
// complete, and stops the clocks of their messages.
func (t *ipc) settle(l *ipcLink, reached position) (err error) {
	r := &l.in
	for _, id := range r.transient {
		err = errors.Join(err, r.unmap(id))
	}
	r.transient = r.transient[:0]
	r.ring.consumed.Store(reached.taken)
	l.mailbox.wake()
	for ; r.done < reached.next; r.done++ {
		m := r.messages[r.done]
		m.Done, m.Paused = now(), 0
		if t.device == nil { // a GPU's copies go on beside the host's
			m.Paused = t.hostCopyTime - r.hostCopyTime
		}
	}
	if r.done == len(r.messages) {
		clear(r.messages)
		r.messages, r.next, r.done, r.hostCopyTime = r.messages[:0], 0, 0, 0
	}
	return err
}
