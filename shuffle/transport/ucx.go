package transport

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
	"github.com/shufflebench/shufflebench/internal/driver/ucx"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

const (

	// pollsPerTest is how often requests are looked at when UCX reports no
	// activity. It completes a few without saying so.
	pollsPerTest = 8

	// A tag is the sender's rank above its count of messages to the receiver.
	sequenceBits = 40
)

// ucxTransport hands each message to UCX whole. UCX chooses lanes, protocols and
// fragments as it would for any other program.
type ucxTransport struct {
	*setup
	pacer    pacer
	links    []*ucxLink // by peer; nil where there is none
	version  string
	progress *progressThread

	mutex      sync.Mutex  // guards the rest, which the progress thread uses too
	worker     *ucx.Worker // nil once closed
	operations []ucxOperation
	pending    []*ucxOperation
	borrowed   []*ucxOperation
	passes     uint64 // over pending
}

type ucxLink struct {
	peer     group.Rank
	endpoint *ucx.Endpoint
	lanes    []string
	out, in  ucxQueue

	// The link's own operations, and the bytes that they greet with.
	hello, reply, flush ucx.Operation
	greeting            [2]byte
	failure             error // of one of them
}

// A ucxQueue is one direction of a link.
type ucxQueue struct {
	count   uint64 // of messages so far
	blocked uint64 // the last pass that found one unfinished
}

func (q *ucxQueue) nextTag(sender group.Rank) uint64 {
	q.count++
	return uint64(sender)<<sequenceBits | q.count%(1<<sequenceBits)
}

type ucxOperation struct {
	ucx.Operation
	message *Message
	size    int64 // of the message's buffer
	link    *ucxLink
	queue   *ucxQueue
}

// enter takes the worker, with the GPU's context current for UCX to use.
func (t *ucxTransport) enter() error {
	if t.device != nil {
		if err := t.device.Enter(); err != nil {
			return err
		}
	}
	t.mutex.Lock()
	return nil
}

func (t *ucxTransport) leave() {
	t.mutex.Unlock()
	if t.device != nil {
		t.device.Leave()
	}
}

func (t *ucxTransport) Exchange(sends, receives []Message) error {
	if err := t.enter(); err != nil {
		return err
	}
	defer t.leave()
	n := len(sends) + len(receives)
	t.operations, t.pending = slices.Grow(t.operations[:0], n)[:n], t.pending[:0]
	// Receives go first, so that a message that comes early lands in place.
	for i := range receives {
		l := t.links[receives[i].Peer]
		t.worker.Receive(t.add(&receives[i], l, &l.in, l.peer))
	}
	for i := range sends {
		l := t.links[sends[i].Peer]
		t.worker.Send(l.endpoint, t.add(&sends[i], l, &l.out, t.group.Rank()))
	}
	t.findBorrowed() // while the messages travel
	err := t.finish()
	if err != nil {
		// The caller is about to get its buffers back, and only the end of the
		// worker stops UCX from using them. Peers should hear the cause first.
		t.group.Abort(err)
		for _, op := range t.pending {
			t.worker.Abandon(&op.Operation)
		}
		t.closeWorker()
	}
	for _, op := range t.borrowed {
		ucx.Forget(op.Address, op.size)
	}
	return err
}

func (t *ucxTransport) add(m *Message, l *ucxLink, q *ucxQueue, sender group.Rank) *ucx.Operation {
	op := &t.operations[len(t.pending)]
	*op = ucxOperation{message: m, link: l, queue: q}
	op.size = m.Buffer.Len()
	op.Tag, op.Address, op.Length = q.nextTag(sender), m.Buffer.Address(), op.size
	switch kind := m.Buffer.Kind(); {
	case op.Length > 0 && kind == memory.GPU:
		op.Memory = ucx.CUDA
	case op.Length > 0 && kind == memory.Managed:
		op.Memory = ucx.CUDAManaged
	}
	t.pending = append(t.pending, op)
	return &op.Operation
}

// findBorrowed lists the buffers that are not a pool's. UCX must be told to drop
// its registration of those, since nobody will say when they are freed.
func (t *ucxTransport) findBorrowed() {
	t.borrowed = t.borrowed[:0]
	for _, op := range t.pending {
		if s, _ := slab.Find(op.Address, op.size); s == nil && op.size > 0 {
			t.borrowed = append(t.borrowed, op)
		}
	}
}

// finish polls until nothing is pending.
func (t *ucxTransport) finish() error {
	t.pacer.progressed()
	if err := t.collect(); err != nil {
		return err
	}
	for len(t.pending) > 0 {
		moved := t.poll()
		if err := t.collect(); err != nil || len(t.pending) == 0 {
			return err
		}
		if moved {
			t.pacer.progressed()
		} else if t.pacer.shouldSleep() {
			if err := t.rest(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *ucxTransport) poll() (moved bool) {
	for range pollsPerTest {
		if t.worker.Progress() {
			return true
		}
		if !t.pacer.spin {
			break
		}
	}
	return false
}

// collect drops the finished operations from pending. In each queue it stops at
// the first that is not, since every look is a call into C.
func (t *ucxTransport) collect() (err error) {
	t.passes++
	left := t.pending[:0]
	for _, op := range t.pending {
		if err == nil && op.queue.blocked != t.passes {
			if done, failure := t.worker.Test(&op.Operation); done {
				err = t.conclude(op, failure)
				continue
			}
			op.queue.blocked = t.passes
		}
		left = append(left, op)
	}
	t.pending = left
	return err
}

func (t *ucxTransport) conclude(op *ucxOperation, failure error) error {
	peer := op.link.peer
	if failure != nil && !ucx.IsTruncated(failure) {
		return lost(t.group, peer, fmt.Errorf("UCX: %w", failure))
	}
	if op.queue == &op.link.out {
		return failure
	}
	if op.Length != op.size || failure != nil {
		return receiveError(t.group, peer, cmp.Or(checkLength(uint64(op.Length), op.size), failure))
	}
	// A receive that is alone in its batch ends with the call, so the caller
	// can time it. A clock read here would add to its latency.
	op.message.Done = time.Time{}
	if len(t.operations) > 1 {
		op.message.Done = now()
	}
	return nil
}

// rest looks for a reason to stop waiting, and sleeps if it is time to. Collect
// first: a peer's last message can come in the same poll as news of its leaving.
func (t *ucxTransport) rest() error {
	for _, op := range t.pending {
		if err := op.link.endpoint.Err(); err != nil {
			return lost(t.group, op.link.peer, fmt.Errorf("UCX: %w", err))
		}
	}
	if err := t.group.Err(); err != nil {
		return err
	}
	if t.pacer.spin && t.pacer.idleFor < librarySpinTime {
		yield()
		return nil
	}
	return t.sleep(t.pacer.idleFor)
}

// sleep waits for UCX. A rank that does not spin is woken by a message, though
// not by every event, so its sleeps start short and lengthen with the wait.
func (t *ucxTransport) sleep(waited time.Duration) error {
	if t.pacer.spin {
		return t.worker.Wait(libraryNapTime)
	}
	return t.worker.Wait(min(max(waited/8, libraryNapTime), maxSleep))
}
