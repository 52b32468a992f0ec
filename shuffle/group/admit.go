package group

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/control"
	"github.com/shufflebench/shufflebench/internal/exit"
)

// spareHandshakes is how many connections, beyond the job's size, may be in
// their handshake at once. One more evicts the oldest, so that idle strays
// can neither use up descriptors nor keep a rank out.
const spareHandshakes = 256

func (c *Coordinator) accept() {
	for {
		conn, err := c.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		c.mu.Lock()
		if err != nil {
			c.refusal = err // out of descriptors, most likely
			c.mu.Unlock()
			time.Sleep(10 * time.Millisecond)
			continue
		}
		if c.ended.Err() != nil {
			conn.Close()
		}
		c.handshaking = append(c.handshaking, conn)
		if len(c.handshaking) > len(c.peers)+spareHandshakes {
			c.handshaking[0].Close()
			c.handshaking = c.handshaking[1:]
		}
		c.mu.Unlock()
		c.serving.Go(func() { c.greet(conn) })
	}
}

// greet turns a connection into a rank and serves it, or drops it.
func (c *Coordinator) greet(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(c.options.Timeout))
	hello, err := c.readHello(conn)

	c.mu.Lock()
	c.handshaking = slices.DeleteFunc(c.handshaking, func(other net.Conn) bool { return other == conn })
	if errors.Is(err, control.ErrSecret) {
		c.refusal = fmt.Errorf("a process at %s does not hold this job's secret", conn.RemoteAddr())
	}
	if err != nil || c.ended.Err() != nil {
		c.mu.Unlock()
		return
	}
	if err := c.checkHello(hello); err != nil {
		refusal := &Failure{
			Rank: Rank(hello.Rank), Host: hello.Host,
			Reason: "refused: " + err.Error(), status: exit.BadInput,
		}
		c.refusal = refusal
		c.mu.Unlock()
		_, _ = conn.Write(control.AppendFrame(nil, control.KindFailure, refusal.encode()))
		if c.options.Refused != nil {
			c.notify(func() { c.options.Refused(refusal) })
		}
		return
	}
	_ = conn.SetDeadline(time.Time{})
	p := newPeerConn(conn, hello)
	c.peers[hello.Rank], p.heardAt, c.progressAt = p, c.now, c.now
	if c.joined++; c.joined == len(c.peers) {
		c.welcome()
	}
	c.mu.Unlock()
	c.serve(p)
}

func (c *Coordinator) readHello(conn net.Conn) (control.Hello, error) {
	if err := control.Challenge(conn, c.options.Secret); err != nil {
		return control.Hello{}, err
	}
	payload, err := (&control.Reader{From: conn}).Expect(control.KindHello)
	if err != nil {
		return control.Hello{}, err
	}
	return control.ParseHello(payload)
}

// checkHello returns the reason, if any, not to admit a process.
func (c *Coordinator) checkHello(hello control.Hello) error {
	for _, name := range slices.Sorted(maps.Keys(hello.Settings)) {
		if theirs, ours := hello.Settings[name], c.options.Settings[name]; theirs != ours {
			return fmt.Errorf("its %q is %q but the coordinator's is %q; make them the same", name, theirs, ours)
		}
	}
	switch size := len(c.peers); {
	case hello.Size != 0 && hello.Size != size:
		return fmt.Errorf("it expects a job of size %d but this job has size %d", hello.Size, size)
	case hello.Rank < 0 || hello.Rank >= size:
		return fmt.Errorf("this job has only ranks 0 to %d", size-1)
	case c.peers[hello.Rank] != nil:
		first := c.peers[hello.Rank].hello
		return fmt.Errorf("duplicate rank: process %d on %s has joined as rank %d already",
			first.PID, first.Host, hello.Rank)
	}
	return nil
}

// welcome starts the job. The caller holds mu.
func (c *Coordinator) welcome() {
	w := control.Welcome{Job: rand.Text(), Spec: c.options.Spec, Timeout: c.options.Timeout}
	for _, p := range c.peers {
		member := p.hello.Member
		member.Address = c.reachableAddress(p)
		w.Members = append(w.Members, member)
	}
	for _, p := range c.peers {
		w.Crowded = c.crowded(p)
		p.post(control.AppendFrame(nil, control.KindWelcome, control.Encode(w)))
	}
}

// reachableAddress keeps a job on one machine off the network. In a larger
// job, a rank on the coordinator's machine reaches it at any of its addresses,
// even a container bridge's, and so gets the one that other machines reached.
func (c *Coordinator) reachableAddress(p *peerConn) string {
	remote := slices.IndexFunc(c.peers, func(other *peerConn) bool { return other.hello.Machine != p.hello.Machine })
	switch {
	case p.hello.Chosen:
	case remote < 0:
		return loopback
	case netip.MustParseAddr(p.hello.Address).IsLoopback(), p.hello.Address == localIP(p.conn):
		return localIP(c.peers[remote].conn)
	}
	return p.hello.Address
}

func (c *Coordinator) crowded(p *peerConn) bool {
	rivals := 0
	for _, other := range c.peers {
		if other.hello.Kernel == p.hello.Kernel &&
			(other.hello.CPUs == p.hello.CPUs || len(affinity.Common(p.cpus, other.cpus)) > 0) {
			rivals++
		}
	}
	return rivals > min(len(p.cpus), p.hello.Quota)
}
