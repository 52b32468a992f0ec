package transport

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

var errClosed = errors.New("the transport is closed")

// A router is the Transport that Open returns. It does what is the same for
// all transports: it checks a batch, copies a rank's messages to itself, and
// turns a failure into an abort. The rest goes to each peer's transport.
//
// The transports of one batch run at the same time. Taking them in turn could
// deadlock, since a peer may get to its part of one only after its part of
// another.
type router struct {
	*setup
	self       group.Rank
	transports []*openTransport
	routes     []*openTransport // by peer; nil for this rank
	reasons    []string         // by peer
	err        error
}

// An openTransport is a transport and its share of the current batch.
type openTransport struct {
	Transport
	sends, receives []Message
	origins         []int // where each of receives stands in the whole batch

	start  chan struct{} // nil until its goroutine is first needed
	result chan error
}

func newRouter(s *setup) *router {
	size := s.group.Size()
	return &router{setup: s, self: s.group.Rank(), routes: make([]*openTransport, size), reasons: make([]string, size)}
}

// adopt makes the router the owner of t.
func (r *router) adopt(t Transport) {
	r.transports = append(r.transports, &openTransport{Transport: t})
}

// route gives peer to the transport that was adopted last.
func (r *router) route(peer group.Rank, reason string) {
	r.routes[peer], r.reasons[peer] = r.transports[len(r.transports)-1], reason
}

func (r *router) Path(peer group.Rank) Path {
	if r.routes[peer] == nil {
		return Path{Medium: r.directMedium(peer)}
	}
	path := r.routes[peer].Path(peer)
	path.Reason = r.reasons[peer]
	return path
}

func (r *router) Exchange(sends, receives []Message) error {
	if r.err != nil {
		return r.err
	}
	if r.group.Phase() == "" { // the watchdog leaves an idle rank alone
		defer r.group.Enter(r.group.Enter("exchange"))
	}
	if err := r.exchange(sends, receives); err != nil {
		r.group.Abort(err)
		r.err = err
	}
	return r.err
}

func (r *router) exchange(sends, receives []Message) error {
	var only *openTransport
	mixed := false
	for _, batch := range [2][]Message{sends, receives} {
		for i := range batch {
			m := &batch[i]
			if m.Peer < 0 || int(m.Peer) >= len(r.routes) {
				return fmt.Errorf("a message names rank %d in a group of %d", m.Peer, len(r.routes))
			}
			if r.device == nil && m.Buffer.OnDevice() {
				return errors.New("a device buffer was given to a transport opened without Options.Device")
			}
			c := r.routes[m.Peer]
			mixed = mixed || c == nil || only != nil && c != only
			only = c
		}
	}
	switch {
	case mixed:
		return r.split(sends, receives)
	case only != nil:
		return only.Exchange(sends, receives)
	}
	return nil
}

// split runs a batch that is not all for one transport.
func (r *router) split(sends, receives []Message) error {
	if err := r.copyToSelf(sends, receives); err != nil {
		return err
	}
	for _, c := range r.transports {
		c.sends, c.receives, c.origins = c.sends[:0], c.receives[:0], c.origins[:0]
	}
	for _, m := range sends {
		if c := r.routes[m.Peer]; c != nil {
			c.sends = append(c.sends, m)
		}
	}
	for i, m := range receives {
		if c := r.routes[m.Peer]; c != nil {
			c.receives, c.origins = append(c.receives, m), append(c.origins, i)
		}
	}

	var first *openTransport
	for _, c := range r.transports {
		switch {
		case c.idle():
		case first == nil:
			first = c
		default:
			c.begin(r.group)
		}
	}
	if first == nil {
		return nil
	}
	err := first.run(r.group)
	for _, c := range r.transports {
		if c != first && !c.idle() {
			err = cmp.Or(err, <-c.result)
		}
		for i, origin := range c.origins {
			receives[origin].Done, receives[origin].Paused = c.receives[i].Done, c.receives[i].Paused
		}
	}
	return err
}

func (r *router) copyToSelf(sends, receives []Message) error {
	next := func(batch []Message, from int) int {
		for from < len(batch) && batch[from].Peer != r.self {
			from++
		}
		return from
	}
	i, j := next(sends, 0), next(receives, 0)
	for ; i < len(sends) && j < len(receives); i, j = next(sends, i+1), next(receives, j+1) {
		if err := checkLength(uint64(sends[i].Buffer.Len()), receives[j].Buffer.Len()); err != nil {
			return receiveError(r.group, r.self, err)
		}
		if err := memory.Copy(receives[j].Buffer, sends[i].Buffer); err != nil {
			return err
		}
		receives[j].Done = now()
	}
	if i < len(sends) || j < len(receives) {
		return fmt.Errorf("rank %d's sends to itself and receives from itself do not pair up in one batch", r.self)
	}
	return nil
}

func (r *router) Close() error {
	var err error
	for _, c := range r.transports {
		if c.start != nil {
			close(c.start)
		}
		err = errors.Join(err, c.Close())
	}
	r.transports, r.err = nil, errClosed
	return err
}

func (c *openTransport) idle() bool { return len(c.sends)+len(c.receives) == 0 }

// run exchanges the transport's share. It aborts at once on a failure, which
// releases the other transports.
func (c *openTransport) run(g *group.Group) error {
	err := c.Exchange(c.sends, c.receives)
	if err != nil {
		g.Abort(err)
	}
	// A transport need not time a single receive, but this one is not alone in the batch.
	if len(c.sends) == 0 && len(c.receives) == 1 {
		c.receives[0].Done = now()
	}
	return err
}

// begin runs the transport's share on its own goroutine, which answers on result.
func (c *openTransport) begin(g *group.Group) {
	if c.start == nil {
		c.start, c.result = make(chan struct{}), make(chan error)
		go func() {
			for range c.start {
				c.result <- c.run(g)
			}
		}()
	}
	c.start <- struct{}{}
}

func checkLength(sent uint64, expected int64) error {
	if sent != uint64(expected) {
		return fmt.Errorf("a message of %d bytes came where one of %d was expected", sent, expected)
	}
	return nil
}

func receiveError(g *group.Group, peer group.Rank, err error) error {
	return fmt.Errorf("rank %d, receiving from %s: %w", g.Rank(), describe(g, peer), err)
}
