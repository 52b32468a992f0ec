package shuffle

import (
	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/exchange"
)

// inRounds is inMemory for tables in host memory, a share of the keys at a time.
func (p *pipeline) inRounds(tables []*columnar.Table) error {
	p.enter(spillPhase)
	input, err := p.engine.Stager(tables, p.keys.On, p.keys.NullsEqual)
	if err != nil {
		return err
	}
	p.rounds, err = exchange.NewSpill(input, exchange.SpillOptions{
		Rounds: p.options.Rounds, Pool: p.engine.Pool(), Host: p.options.Spill,
	})
	if err != nil {
		return err
	}
	defer p.rounds.Release()
	for round := range p.options.Rounds {
		p.clock.part.round = round + 1
		if err := p.round(); err != nil {
			return err
		}
	}
	p.result.Output, err = p.rounds.Output()
	p.result.LoadedBytes, p.result.SpilledBytes = p.rounds.Moved()
	p.clock.enter(nextPhase)
	return err
}

func (p *pipeline) round() error {
	tables, err := p.rounds.Next()
	if err != nil {
		return err
	}
	err = p.inMemory(tables)
	release(tables...)
	if err != nil {
		return err
	}
	p.enter(spillPhase)
	output := p.result.Output
	p.result.Output = nil
	return p.rounds.Store(output)
}
