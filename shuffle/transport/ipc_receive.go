package transport

import (
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/slab"
)

// hostStepBytes is how much a host copy moves between two reports of progress.
const hostStepBytes = 256 << 20

// A receiver is the receiving half of a link.
type receiver struct {
	ring ring

	messages []*Message // of this batch
	next     int
	offset   int64 // bytes of messages[next] that are copied or queued
	done     int   // messages before this one are complete

	taken  uint64 // cells read
	slots  uint64 // slots read
	queued bool   // some of those are being copied by the GPU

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

// receive takes the cells that have arrived for this batch.
func (t *ipc) receive(l *ipcLink) (moved bool, err error) {
	r := &l.in
	for range ringCells { // then the other links get a turn
		c := &r.ring.cells[r.taken%ringCells]
		if !r.expecting() || c.number.Load() != uint32(r.taken+1) {
			break
		}
		if err := t.take(l, c); err != nil {
			return false, err
		}
		r.taken++
		moved = true
		if !r.queued {
			if err := l.settle(); err != nil {
				return false, err
			}
		}
	}
	return moved, nil
}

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
	if n > 0 && (dst.OnDevice() || src.OnDevice()) {
		r.queued, t.queued = true, true
		return t.stream.Copy(dst.Address(), src.Address(), n)
	}
	t.copyOnHost(dst.Bytes(), src.Bytes())
	return nil
}

func (t *ipc) copyOnHost(dst, src []byte) {
	for ; len(src) > hostStepBytes; dst, src = dst[hostStepBytes:], src[hostStepBytes:] {
		t.copier.copy(dst[:hostStepBytes], src[:hostStepBytes])
		t.group.Progress()
	}
	t.copier.copy(dst, src)
}

// resolve returns the n bytes of the sender's memory that ref names.
func (t *ipc) resolve(r *receiver, ref *reference, n int64) (memory.Buffer, error) {
	m, known := r.mappings[ref.slab]
	if !known || !ref.within(m.size, n) {
		return memory.Buffer{}, fmt.Errorf("the ring is damaged: %d bytes at %d of slab %d are not mapped", n, ref.offset, ref.slab)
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
	r.mappings[id] = mapping{imported, o.Handle.Size(), o.Handle.OnDevice()}
	if o.Transient {
		r.transient = append(r.transient, id)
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

// settle releases the sender from every cell taken, whose copies are complete.
func (l *ipcLink) settle() (err error) {
	r := &l.in
	for _, id := range r.transient {
		err = errors.Join(err, r.unmap(id))
	}
	r.transient, r.queued = r.transient[:0], false
	r.ring.consumed.Store(r.taken)
	l.mailbox.wake()
	for ; r.done < r.next; r.done++ {
		r.messages[r.done].Done = now()
	}
	if r.done == len(r.messages) {
		clear(r.messages)
		r.messages, r.next, r.done = r.messages[:0], 0, 0
	}
	return err
}
