package group

import (
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/control"
)

// A seat is the coordinator's view of one rank. Fields that change are
// guarded by the coordinator's mu.
type seat struct {
	conn   net.Conn
	hello  control.Hello
	cpus   []int
	outbox chan []byte
	heard  atomic.Bool // since the watchdog's last look

	heardAt time.Duration
	status  control.Status
	part    []byte // its share of the current all-gather; nil if it has sent none
	gone    bool
}

func newSeat(conn net.Conn, hello control.Hello) *seat {
	cpus, _ := affinity.Parse(hello.CPUs) // none makes it crowded, which is safe
	// At most a ping, a welcome or an all-gather, and a verdict are ever queued.
	return &seat{conn: conn, hello: hello, cpus: cpus, outbox: make(chan []byte, 4), status: control.Status{Phase: rendezvous}}
}

// post queues a frame. Only a rank that breaks the protocol can fill its
// queue, and that loses its connection.
func (s *seat) post(frame []byte) {
	select {
	case s.outbox <- frame:
	default:
		s.conn.Close()
	}
}

// Read counts any bytes as a sign of life, so that a long frame on a slow
// link is not taken for silence.
func (s *seat) Read(p []byte) (int, error) {
	n, err := s.conn.Read(p)
	s.heard.Store(true)
	return n, err
}

func (s *seat) blame(format string, args ...any) *Failure {
	return &Failure{Rank: Rank(s.hello.Rank), Host: s.hello.Host, Phase: s.status.Phase, Reason: fmt.Sprintf(format, args...)}
}

func (s *seat) loss(err error) *Failure {
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, syscall.ECONNRESET) {
		return s.blame("%v", err)
	}
	failure := s.blame("process %d died or its connection broke", s.hello.PID)
	failure.lost = true
	return failure
}

// serve handles a rank's frames until it leaves or is lost.
func (c *Coordinator) serve(s *seat) {
	served := make(chan struct{})
	defer close(served)
	c.serving.Go(func() {
		for {
			select {
			case frame := <-s.outbox:
				_, _ = s.conn.Write(frame) // the reader sees a broken connection too
			case <-served:
				return
			}
		}
	})
	frames := control.Reader{From: s}
	for gone := false; !gone; {
		kind, payload, err := frames.Next()
		if err == nil && kind == control.KindMessage {
			if c.options.Receive != nil {
				c.notify(func() { c.options.Receive(Rank(s.hello.Rank), payload) })
			}
			continue
		}
		c.mu.Lock()
		if err == nil {
			err = c.handle(s, kind, payload)
		}
		if err != nil {
			s.gone = true
			c.finish(s.loss(err))
		}
		gone = s.gone
		c.mu.Unlock()
	}
}

// handle acts on one frame. The caller holds mu.
func (c *Coordinator) handle(s *seat, kind control.Kind, payload []byte) error {
	switch {
	case c.verdict != nil:
		return nil //nolint:nilerr // The rank hangs up when it has read the verdict.
	case kind == control.KindFailure:
		c.complain(parseFailure(payload))
		return nil
	case c.joined < len(c.seats):
		return errors.New("it spoke before the job began")
	case kind == control.KindGather && s.part == nil:
		c.gather(s, payload)
		return nil
	case kind != control.KindStatus && kind != control.KindLeave:
		return fmt.Errorf("unexpected control frame of kind %d", kind)
	}
	status, err := control.ParseStatus(payload)
	if err != nil {
		return err
	}
	if status.Progress != s.status.Progress {
		c.progressAt = c.now
	}
	s.status = status
	if kind == control.KindLeave {
		s.gone, c.progressAt = true, c.now
		if c.left++; c.left == len(c.seats) {
			c.finish(c.suspicion)
		}
	}
	return nil
}

func (c *Coordinator) gather(s *seat, part []byte) {
	s.part = part
	if c.gathering++; c.gathering < len(c.seats) {
		return
	}
	var total uint64
	for _, s := range c.seats {
		total += uint64(len(s.part)) + control.PartOverhead
	}
	if err := checkGatherSize(total); err != nil {
		c.finish(asFailure(err, NoRank, "", ""))
		return
	}
	parts := make([]byte, 0, total)
	for _, s := range c.seats {
		parts, s.part = control.AppendPart(parts, s.part), nil
	}
	c.gathering = 0
	frame := control.AppendFrame(nil, control.KindGather, parts)
	for _, s := range c.seats {
		s.post(frame)
	}
}
