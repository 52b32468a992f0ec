package shuffle

import (
	"time"

	"github.com/shufflebench/shufflebench/internal/exchange"
)

// untimed runs work with the clock stopped. Nothing may get on meanwhile, or its time
// would vanish too: so the copies end first, and all ranks stop and start together.
func (p *pipeline) untimed(work func() error) (err error) {
	if p.rounds != nil {
		p.enter(spillPhase)
		if err := p.rounds.Drain(); err != nil {
			return err
		}
	}
	if err := p.stopTogether(); err != nil {
		return err
	}
	p.group.Enter("check")
	if err := work(); err != nil {
		return err
	}
	p.released, err = p.group.Barrier()
	p.clock.lapStart = p.released
	return err
}

// stopTogether waits for the other ranks, and counts as waiting the time by which the slowest took longer
// since the last barrier. The messages that say so are left out. Between hosts they cost a round trip
// to the coordinator, in every batch, and a merge that nobody checks would not send them.
func (p *pipeline) stopTogether() error {
	p.enter(waitPhase)
	arrived := time.Now()
	took := arrived.Sub(p.released)
	peers := p.peers()
	peers.AllGather = p.group.AllGather // with no span of its own
	all, err := exchange.AllGather(peers, []int64{int64(took)})
	slowest := took
	for _, theirs := range all {
		slowest = max(slowest, time.Duration(theirs[0]))
	}
	p.clock.enterAt(nextPhase, arrived.Add(min(slowest-took, time.Since(arrived))))
	return err
}
