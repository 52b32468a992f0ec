package group

import (
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// A waiting rank that has a CPU to itself spins, then spins and offers
	// the CPU to others, then sleeps. Waking from sleep takes tens of
	// microseconds, which matters only after a short wait.
	spinFor  = 5 * time.Microsecond
	yieldFor = 5 * time.Millisecond

	// napFor is how often a sleeping rank looks whether the job has failed.
	napFor = 50 * time.Millisecond

	futexWait = 0
	futexWake = 1

	slotBytes = 64 << 10
)

// A segment runs the collectives of ranks that share a machine, in memory
// that all of them map. They lie inside timed iterations, where a round trip
// through the coordinator would cost two wake-ups and be billed to the merge.
//
// Everything is built on one counting barrier. Each rank has two slots, which
// rounds use in turn: a rank cannot get two rounds ahead of the slowest reader,
// so one barrier a round is enough. Longer parts take several rounds.
type segment struct {
	memory []byte
	state  *barrierState
	slots  [][2]slot // by rank
	round  uint32    // barriers that this rank has passed
	clock  machineClock
}

// A barrierState is a counting barrier. The last rank to arrive resets the count, notes the
// time and raises round, on which the others spin or sleep.
type barrierState struct {
	arrived  atomic.Uint32
	sleepers atomic.Uint32
	_        [120]byte // arrivals do not disturb the line that others spin on
	round    atomic.Uint32
	released atomic.Int64 // on the machine's clock
	_        [112]byte
}

type slot struct {
	size uint64 // of the whole part
	data [slotBytes - 8]byte
}

func segmentBytes(ranks int) int { return int(unsafe.Sizeof(barrierState{})) + ranks*2*slotBytes }

func mapSegment(fd, ranks int) (*segment, error) {
	clock, err := newMachineClock()
	if err != nil {
		return nil, err
	}
	memory, err := unix.Mmap(fd, 0, segmentBytes(ranks), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return &segment{
		memory: memory,
		state:  (*barrierState)(unsafe.Pointer(&memory[0])),
		slots:  unsafe.Slice((*[2]slot)(unsafe.Pointer(&memory[unsafe.Sizeof(barrierState{})])), ranks),
		clock:  clock,
	}, nil
}

func (s *segment) unmap() { _ = unix.Munmap(s.memory) }

func (s *segment) barrier(g *Group) (time.Time, error) {
	s.round++
	if int(s.state.arrived.Add(1)) == len(s.slots) {
		s.state.arrived.Store(0)
		s.state.released.Store(s.clock.now())
		s.state.round.Store(s.round)
		if s.state.sleepers.Load() > 0 {
			s.futex(futexWake, uint32(len(s.slots)), nil)
		}
	} else if err := s.wait(g); err != nil {
		return time.Time{}, err
	}
	return s.clock.past(s.state.released.Load()), nil
}

func (s *segment) released() bool { return s.state.round.Load() == s.round }

func (s *segment) wait(g *Group) error {
	for start := time.Now(); !g.Crowded() && !s.released(); {
		waited := time.Since(start)
		if waited > yieldFor {
			break
		}
		if waited > spinFor {
			runtime.Gosched()
			_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		}
	}
	for !s.released() {
		if err := g.Err(); err != nil {
			return err
		}
		nap := unix.NsecToTimespec(int64(napFor))
		s.state.sleepers.Add(1)
		s.futex(futexWait, s.round-1, &nap)
		s.state.sleepers.Add(^uint32(0))
	}
	return nil
}

// futex has no result, because a waiter looks at the round again whatever
// ended its sleep.
func (s *segment) futex(operation uintptr, value uint32, timeout *unix.Timespec) {
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&s.state.round)), operation, uintptr(value),
		uintptr(unsafe.Pointer(timeout)), 0, 0)
}

func (s *segment) allGather(g *Group, mine []byte) ([][]byte, error) {
	var parts [][]byte
	for offset, longest := 0, 0; parts == nil || offset < longest; offset += len(slot{}.data) {
		turn := s.round % 2
		own := &s.slots[g.rank][turn]
		own.size = uint64(len(mine))
		copy(own.data[:], mine[min(offset, len(mine)):])
		_, err := s.barrier(g)
		if err == nil && parts == nil {
			parts, err = s.allocateParts(turn)
		}
		if err != nil {
			return nil, err
		}
		for r, part := range parts {
			copy(part[min(offset, len(part)):], s.slots[r][turn].data[:])
			longest = max(longest, len(part))
		}
	}
	return parts, nil
}

func (s *segment) allocateParts(turn uint32) ([][]byte, error) {
	var total uint64
	for r := range s.slots {
		total += s.slots[r][turn].size
	}
	if err := checkGatherSize(total); err != nil {
		return nil, err
	}
	parts, free := make([][]byte, len(s.slots)), make([]byte, total)
	for r := range parts {
		size := s.slots[r][turn].size
		parts[r], free = free[:size:size], free[size:]
	}
	return parts, nil
}
