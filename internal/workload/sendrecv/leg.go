package sendrecv

import (
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/trace"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// A cut is where a message lies in its sender's source, before the iteration's shift.
type cut struct{ offset, bytes int64 }

// A step is a move with its buffers.
type step struct {
	sends, receives    []transport.Message
	sentFrom, expected []cut // of each send, and of each receive

	source  memory.Buffer
	payload payload
	fresh   *memory.Pool // if set, receive buffers come from it in every iteration
}

// A leg is a schedule with its buffers. Nothing that it does allocates on the
// Go heap, unless the pool is disabled.
type leg struct {
	steps      []step
	start, end int // steps[start:end] are timed
	clocked    bool
	pair       bool // one rank sends, and one answers
}

// run runs the leg once and checks what came. It returns the timed part.
func (t *leg) run(via transport.Transport, iteration int64) (span trace.Span, err error) {
	shift := shiftOf(iteration)
	for i := range t.steps {
		t.steps[i].aim(shift)
	}
	timed := t.steps[t.start:t.end]
	if err := exchange(via, t.steps[:t.start]); err != nil {
		return span, err
	}

	span.Start = harness.Now()
	for i := range timed {
		if err := timed[i].allocate(); err != nil {
			return span, err
		}
	}
	err = exchange(via, timed)
	span.End = harness.Now()

	if err == nil {
		err = exchange(via, t.steps[t.end:])
	}
	for i := 0; i < len(t.steps) && err == nil; i++ {
		err = t.steps[i].verify(shift)
		t.steps[i].release()
	}
	return span, err
}

// addTransfers adds those of the run that took span. They are the messages of the first timed step.
func (t *leg) addTransfers(timeline *harness.Timeline, span trace.Span) {
	s := &t.steps[t.start]
	if t.pair { // whose receiver has no clock running, so the sender's stands for the transfer
		took := span.End - span.Start
		sent := trace.Transfer{Peer: int(s.sends[0].Peer), Sent: true, Start: span.Start, Duration: took, Active: took}
		for _, c := range s.sentFrom {
			sent.Bytes += c.bytes
		}
		timeline.AddTransfer(sent)
		return
	}
	var received trace.Transfer // from one peer, whose messages are consecutive
	for i, m := range s.receives {
		received.Bytes += s.expected[i].bytes
		if !m.Done.IsZero() {
			took := harness.At(m.Done) - span.Start
			received.Duration, received.Active = max(received.Duration, took), max(received.Active, took-m.Paused)
		}
		if i+1 == len(s.receives) || s.receives[i+1].Peer != m.Peer {
			received.Peer, received.Start = int(m.Peer), span.Start
			timeline.AddTransfer(received)
			received = trace.Transfer{}
		}
	}
}

func exchange(via transport.Transport, steps []step) error {
	for i := range steps {
		if err := via.Exchange(steps[i].sends, steps[i].receives); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) aim(shift int64) {
	for i, c := range s.sentFrom {
		s.sends[i].Buffer = s.source.Slice(c.offset+shift, c.bytes)
	}
}

func (s *step) allocate() (err error) {
	for i := 0; s.fresh != nil && i < len(s.receives) && err == nil; i++ {
		s.receives[i].Buffer, err = s.fresh.Allocate(s.expected[i].bytes)
	}
	return err
}

func (s *step) release() {
	for i := 0; s.fresh != nil && i < len(s.receives); i++ {
		s.fresh.Release(s.receives[i].Buffer)
	}
}

func (s *step) verify(shift int64) error {
	if len(s.receives) == 0 {
		return nil
	}
	for i, m := range s.receives {
		if err := s.payload.check(m.Buffer, wordAt(m.Peer, s.expected[i].offset+shift)); err != nil {
			return err
		}
	}
	if wrong, err := s.payload.wrong(); err != nil || !wrong {
		return err
	}
	for i, m := range s.receives {
		c := s.expected[i]
		if at, err := firstDifference(m.Buffer, wordAt(m.Peer, c.offset+shift)); err == nil && at >= 0 {
			return exit.Errorf(exit.WrongResult,
				"wrong result: byte %d of a %d-byte buffer from rank %d is not what was sent", at, c.bytes, m.Peer)
		}
	}
	return exit.Errorf(exit.WrongResult, "wrong result: a buffer was not what was sent when the transport returned")
}
