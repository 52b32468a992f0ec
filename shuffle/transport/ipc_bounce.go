package transport

import (
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
)

const (
	// A rank's bounce buffers share bounceBudget bytes, and each is a whole
	// number of the driver's pages.
	bounceBudget = 32 << 20
	gpuPage      = 2 << 20

	// maxStagedFragment keeps short the start and the end of a staged message,
	// during which only one of its two copies runs.
	maxStagedFragment = 1 << 20
)

func bounceBytes(kind slab.Kind, peers int) int64 {
	n := max(bounceBudget/int64(peers)&^(gpuPage-1), gpuPage)
	if kind == slab.Pinned {
		return min(n, queueDepth*maxStagedFragment)
	}
	return n
}

// A bounceBuffer passes on device buffers that the receiver cannot read where
// they lie. It is pinned shared memory on a staged link, and otherwise GPU
// memory, for managed and borrowed buffers.
//
// It is a pipeline of queueDepth slots. The sender queues a copy into each free
// slot, posts a slot once its copy is complete, and has it back when the
// receiver has copied it out. So both GPUs copy at the same time.
type bounceBuffer struct {
	*slab.Slab
	queue *copyQueue // one mark for each slot that is filled and not yet posted
	slots [queueDepth]struct {
		length int64
		cell   uint64 // the last to refer to it
	}

	// Where the next slot is filled from. It runs ahead of the sender's own place.
	next   int
	offset int64
}

func newBounceBuffer(kind slab.Kind, device *cuda.Device, peers int) (*bounceBuffer, error) {
	size := bounceBytes(kind, peers)
	buffer, err := slab.New(kind, device, size, false)
	if err != nil {
		return nil, fmt.Errorf("allocating %d bytes of %s memory to pass on GPU buffers: %w",
			size, memory.Kind(kind), err)
	}
	if !buffer.Shareable() {
		err := errors.New("there is no CUDA IPC, and the driver cannot pin shared memory")
		return nil, errors.Join(err, buffer.Free())
	}
	queue, err := newCopyQueue(device)
	if err != nil {
		return nil, errors.Join(err, buffer.Free())
	}
	return &bounceBuffer{Slab: buffer, queue: queue}, nil
}

func (b *bounceBuffer) slotBytes() int64 { return b.Size() / queueDepth }

func (b *bounceBuffer) close() error { return errors.Join(b.queue.close(), b.Free()) }

// bounces reports whether a buffer goes through the link's bounce buffer.
func (l *ipcLink) bounces(b memory.Buffer) bool {
	if !b.OnDevice() || b.Len() == 0 {
		return false
	}
	home, _ := slab.Find(b.Address(), b.Len())
	return l.staged() || home == nil || !home.Shareable()
}

// postBounced posts the next fragment of a message of total bytes and returns
// its length, or 0 if it is not ready.
func (t *ipc) postBounced(l *ipcLink, total int64) (n int64, err error) {
	s := &l.out
	if s.bounce == nil {
		if s.bounce, err = newBounceBuffer(slab.GPU, t.device, t.peers); err != nil {
			return 0, err
		}
	}
	b := s.bounce
	if err := l.fillSlots(); err != nil {
		return 0, err
	}
	if ready, err := b.queue.passed(); err != nil || !ready {
		return 0, err
	}
	i := int64(b.queue.retired % queueDepth)
	if n, err = t.postReference(l, b.Slab, i*b.slotBytes(), b.slots[i].length, total); n > 0 {
		b.queue.retired++
		// The send waits for this cell too, since Close frees the bounce buffer.
		b.slots[i].cell, s.awaited = s.posted, s.posted
	}
	return n, err
}

// fillSlots queues a copy into each free slot, from later messages too.
func (l *ipcLink) fillSlots() error {
	s, b := &l.out, l.out.bounce
	if b.queue.pending() == 0 {
		b.next, b.offset = s.next, s.offset
	}
	for b.next < len(s.messages) && b.queue.pending() < queueDepth {
		i, src := int64(b.queue.marked%queueDepth), s.messages[b.next].Buffer
		if !s.passed(b.slots[i].cell) {
			break
		}
		if b.offset == src.Len() || !l.bounces(src) {
			b.next, b.offset = b.next+1, 0
			continue
		}
		n := min(b.slotBytes(), src.Len()-b.offset)
		slot := b.Address() + uintptr(i*b.slotBytes())
		if err := b.queue.stream.Copy(slot, src.Address()+uintptr(b.offset), n); err != nil {
			return err
		}
		if err := b.queue.mark(); err != nil {
			return err
		}
		b.slots[i].length, b.offset = n, b.offset+n
	}
	return nil
}
