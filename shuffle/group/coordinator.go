package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/internal/control"
	"github.com/shufflebench/shufflebench/internal/exit"
)

// ListenOptions describe a job to its coordinator.
type ListenOptions struct {
	// Address is host:port, where port 0 takes a free one. If empty, it is a
	// new abstract Unix socket, which only this machine can reach.
	Address string

	Size   int    // the number of ranks, from 1 to 16,384
	Secret []byte // if empty, anybody who reaches the address can join
	Spec   []byte // handed to every rank

	// Timeout is the longest wait with no progress; 0 means DefaultTimeout.
	Timeout time.Duration

	// Patience is the longest wait for the next rank to join; 0 means Timeout.
	Patience time.Duration

	// Settings are what the ranks' own must agree with.
	Settings map[string]string

	// Receive, if set, gets what ranks Send. Refused, if set, learns why a
	// process that proved the secret was turned away; the job goes on.
	// No two calls overlap, and none follows the return of Wait.
	Receive func(from Rank, message []byte)
	Refused func(reason error)
}

// A Coordinator admits the ranks of one job, relays their collectives when
// they are on several machines, and ends the job when one of them fails. It
// never blocks on a rank: each has a goroutine that reads and one that writes.
type Coordinator struct {
	options  ListenOptions
	listener net.Listener
	ended    context.Context
	end      context.CancelFunc
	serving  sync.WaitGroup
	calling  sync.Mutex // held during Receive and Refused

	mu          sync.Mutex
	handshaking []net.Conn  // connections that are not ranks yet, oldest first
	peers       []*peerConn // by rank; nil until it joins
	joined      int
	left        int
	gathering   int           // ranks inside the current all-gather
	now         time.Duration // on the watchdog's clock
	progressAt  time.Duration
	refusal     error    // the latest
	reported    *Failure // by a rank, during its grace period
	outcome     *Failure // nil unless the job has ended in failure
}

// Listen starts a job's coordinator. It runs until every rank has closed its
// group, or the job fails.
func Listen(o ListenOptions) (*Coordinator, error) {
	if o.Size < 1 || o.Size > control.MaxRanks {
		return nil, exit.Errorf(exit.BadInput, "a job has from 1 to %d ranks, not %d", control.MaxRanks, o.Size)
	}
	if o.Timeout < 0 || o.Patience < 0 {
		return nil, exit.Errorf(exit.BadInput, "a job's timeout cannot be negative")
	}
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	o.Patience = cmp.Or(o.Patience, o.Timeout)
	o.Address = cmp.Or(o.Address, abstractAddress())
	listener, err := net.Listen(control.Network(o.Address), o.Address)
	if err != nil {
		return nil, fmt.Errorf("starting the coordinator: %w", err)
	}
	c := &Coordinator{options: o, listener: listener, peers: make([]*peerConn, o.Size)}
	c.ended, c.end = context.WithCancel(context.Background())
	c.serving.Go(c.accept)
	c.serving.Go(c.watch)
	return c, nil
}

// Address returns the address on which the coordinator listens.
func (c *Coordinator) Address() string { return c.listener.Addr().String() }

// Abort fails the job with err, unless it has ended already.
func (c *Coordinator) Abort(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err = cmp.Or(err, errors.New("aborted"))
	if p := c.peers[0]; p != nil && p.status.Phase != "" {
		err = fmt.Errorf("%w, with rank 0 on %s in phase %s", err, p.hello.Host, p.status.Phase)
	}
	c.finish(asFailure(err, NoRank, "", ""))
}

// Done is closed when the job's outcome is settled.
func (c *Coordinator) Done() <-chan struct{} { return c.ended.Done() }

// Wait returns when the job has ended and the coordinator has released
// everything. Its error is nil or a [*Failure].
func (c *Coordinator) Wait() error {
	<-c.Done()
	c.serving.Wait()
	if c.outcome != nil {
		return c.outcome
	}
	return nil
}

// finish settles the outcome, once, and tells the ranks. The caller holds mu.
func (c *Coordinator) finish(outcome *Failure) {
	if c.ended.Err() != nil {
		return
	}
	if outcome != nil {
		settled := *outcome
		settled.settled = true
		c.outcome = &settled
	}
	c.end()
	c.listener.Close()
	for _, conn := range c.handshaking {
		conn.Close()
	}
	if outcome == nil {
		return
	}
	frame := control.AppendFrame(nil, control.KindFailure, c.outcome.encode())
	for _, p := range c.peers {
		if p != nil && !p.gone {
			p.post(frame)
			_ = p.conn.SetDeadline(time.Now().Add(lingerTime / 2))
		}
	}
}

// notify makes one of the caller's callbacks.
func (c *Coordinator) notify(call func()) {
	c.calling.Lock()
	defer c.calling.Unlock()
	call()
}
