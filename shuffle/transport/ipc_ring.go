package transport

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The ring
//
// A ring carries one rank's messages to one peer on the same machine, in order,
// with no lock, and with no system call while the receiver is awake and has the
// sender's memory mapped.
//
// A socket would be simpler, but costs each side a system call and a copy for
// every message. A plain ring of bytes in shared memory still copies everything
// twice, cannot carry GPU memory, and makes the receiver fetch one cache line for
// the write index and another for the data. Here the unit is a cell of one cache
// line that holds its own sequence number. A tiny message arrives with that line.
// A large one stays where it is, if the receiver can map it: the cell only says
// where, and the receiver copies it once.
//
// The receiver owns the memory, a mailbox with a ring for each of its peers:
//
//	mailbox  | asleep | ring 0 | ring 1 | ...
//	                 /          \
//	ring     | consumed | 256 cells of 64 bytes | 32 slots of 1 to 8 KiB |
//	                     /     \
//	cell     | number | kind | total | body, 48 bytes |
//
//	kind          body                    the bytes are in
//	cellInline    the message             the cell
//	cellSlot      length                  the ring's next slot
//	cellSlab      length, slab, offset    the sender's slab, on the host or a GPU
//	cellNewSlab   the same                the same; its handle is on the socket
//	cellForget    slab                    (none: the receiver unmaps the slab)
//
// Three counts of cells only ever grow. The cell that follows n others is at
// index n % 256. Only consumed is shared; each side keeps its other count to itself.
//
//	         consumed            taken              posted
//	... free    | copies under way | not yet read     | free ...
//
// Invariants:
//
//   - Only the sender writes cells and slots, and only the receiver writes
//     consumed, which has a pair of cache lines to itself.
//   - consumed <= taken <= posted <= consumed + 256.
//   - A cell's number is stored last, after its body, its slot and any handle on
//     the socket. The receiver waits for the number taken+1, which a cell left
//     from the previous lap cannot have, so no cell is ever cleared.
//   - consumed passes a cell only when the copy out of it is complete, on a GPU
//     too. Until then the sender leaves the cell, its slot and the memory that it
//     refers to alone. So a send through cells or slots is done once it is
//     posted, and one by reference only once it is consumed.
//   - There are no tags. Messages match receives in order, and the fragments of
//     one message are not mixed with another's.
//   - The receiver checks each length against the receive that it was given, and
//     each reference against its mapping, before it copies.
//   - Whoever posts or consumes a cell then wakes the other side, if that sleeps.
//     See [mailbox.asleep].

const (
	ringCells = 256
	ringSlots = 32

	// A rank's rings share slotBudget bytes of slots, within these bounds on one.
	slotBudget   = 2 << 20
	maxSlotBytes = 8 << 10
	minSlotBytes = 1 << 10

	inlineBytes = 48

	// linePair keeps words that different ranks write out of one pair of cache
	// lines, which processors fetch together.
	linePair = 128
)

// What a cell holds.
const (
	cellInline  = iota + 1 // a whole message, in body
	cellSlot               // a fragment, in the ring's next slot
	cellSlab               // a fragment, in a slab that the receiver has mapped
	cellNewSlab            // the same, but the slab's handle waits on the socket
	cellForget             // no data: the slab has been freed
)

// A cell is one cache line of a ring. The receiver polls number, so a small
// message costs it a single cache miss.
type cell struct {
	number atomic.Uint32 // 1 + cells posted before it, stored last
	kind   uint32
	total  uint64 // length of the whole message
	body   [inlineBytes]byte
}

// A reference is the body of every cell but an inline one.
type reference struct {
	length uint64 // of this fragment
	slab   uint64
	offset uint64 // in the slab
}

func (c *cell) reference() *reference { return (*reference)(unsafe.Pointer(&c.body)) }

// within reports whether n bytes from the offset lie in a slab of the given size.
func (r *reference) within(size, n int64) bool { return n <= size && r.offset <= uint64(size-n) }

// fragmentLength checks a cell against the receive that it is meant for, of
// which filled bytes have arrived, and returns how many more it brings.
func (c *cell) fragmentLength(expected, filled, slotBytes int64) (int64, error) {
	if err := checkLength(c.total, expected); err != nil {
		return 0, err
	}
	length, limit := c.reference().length, expected-filled
	switch c.kind {
	case cellInline:
		length, limit = c.total, min(limit, inlineBytes)
	case cellSlot:
		limit = min(limit, slotBytes)
	case cellSlab, cellNewSlab:
	default:
		return 0, fmt.Errorf("the ring is damaged: a cell of kind %d", c.kind)
	}
	if length > uint64(limit) || length == 0 && expected > 0 {
		return 0, fmt.Errorf("the ring is damaged: a fragment of %d bytes where at most %d fit", length, limit)
	}
	return int64(length), nil
}

type ringHead struct {
	consumed atomic.Uint64 // cells that the receiver is done with
	_        [linePair - 8]byte
	cells    [ringCells]cell
}

// A ring carries one rank's messages to one peer. Each field has one writer.
//
// It holds no pointer to the whole head: the compiler's nil check would read
// the line of consumed for every cell, and miss the cache each time.
type ring struct {
	consumed  *atomic.Uint64
	cells     []cell
	slots     []byte
	slotBytes int64
}

func (r *ring) slot(n uint64) []byte {
	return r.slots[int64(n%ringSlots)*r.slotBytes:][:r.slotBytes]
}

// A mailbox is a rank's shared memory: the word that it sleeps on, then one
// inbound ring for each peer. It has no name in any file system, so nothing
// is left behind and the size of /dev/shm does not matter.
type mailbox struct {
	memory    []byte
	slotBytes int64
}

func ringBytes(slotBytes int64) int64 {
	return int64(unsafe.Sizeof(ringHead{})) + ringSlots*slotBytes
}

func slotBytesFor(rings int64) int64 {
	return min(max(slotBudget/ringSlots/rings&^(minSlotBytes-1), minSlotBytes), maxSlotBytes)
}

// newMailbox returns a mailbox and the descriptor that peers map it from.
func newMailbox(rings int64) (*mailbox, int, error) {
	fd, err := unix.MemfdCreate("shufflebench-mailbox", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, -1, fmt.Errorf("creating shared memory (memfd_create): %w", err)
	}
	// Taking the pages now makes a shortage an error here, not a SIGBUS later.
	size := linePair + rings*ringBytes(slotBytesFor(rings))
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Fallocate(fd, 0, 0, size)
	}
	var m *mailbox
	if err == nil {
		m, err = mapMailbox(fd, rings)
	}
	if err != nil {
		return nil, -1, errors.Join(fmt.Errorf("reserving %d bytes of shared memory: %w", size, err), unix.Close(fd))
	}
	return m, fd, nil
}

func mapMailbox(fd int, rings int64) (*mailbox, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return nil, err
	}
	if rings < 1 || rings > stat.Size || stat.Size != linePair+rings*ringBytes(slotBytesFor(rings)) {
		return nil, fmt.Errorf("a mailbox of %d bytes cannot hold %d rings", stat.Size, rings)
	}
	memory, err := unix.Mmap(fd, 0, int(stat.Size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return &mailbox{memory: memory, slotBytes: slotBytesFor(rings)}, nil
}

func (m *mailbox) ring(index int64) ring {
	size := ringBytes(m.slotBytes)
	b := m.memory[linePair+index*size:][:size]
	head := (*ringHead)(unsafe.Pointer(&b[0]))
	return ring{
		consumed: &head.consumed, cells: head.cells[:],
		slots: b[unsafe.Sizeof(ringHead{}):], slotBytes: m.slotBytes,
	}
}

func (m *mailbox) close() error { return unix.Munmap(m.memory) }

// The futex operations, for memory shared between processes.
const (
	futexWait = 0
	futexWake = 1
)

// asleep is 1 while the owner sleeps or is about to. The owner sets it, looks
// at its rings once more, and then sleeps; a peer writes to a ring and then
// reads it. So one of them always sees the other.
func (m *mailbox) asleep() *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&m.memory[0])) }

// sleep reports whether it was woken before d had passed.
func (m *mailbox) sleep(d time.Duration) (woken bool) {
	timeout := unix.NsecToTimespec(d.Nanoseconds())
	_, _, errno := unix.Syscall6(unix.SYS_FUTEX,
		uintptr(unsafe.Pointer(m.asleep())), futexWait, 1, uintptr(unsafe.Pointer(&timeout)), 0, 0)
	return errno != unix.ETIMEDOUT
}

func (m *mailbox) wake() {
	if word := m.asleep(); word.Load() == 1 && word.CompareAndSwap(1, 0) {
		_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, 1)
	}
}
