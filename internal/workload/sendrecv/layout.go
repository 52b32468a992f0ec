package sendrecv

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

const wordBytes = 8

// A layout is a rank's legs for one size, and the buffers that they hold.
type layout struct {
	*rankPools
	spec *Spec
	self group.Rank
	size int64
	legs []leg

	source        memory.Buffer
	payloadSignal memory.Buffer
	reused        []memory.Buffer // receive buffers, which the legs of a matrix share
}

func newLayout(st *rankPools, s *Spec, g *group.Group, size int64) (l *layout, err error) {
	l = &layout{rankPools: st, spec: s, self: g.Rank(), size: size}
	if l.source, err = st.sources.Allocate(s.batchBytes(size, g.Size()) + slackBytes); err != nil {
		return nil, err
	}
	if err := st.payload.fill(l.source, wordAt(l.self, 0)); err != nil {
		return nil, err
	}
	if l.payloadSignal, err = st.receives.Allocate(wordBytes); err != nil {
		return nil, err
	}
	for _, sc := range s.schedules(l.self, g.Size()) {
		t := leg{start: len(sc.lead), end: len(sc.lead) + len(sc.timed), clocked: sc.clocked}
		for _, m := range slices.Concat(sc.lead, sc.timed, sc.trail) {
			next, err := l.step(m)
			if err != nil {
				return nil, err
			}
			t.steps = append(t.steps, next)
		}
		l.legs = append(l.legs, t)
	}
	return l, nil
}

func (l *layout) step(m move) (step, error) {
	s, count := step{bytes: wordBytes, source: l.source, payload: l.payload}, int64(1)
	var stride int64 // between the places of two buffers
	switch m.content {
	case signal:
		s.source, s.payload = l.signals, l.signalPayload
	case batch:
		s.bytes, count, stride = l.size, l.spec.window(l.size)*l.spec.Buffers, aligned(l.size)
		if !l.spec.Reuse {
			s.fresh = l.receives
		}
	}
	for _, peer := range m.to {
		for i := range count {
			s.sends = append(s.sends, transport.Message{Peer: peer})
			s.sentFrom = append(s.sentFrom, (l.spec.place(l.self, peer)*count+i)*stride)
		}
	}
	for _, peer := range m.from {
		for i := range count {
			b, err := l.receiveBuffer(m.content, len(s.receives))
			if err != nil {
				return step{}, err
			}
			s.receives = append(s.receives, transport.Message{Peer: peer, Buffer: b})
			s.expected = append(s.expected, (l.spec.place(peer, l.self)*count+i)*stride)
		}
	}
	return s, nil
}

// receiveBuffer returns the i-th buffer of a step, or an empty one if each
// iteration allocates its own.
func (l *layout) receiveBuffer(c content, i int) (memory.Buffer, error) {
	switch {
	case c == signal:
		return memory.Wrap(make([]byte, wordBytes)), nil
	case c == payloadSignal:
		return l.payloadSignal, nil
	case !l.spec.Reuse:
		return memory.Buffer{}, nil
	case i == len(l.reused):
		b, err := l.receives.Allocate(l.size)
		if err != nil {
			return b, err
		}
		l.reused = append(l.reused, b)
	}
	return l.reused[i], nil
}

func (l *layout) release() {
	l.sources.Release(l.source)
	l.receives.Release(l.payloadSignal)
	for _, b := range l.reused {
		l.receives.Release(b)
	}
}
