package shuffle

import (
	"errors"
	"fmt"
	"time"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/exchange"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/packed"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// A pipeline is one call of Shuffle or Merge. It takes any number of tables through the
// steps that package internal/exchange describes and draws: count, agree, scatter,
// exchange, consume. A merge differs from a shuffle only in its routes, its consumer, and
// the filter that it may have.
type pipeline struct {
	*Shuffler
	options Options
	keys    Keys
	routes  []exchange.Route
	purpose string // what else the ranks must agree on
	// inputRows is this rank's rows of a merge's two tables, of all rounds together.
	inputRows [2]int64
	// consume, if not nil, makes the output of the received tables. partitions has, for
	// each of them, the ranges of rows that make each partition, or nil if it was left in place.
	consume func(tables []*columnar.Table, partitions [][][]packed.RowRange) ([]*columnar.Table, error)

	clock  stopwatch
	result *Result
	rounds *exchange.Spill[*columnar.Table] // nil unless the call spills
	// released is when the latest barrier let the ranks go.
	released time.Time
	// overlapping says that the transport is at work beside the engine.
	overlapping bool
	// unusedRoom has [packed.Strategy.UnusedRoom] for each batch of this round that was joined.
	unusedRoom []int64
}

func (s *Shuffler) newPipeline(keys Keys, o Options) *pipeline {
	p := &pipeline{Shuffler: s, options: o, keys: keys, result: &Result{}}
	if p.clock.lapStart = o.Start; o.Start.IsZero() {
		p.clock.lapStart = time.Now()
	}
	for peer := range group.Rank(s.group.Size()) {
		if peer != s.group.Rank() {
			p.result.Links = append(p.result.Links, Link{Peer: peer})
		}
	}
	return p
}

func (p *pipeline) run(tables []*columnar.Table) (*Result, error) {
	defer p.group.Enter(p.group.Enter(partitionPhase))
	run := p.inMemory
	if p.options.Rounds != 0 {
		run = p.inRounds
	}
	err := run(tables)
	p.calls++
	if err != nil {
		return p.fail(err)
	}
	p.clock.report(p.result)
	return p.result, nil
}

// fail ends the call, on every rank.
func (p *pipeline) fail(err error) (*Result, error) {
	if errors.Is(err, columnar.ErrDamaged) {
		err = exit.Wrap(exit.WrongResult, err)
	}
	p.result.Release()
	p.group.Abort(err)
	return nil, err
}

// enter begins a phase. A failure beside an exchange is named after that, which is what waits for others.
func (p *pipeline) enter(phase string) {
	p.clock.enter(phase)
	if !p.overlapping {
		p.group.Enter(phase)
	}
}

// inTransit is the tables of a call between their scatter and their consumer.
type inTransit struct {
	inputs []*columnar.Table
	moved  []int             // the indexes of the inputs that go through the exchange
	tables []*exchange.Table // one for each of those
	wire   *exchange.Wire
}

// inMemory takes tables that are in the engine's memory through all the steps, and
// leaves the output in the result, with what was received unless that was dropped.
func (p *pipeline) inMemory(tables []*columnar.Table) (err error) {
	in := &inTransit{inputs: tables}
	defer func() { exchange.Release(in.tables...) }()
	if in.moved, err = p.mustMove(tables); err != nil {
		return err
	}
	switch {
	case p.options.BloomFilter:
		in.tables, err = p.partitionFiltered(tables, in.moved)
	case len(in.moved) > 0 || p.consume == nil:
		in.tables, err = p.partition(tables, in.moved)
	}
	if err != nil {
		return err
	}
	in.wire = exchange.NewWire(p.peers(), p.engine.Pool(), p.options.batches(), in.tables)
	defer in.wire.Release()
	if p.compresses() {
		p.enter(compressPhase)
		if err := in.wire.Compress(p.engine.Codec(), uint64(p.calls)); err != nil {
			return err
		}
	}
	p.unusedRoom = nil
	return p.exchangeAndConsume(in)
}

func (p *pipeline) compresses() bool { return p.options.Compress && p.group.Size() > 1 }

// partition counts, agrees and scatters the tables with the given indexes.
func (p *pipeline) partition(tables []*columnar.Table, moving []int) ([]*exchange.Table, error) {
	p.enter(partitionPhase)
	on, o := p.keys.On, exchange.Options{
		Routes: p.routes, Batches: p.options.batches(), Rotation: p.calls,
		Purpose: fmt.Sprint(p.purpose, p.options.Compress),
	}
	if len(moving) < len(tables) { // then it is one of a merge's two
		i := moving[0]
		for _, column := range tables[1-i].Columns {
			o.Purpose += column.Field.Type.Fingerprint()
		}
		tables, on, o.Routes = tables[i:i+1], on[i:i+1], o.Routes[i:i+1]
	}
	input, err := p.engine.Packer(tables, on, p.keys.NullsEqual)
	if err != nil {
		return nil, err
	}
	defer input.Release()
	return exchange.Prepare(p.peers(), input, p.engine.Pool(), o)
}

func (p *pipeline) peers() exchange.Peers {
	return exchange.Peers{Rank: int(p.group.Rank()), Ranks: p.group.Size(), AllGather: p.allGather}
}

// allGather is the group's, with its time counted as waiting.
func (p *pipeline) allGather(mine []byte) ([][]byte, error) {
	defer p.clock.enter(p.clock.phase)
	p.clock.enter(waitPhase)
	return p.group.AllGather(mine)
}
