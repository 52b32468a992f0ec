package transport

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

const (
	// Two slots are enough for the copy of one fragment to hide behind the
	// system calls of the other, which are ten times slower.
	slotsPerStream = 2

	// A rank's TCP streams share stagingBytes, within these bounds on a fragment.
	stagingBytes     = 32 << 20
	maxFragmentBytes = 1 << 20
	minFragmentBytes = 64 << 10
)

// staging is the pinned memory through which device buffers pass on their way
// to and from sockets. Its methods accept nil, for a rank without a GPU.
type staging struct {
	pool    *memory.Pool
	streams []*cuda.Stream // one for each direction, so that the two overlap
	events  []*cuda.Event
}

// A stage is one TCP stream's part of the staging memory: a ring of slots.
type stage struct {
	inbound         bool
	fragment        int64 // the size of a slot
	stream          *cuda.Stream
	slots           [slotsPerStream]slot
	taken, returned int // slots handed out, and slots given back
}

type slot struct {
	memory  memory.Buffer
	copied  *cuda.Event
	copying bool // copied was recorded and not yet waited for
}

func fragmentBytes(peers int) int64 {
	share := stagingBytes / (2 * slotsPerStream * peers)
	return min(max(int64(1)<<bits.Len(uint(share))/2, minFragmentBytes), maxFragmentBytes)
}

// newStaging gives both TCP streams of each link a stage.
func newStaging(s *setup, links []*tcpLink) (*staging, error) {
	var tcpStreams []*tcpStream
	for _, l := range links {
		if l != nil {
			tcpStreams = append(tcpStreams, &l.out, &l.in)
		}
	}
	st := &staging{}
	if err := st.allocate(s, tcpStreams); err != nil {
		return nil, errors.Join(fmt.Errorf("preparing pinned memory for device buffers: %w", err), st.close())
	}
	return st, nil
}

func (st *staging) allocate(s *setup, tcpStreams []*tcpStream) (err error) {
	fragment := fragmentBytes(len(tcpStreams) / 2)
	st.pool, err = memory.NewPool(memory.Options{
		Kind: memory.Pinned, Device: s.options.Device, InitialBytes: int64(len(tcpStreams)) * slotsPerStream * fragment,
	})
	if err != nil {
		return err
	}
	for range 2 {
		stream, err := s.device.NewStream()
		if err != nil {
			return err
		}
		st.streams = append(st.streams, stream)
	}
	for i, ts := range tcpStreams {
		ts.stage = &stage{inbound: ts.inbound, fragment: fragment, stream: st.streams[i%2]}
		for j := range ts.stage.slots {
			slot := &ts.stage.slots[j]
			if slot.memory, err = st.pool.Allocate(fragment); err != nil {
				return err
			}
			if slot.copied, err = s.device.NewEvent(); err != nil {
				return err
			}
			st.events = append(st.events, slot.copied)
		}
	}
	return nil
}

// drain waits for every copy in flight.
func (st *staging) drain() error {
	if st == nil {
		return nil
	}
	var err error
	for _, stream := range st.streams {
		err = errors.Join(err, stream.Sync())
	}
	return err
}

func (st *staging) close() error {
	if st == nil {
		return nil
	}
	var err error
	for _, event := range st.events {
		err = errors.Join(err, event.Close())
	}
	for _, stream := range st.streams {
		err = errors.Join(err, stream.Close())
	}
	if st.pool != nil {
		err = errors.Join(err, st.pool.Close())
	}
	return err
}

// take gives the fragment p a slot, if one is free, and for a send starts to
// fill it. The slot's memory may be touched after its wait.
func (s *stage) take(p *piece) (ok bool, err error) {
	if s.taken-s.returned == slotsPerStream {
		return false, nil
	}
	p.slot = &s.slots[s.taken%slotsPerStream]
	p.host = p.slot.memory.Bytes()[:p.device.Len()]
	s.taken++
	if s.inbound {
		return true, nil
	}
	return true, s.copy(p.slot, p.slot.memory.Address(), p.device.Address(), p.device.Len())
}

// give takes back the slot of a fragment that has crossed the wire, and for a
// receive starts to empty it.
func (s *stage) give(p *piece) error {
	s.returned++
	if !s.inbound {
		return nil
	}
	return s.copy(p.slot, p.device.Address(), p.slot.memory.Address(), p.device.Len())
}

func (s *stage) copy(slot *slot, dst, src uintptr, n int64) error {
	if err := s.stream.Copy(dst, src, n); err != nil {
		return err
	}
	slot.copying = true
	return s.stream.Record(slot.copied)
}

func (s *slot) wait() error {
	if !s.copying {
		return nil
	}
	s.copying = false
	return s.copied.Sync()
}
