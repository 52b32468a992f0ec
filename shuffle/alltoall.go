package shuffle

import (
	"time"

	"github.com/shufflebench/shufflebench/internal/exchange"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// allToAll moves the scattered rows. It starts from a barrier, so that a late rank is
// not counted as transfer.
func (p *pipeline) allToAll(tables []*exchange.Table) error {
	links := p.result.Links
	if len(links) == 0 {
		return nil
	}
	var sends, receives []transport.Message
	var linkOf []*Link // by receive
	for i := range links {
		// Each rank starts with the next, so that not all turn to the same one.
		link := &links[(int(p.group.Rank())+i)%len(links)]
		for _, table := range tables {
			for _, buffer := range table.Outgoing(int(link.Peer)) {
				sends = append(sends, transport.Message{Peer: link.Peer, Buffer: buffer})
				link.Sent += buffer.Len()
			}
			for _, buffer := range table.Incoming(int(link.Peer)) {
				receives = append(receives, transport.Message{Peer: link.Peer, Buffer: buffer})
				linkOf = append(linkOf, link)
				link.Received += buffer.Len()
			}
		}
	}
	p.clock.lap(partitionPhase)
	if err := p.awaitAll(); err != nil {
		return err
	}

	p.group.Enter(exchangePhase)
	start := p.clock.lapStart
	if err := p.transport.Exchange(sends, receives); err != nil {
		return err
	}
	p.clock.lap(exchangePhase)
	var longest time.Duration // of one link's receives, which are consecutive
	for i, receive := range receives {
		if !receive.Done.IsZero() {
			longest = max(longest, receive.Done.Sub(start)-receive.Paused)
		}
		if i+1 == len(receives) || linkOf[i+1] != linkOf[i] {
			linkOf[i].Elapsed += longest
			longest = 0
		}
	}
	return nil
}

// awaitAll is a barrier, whose time up to the release counts as waiting.
func (p *pipeline) awaitAll() error {
	p.group.Enter(waitPhase)
	release, err := p.group.Barrier()
	p.clock.lapUntil(waitPhase, release)
	return err
}
