package shuffle

import (
	"cmp"
	"time"

	"github.com/shufflebench/shufflebench/internal/exchange"
)

func (o *Options) batches() int { return cmp.Or(o.Batches, 1) }

// exchangeAndConsume takes the batches through the last two steps. While one is consumed, the next travels:
//
//	transport  | 0 |  1  |  2  |  3  |
//	engine         |  0  |  1  |  2  |  3  |
//
// Neither runs ahead of the other. Two windows allow no more, and between two such
// steps the rank is at rest, so that the clock can stop for AfterRound.
func (p *pipeline) exchangeAndConsume(in *inTransit) error {
	if p.options.batches() > 1 {
		p.clock.part.batch = 1
	}
	post, err := in.wire.Post(0)
	if err == nil {
		err = p.allToAll(post)
	}
	for batch, last := 0, p.options.batches()-1; batch <= last && err == nil; batch++ {
		consume := func() error { return p.consumeBatch(in, batch) }
		if batch == last {
			err = consume()
		} else if post, err = in.wire.Post(batch + 1); err == nil {
			err = p.overlap(post, consume)
		}
		if err == nil && p.options.dropsReceived() {
			err = p.dropReceived()
		}
		p.clock.part.batch++
	}
	p.clock.part.batch = 0
	return err
}

// overlap carries out the next batch's post while work runs. The transport stays on the caller's goroutine,
// where a user's own may need to be, and work gets another, with the engine and the clock.
func (p *pipeline) overlap(post exchange.Post, work func() error) error {
	if p.group.Size() == 1 {
		return work()
	}
	p.group.Enter(exchangePhase)
	start, done := p.clock.lapStart, make(chan error, 1)
	p.overlapping = true
	go func() { done <- work() }()
	err := p.send(p.address(post), start)
	end := time.Now()
	err = cmp.Or(<-done, err)
	p.overlapping = false
	next := part{round: p.clock.part.round, batch: p.clock.part.batch + 1}
	p.clock.beside(next.span(exchangePhase, start, end))
	return err
}
