package group

import (
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shufflebench/shufflebench/internal/control"
)

// lingerTime bounds how long either end of a failed job waits for the other's
// last frame.
const lingerTime = time.Second

// A link is a rank's connection to the coordinator. One goroutine reads it;
// another sends heartbeats, which allocate nothing, and the rank's last word.
type link struct {
	conn     net.Conn
	frames   control.Reader
	heard    atomic.Bool // since the last heartbeat
	gathered chan []byte

	writing       sync.Mutex
	status, frame []byte // reused under writing

	heartbeatDone chan struct{} // closed when the last word is sent
	drained       chan struct{} // closed when reading has ended
	outcome       *Failure      // the coordinator's; set before drained closes
	readErr       error         // likewise
}

func newLink(conn net.Conn) *link {
	return &link{
		conn: conn, frames: control.Reader{From: conn}, gathered: make(chan []byte, 1),
		heartbeatDone: make(chan struct{}), drained: make(chan struct{}),
	}
}

// write sends a frame. A write that blocks is ended by heartbeat or by hangUp.
func (g *Group) write(kind control.Kind, payload []byte) error {
	if err := control.CheckSize(kind, uint64(len(payload))); err != nil {
		return err
	}
	g.link.writing.Lock()
	_, err := g.link.conn.Write(control.AppendFrame(nil, kind, payload))
	g.link.writing.Unlock()
	if err != nil {
		<-g.done // the reader finds out why
		return g.Err()
	}
	return nil
}

// sendStatus leaves it to the reader to notice a broken connection.
func (g *Group) sendStatus(kind control.Kind) {
	l := g.link
	if kind == control.KindLeave {
		l.writing.Lock()
	} else if !l.writing.TryLock() {
		return // the frame under way shows life as well
	}
	defer l.writing.Unlock()
	collectives := g.collectives.Load()
	l.status = control.Status{
		Progress: g.progress.Load(), Collectives: (collectives + 1) / 2, Waiting: collectives%2 == 1, Phase: g.Phase(),
	}.Append(l.status[:0])
	l.frame = control.AppendFrame(l.frame[:0], kind, l.status)
	_, _ = l.conn.Write(l.frame)
}

func (g *Group) read() {
	l := g.link
	defer close(l.drained)
	for l.readErr == nil {
		kind, payload, err := l.frames.Next()
		l.heard.Store(true)
		switch {
		case err != nil:
			l.readErr = err
		case kind == control.KindFailure:
			l.outcome = parseFailure(payload)
			g.Abort(l.outcome)
			return
		case kind == control.KindGather && len(l.gathered) == 0:
			l.gathered <- payload
		case kind != control.KindPing:
			l.readErr = fmt.Errorf("unexpected control frame of kind %d", kind)
		}
	}
	g.Abort(g.blame(fmt.Errorf("lost the coordinator (%w)", l.readErr)))
}

func (g *Group) heartbeat() {
	l := g.link
	defer close(l.heartbeatDone)
	clock := newWatchClock(g.Timeout())
	ticker := time.NewTicker(clock.interval)
	defer ticker.Stop()
	for heardAt := time.Duration(0); g.Err() == nil; {
		select {
		case <-g.done:
		case <-ticker.C:
			if now := clock.tick(); l.heard.Swap(false) {
				heardAt = now
			} else if now-heardAt > g.Timeout() {
				g.Abort(g.blame(fmt.Errorf("heard nothing from the coordinator for %v", g.Timeout())))
				l.conn.Close()
			}
			g.sendStatus(control.KindStatus)
		}
	}
	if errors.Is(g.Err(), ErrClosed) {
		g.sendStatus(control.KindLeave)
	} else {
		_ = g.write(control.KindFailure, g.blame(g.Err()).encode())
	}
}

func (g *Group) blame(err error) *Failure {
	return asFailure(err, g.rank, g.Member(g.rank).Host, g.Phase())
}

// hangUp waits until the coordinator has answered the last word, by closing
// the connection or with the job's outcome. Closing first could reset the connection
// and discard messages that it has not read yet.
func (g *Group) hangUp() error {
	l := g.link
	clean, patience := errors.Is(g.Err(), ErrClosed), lingerTime
	if clean {
		patience = g.Timeout()
	}
	_ = l.conn.SetDeadline(time.Now().Add(patience))
	<-l.drained
	l.conn.Close()
	<-l.heartbeatDone
	switch {
	case l.outcome != nil:
		return l.outcome
	case clean:
		return nil
	}
	return g.blame(g.Err())
}
