package shuffle

import (
	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/exchange"
)

type spill = exchange.Spill[*columnar.Table]

// inRounds is inMemory for tables in host memory, a share of the keys at a time.
func (p *pipeline) inRounds(tables []*columnar.Table) error {
	p.group.Enter(spillPhase)
	input, err := p.engine.Stager(tables, p.keys.On, p.keys.NullsEqual)
	if err != nil {
		return err
	}
	rounds, err := exchange.NewSpill(input, exchange.SpillOptions{
		Rounds: p.options.Rounds, Pool: p.engine.Pool(), Host: p.options.Spill,
	})
	if err != nil {
		return err
	}
	defer rounds.Release()
	for range p.options.Rounds {
		if err := p.round(rounds); err != nil {
			return err
		}
	}
	p.result.Output, err = rounds.Output()
	p.result.LoadedBytes, p.result.SpilledBytes = rounds.Moved()
	p.clock.lap(spillPhase)
	return err
}

func (p *pipeline) round(rounds *spill) error {
	tables, err := rounds.Next()
	if err != nil {
		return err
	}
	p.clock.lap(spillPhase)
	err = p.inMemory(tables)
	release(tables...)
	if err != nil {
		return err
	}
	received := p.result.Received
	if inspect := p.options.Inspect; inspect != nil {
		if err := inspect(received[0], received[1]); err != nil {
			return err
		}
		p.clock.lap(joinPhase)
	}
	if p.options.AfterRound != nil {
		if err := p.untimed(rounds, func() error { return p.options.AfterRound(received) }); err != nil {
			return err
		}
	}

	p.group.Enter(spillPhase)
	output := p.result.Output
	p.result.Output = nil
	p.result.Release()
	return rounds.Store(output)
}

// untimed runs work with the clock stopped. Nothing may get on meanwhile, or its time
// would vanish too: so the copies end first, and all ranks stop and start together.
func (p *pipeline) untimed(rounds *spill, work func() error) error {
	p.group.Enter(spillPhase)
	if err := rounds.Drain(); err != nil {
		return err
	}
	p.clock.lap(spillPhase)
	if err := p.awaitAll(); err != nil {
		return err
	}
	p.group.Enter("after a round")
	if err := work(); err != nil {
		return err
	}
	release, err := p.group.Barrier()
	p.clock.lapStart = release
	return err
}
