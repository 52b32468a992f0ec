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
	if l.source, err = st.sources.Allocate(s.sourceBytes(size, l.self, g.Size())); err != nil {
		return nil, err
	}
	if err := st.payload.fill(l.source, wordAt(l.self, 0)); err != nil {
		return nil, err
	}
	if l.payloadSignal, err = st.receives.Allocate(wordBytes); err != nil {
		return nil, err
	}
	for _, sc := range s.schedules(l.self, g.Size()) {
		t := leg{start: len(sc.lead), end: len(sc.lead) + len(sc.timed), clocked: sc.clocked, pair: sc.pair}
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
	s := step{source: l.source, payload: l.payload}
	switch {
	case m.content == signal:
		s.source, s.payload = l.signals, l.signalPayload
	case m.content == batch && !l.spec.Reuse:
		s.fresh = l.receives
	}
	for _, peer := range m.to {
		for _, c := range l.cuts(m.content, route{l.self, peer}) {
			s.sends = append(s.sends, transport.Message{Peer: peer})
			s.sentFrom = append(s.sentFrom, c)
		}
	}
	for _, peer := range m.from {
		for _, c := range l.cuts(m.content, route{peer, l.self}) {
			b, err := l.receiveBuffer(m.content, len(s.receives), c.bytes)
			if err != nil {
				return step{}, err
			}
			s.receives = append(s.receives, transport.Message{Peer: peer, Buffer: b})
			s.expected = append(s.expected, c)
		}
	}
	return s, nil
}

// cuts returns the buffers that a move sends over a route. Its two ends work
// them out alike, each for itself.
func (l *layout) cuts(c content, r route) []cut {
	switch {
	case c != batch:
		return []cut{{0, wordBytes}}
	case l.spec.Traffic != nil:
		return l.spec.Traffic.cuts(r)
	}
	cuts := make([]cut, l.spec.window(l.size)*l.spec.Buffers)
	first := l.spec.place(r.from, r.to) * int64(len(cuts))
	for i := range cuts {
		cuts[i] = cut{(first + int64(i)) * aligned(l.size), l.size}
	}
	return cuts
}

// receiveBuffer returns the i-th buffer of a step, or an empty one if each
// iteration allocates its own.
func (l *layout) receiveBuffer(c content, i int, bytes int64) (memory.Buffer, error) {
	switch {
	case c == signal:
		return memory.Wrap(make([]byte, wordBytes)), nil
	case c == payloadSignal:
		return l.payloadSignal, nil
	case !l.spec.Reuse:
		return memory.Buffer{}, nil
	case i == len(l.reused):
		b, err := l.receives.Allocate(bytes)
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
