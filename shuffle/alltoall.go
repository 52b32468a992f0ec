package shuffle

import (
	"time"

	"github.com/shufflebench/shufflebench/internal/exchange"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// allToAll carries out a post, and nothing else meanwhile. It starts from a barrier, so that a late
// rank is not counted as transfer.
func (p *pipeline) allToAll(post exchange.Post) (err error) {
	if len(p.result.Links) == 0 {
		return nil
	}
	messages := p.address(post)
	p.enter(waitPhase)
	if p.released, err = p.group.Barrier(); err != nil {
		return err
	}
	p.clock.enterAt(exchangePhase, p.released)
	defer p.clock.enter(nextPhase)
	p.group.Enter(exchangePhase)
	return p.send(messages, p.clock.lapStart)
}

// messages is a post as a transport takes it.
type messages struct {
	sends, receives []transport.Message
	linkOf          []*Link // by receive
}

// address makes the messages of a post, and counts their bytes.
func (p *pipeline) address(post exchange.Post) (m messages) {
	links := p.result.Links
	for i := range links {
		// Each rank starts with the next, so that not all turn to the same one.
		link := &links[(int(p.group.Rank())+i)%len(links)]
		for _, buffer := range post.Outgoing[link.Peer] {
			m.sends = append(m.sends, transport.Message{Peer: link.Peer, Buffer: buffer})
			link.Sent += buffer.Len()
		}
		for _, buffer := range post.Incoming[link.Peer] {
			m.receives = append(m.receives, transport.Message{Peer: link.Peer, Buffer: buffer})
			m.linkOf = append(m.linkOf, link)
			link.Received += buffer.Len()
		}
	}
	p.result.SavedBytes += post.Saved
	return m
}

// send exchanges messages, and times each link from start.
func (p *pipeline) send(m messages, start time.Time) error {
	if err := p.transport.Exchange(m.sends, m.receives); err != nil {
		return err
	}
	var t Transfer // of one link's receives, which are consecutive
	for i, receive := range m.receives {
		t.Bytes += receive.Buffer.Len()
		if !receive.Done.IsZero() {
			t.Elapsed = max(t.Elapsed, receive.Done.Sub(start)-receive.Paused)
			if receive.Done.After(t.End) {
				t.End = receive.Done
			}
		}
		if i+1 < len(m.receives) && m.linkOf[i+1] == m.linkOf[i] {
			continue
		}
		m.linkOf[i].Elapsed += t.Elapsed
		if p.options.OnTransfer != nil {
			t.Peer, t.Start = receive.Peer, start
			p.options.OnTransfer(t)
		}
		t = Transfer{}
	}
	return nil
}
