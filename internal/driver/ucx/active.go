package ucx

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

const (
	activeMessageID = 0
	// queueCapacity is several times what one call to Progress can deliver. Only
	// the part in use takes memory.
	queueCapacity = 1 << 20
)

// A receiveQueue is where UCX's callback notes the active messages that arrive during
// Progress. The callback is a few lines of assembly, because one in Go would
// allocate and take longer than a small message does.
type receiveQueue struct {
	count    uint64
	arrivals [queueCapacity]arrival
}

// An arrival is a message, or the offer of one, that UCX holds for us.
type arrival struct {
	tag        uint64 // the message's header
	descriptor uintptr
	length     int64
	attributes uint64 // without amRendezvous, the descriptor is the address of the bytes
}

// A matcher pairs active messages with receives by tag, as UCX does with tagged
// ones. They come nearly in order, so the match is near the front of each list.
type matcher struct {
	queue      *receiveQueue
	unexpected []arrival
	waiting    []*Operation
}

// listen makes w take active messages.
func (w *Worker) listen() error {
	if onArrival == 0 {
		return errors.New("active messages are not supported on " + runtime.GOARCH)
	}
	memory, err := unix.MmapPtr(-1, 0, nil, unsafe.Sizeof(receiveQueue{}),
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return err
	}
	w.matcher = &matcher{queue: (*receiveQueue)(memory)}
	parameters := handlerParameters{
		mask: handlerID | handlerFlags | handlerCallback | handlerArgument,
		id:   activeMessageID, flags: amWholeMessage | amPersistentData, callback: onArrival, argument: w.matcher.queue,
	}
	return call(ucpWorkerSetAMRecvHandler, w.handle, uintptr(unsafe.Pointer(&parameters)))
}

func (w *Worker) sendActive(to *Endpoint, op *Operation) {
	header := uintptr(unsafe.Pointer(&op.Tag))
	op.begin(w.caller.Call(&ucpAMSend, to.handle, activeMessageID, header, unsafe.Sizeof(op.Tag),
		op.Address, uintptr(op.Length), w.parameters(op, 0)))
}

func (w *Worker) receiveActive(op *Operation) {
	m := w.matcher
	op.request, op.status = 0, statusInProgress
	i := slices.IndexFunc(m.unexpected, func(a arrival) bool { return a.tag == op.Tag })
	if i < 0 {
		m.waiting = append(m.waiting, op)
		return
	}
	w.fetch(op, m.unexpected[i])
	m.unexpected = slices.Delete(m.unexpected, i, i+1)
}

// match empties the queue, and reports whether it held anything.
func (w *Worker) match() bool {
	m := w.matcher
	if m.queue.count == 0 {
		return false
	}
	for next := uint64(0); next < m.queue.count; next++ {
		a := m.queue.arrivals[next]
		i := slices.IndexFunc(m.waiting, func(op *Operation) bool { return op.Tag == a.tag })
		if i < 0 {
			m.unexpected = append(m.unexpected, a)
			continue
		}
		w.fetch(m.waiting[i], a)
		m.waiting = slices.Delete(m.waiting, i, i+1)
	}
	m.queue.count = 0
	return true
}

// fetch starts to move a message into its receive.
func (w *Worker) fetch(op *Operation, a arrival) {
	fits := a.length <= op.Length
	op.Length = a.length
	if fits && a.attributes&amRendezvous != 0 {
		parameters := w.parameters(op, 0)
		op.begin(w.caller.Call(&ucpAMRecvData, w.handle, a.descriptor, op.Address, uintptr(a.length), parameters))
		return
	}
	// UCX would copy these bytes too, but only some versions then release them.
	op.status = statusOK
	switch {
	case !fits:
		op.status = statusTruncated
	case op.Memory == Host:
		copy(unsafe.Slice((*byte)(native.Pointer(op.Address)), a.length),
			unsafe.Slice((*byte)(native.Pointer(a.descriptor)), a.length))
	case cmp.Or(w.config.Stream.Copy(op.Address, a.descriptor, a.length), w.config.Stream.Sync()) != nil:
		op.status = statusIOError
	}
	w.caller.Call(&ucpAMDataRelease, w.handle, a.descriptor)
}

func (m *matcher) withdraw(op *Operation) {
	m.waiting = slices.DeleteFunc(m.waiting, func(other *Operation) bool { return other == op })
}

func (w *Worker) dropArrivals() {
	for _, a := range w.matcher.unexpected {
		w.caller.Call(&ucpAMDataRelease, w.handle, a.descriptor)
	}
}

func (m *matcher) close() {
	_ = unix.MunmapPtr(unsafe.Pointer(m.queue), unsafe.Sizeof(receiveQueue{}))
}
