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

// A peerConn is the coordinator's connection to one rank, and what it knows of
// that rank. Fields that change are guarded by the coordinator's mu.
type peerConn struct {
	conn      net.Conn
	hello     control.Hello
	cpus      []int
	sendQueue chan []byte
	heard     atomic.Bool // since the watchdog's last look

	heardAt time.Duration
	status  control.Status
	part    []byte // its share of the current all-gather; nil if it has sent none
	gone    bool
}

func newPeerConn(conn net.Conn, hello control.Hello) *peerConn {
	cpus, _ := affinity.Parse(hello.CPUs) // none makes it crowded, which is safe
	// At most a ping, a welcome or an all-gather, and the outcome are ever queued.
	return &peerConn{
		conn: conn, hello: hello, cpus: cpus,
		sendQueue: make(chan []byte, 4),
		status:    control.Status{Phase: rendezvous},
	}
}

// post queues a frame. Only a rank that breaks the protocol can fill its
// queue, and that loses its connection.
func (p *peerConn) post(frame []byte) {
	select {
	case p.sendQueue <- frame:
	default:
		p.conn.Close()
	}
}

// Read counts any bytes as a sign of life, so that a long frame on a slow
// link is not taken for silence.
func (p *peerConn) Read(b []byte) (int, error) {
	n, err := p.conn.Read(b)
	p.heard.Store(true)
	return n, err
}

func (p *peerConn) blame(format string, args ...any) *Failure {
	return &Failure{
		Rank: Rank(p.hello.Rank), Host: p.hello.Host,
		Phase: p.status.Phase, Reason: fmt.Sprintf(format, args...),
	}
}

func (p *peerConn) loss(err error) *Failure {
	if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, syscall.ECONNRESET) {
		return p.blame("%v", err)
	}
	failure := p.blame("process %d died or its connection broke", p.hello.PID)
	failure.lost = true
	return failure
}

// serve handles a rank's frames until it leaves or is lost.
func (c *Coordinator) serve(p *peerConn) {
	served := make(chan struct{})
	defer close(served)
	c.serving.Go(func() {
		for {
			select {
			case frame := <-p.sendQueue:
				_, _ = p.conn.Write(frame) // the reader sees a broken connection too
			case <-served:
				return
			}
		}
	})
	frames := control.Reader{From: p}
	for gone := false; !gone; {
		kind, payload, err := frames.Next()
		if err == nil && kind == control.KindMessage {
			if c.options.Receive != nil {
				c.notify(func() { c.options.Receive(Rank(p.hello.Rank), payload) })
			}
			continue
		}
		c.mu.Lock()
		if err == nil {
			err = c.handle(p, kind, payload)
		}
		if err != nil {
			p.gone = true
			c.finish(p.loss(err))
		}
		gone = p.gone
		c.mu.Unlock()
	}
}

// handle acts on one frame. The caller holds mu.
func (c *Coordinator) handle(p *peerConn, kind control.Kind, payload []byte) error {
	switch {
	case c.outcome != nil:
		return nil //nolint:nilerr // The rank hangs up when it has read the outcome.
	case kind == control.KindFailure:
		c.reportFailure(parseFailure(payload))
		return nil
	case c.joined < len(c.peers):
		return errors.New("it spoke before the job began")
	case kind == control.KindGather && p.part == nil:
		c.gather(p, payload)
		return nil
	case kind != control.KindStatus && kind != control.KindLeave:
		return fmt.Errorf("unexpected control frame of kind %d", kind)
	}
	status, err := control.ParseStatus(payload)
	if err != nil {
		return err
	}
	if status.Progress != p.status.Progress {
		c.progressAt = c.now
	}
	p.status = status
	if kind == control.KindLeave {
		p.gone, c.progressAt = true, c.now
		if c.left++; c.left == len(c.peers) {
			c.finish(c.reported)
		}
	}
	return nil
}

func (c *Coordinator) gather(p *peerConn, part []byte) {
	p.part = part
	if c.gathering++; c.gathering < len(c.peers) {
		return
	}
	var total uint64
	for _, p := range c.peers {
		total += uint64(len(p.part)) + control.PartOverhead
	}
	if err := checkGatherSize(total); err != nil {
		c.finish(asFailure(err, NoRank, "", ""))
		return
	}
	parts := make([]byte, 0, total)
	for _, p := range c.peers {
		parts, p.part = control.AppendPart(parts, p.part), nil
	}
	c.gathering = 0
	frame := control.AppendFrame(nil, control.KindGather, parts)
	for _, p := range c.peers {
		p.post(frame)
	}
}
