package shuffle

import (
	"errors"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/exchange"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/packed"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// A pipeline is one call of Shuffle or Merge. It takes any number of tables through the
// steps that package internal/exchange describes and draws: count, agree, scatter,
// exchange, consume. A merge differs from a shuffle only in its routes and its consumer.
type pipeline struct {
	*Shuffler
	options Options
	keys    Keys
	routes  []exchange.Route
	purpose string // what else the ranks must agree on
	// consume, if not nil, makes the output of the received tables. partitions has, for
	// each of them, the ranges of rows that make each partition, or nil if it was left in place.
	consume func(tables []*columnar.Table, partitions [][][]packed.RowRange) ([]*columnar.Table, error)

	clock  stopwatch
	result *Result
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

// inMemory takes tables that are in the engine's memory through all the steps, and
// leaves what was received, and the output, in the result.
func (p *pipeline) inMemory(tables []*columnar.Table) error {
	moving, err := p.mustMove(tables)
	if err != nil {
		return err
	}
	var inTransit []*exchange.Table
	if len(moving) > 0 || p.consume == nil {
		if inTransit, err = p.partition(tables, moving); err != nil {
			return err
		}
	}
	defer exchange.Release(inTransit...)
	if err := p.allToAll(inTransit); err != nil {
		return err
	}
	return p.finish(tables, moving, inTransit)
}

// partition counts, agrees and scatters the tables with the given indexes.
func (p *pipeline) partition(tables []*columnar.Table, moving []int) ([]*exchange.Table, error) {
	p.group.Enter(partitionPhase)
	defer p.clock.lap(partitionPhase)
	on, o := p.keys.On, exchange.Options{Routes: p.routes, Rotation: p.calls, Purpose: p.purpose}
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
	p.clock.lap(partitionPhase)
	defer p.clock.lap(waitPhase)
	return p.group.AllGather(mine)
}

// finish unpacks what arrived of the tables that moved, and hands all to the consumer.
func (p *pipeline) finish(tables []*columnar.Table, moved []int, inTransit []*exchange.Table) (err error) {
	phase := joinPhase
	if p.consume == nil {
		phase = unpackPhase
	}
	p.group.Enter(phase)
	defer p.clock.lap(phase)
	partitions := make([][][]packed.RowRange, len(tables))
	for i, input := range tables {
		table := &columnar.Table{Rows: input.Rows, Columns: slices.Clone(input.Columns)} // which owns no buffer
		if at := slices.Index(moved, i); at >= 0 {
			var rows *packed.Table
			rows, partitions[i] = inTransit[at].Finish()
			if table, err = p.engine.Unpack(rows); err != nil {
				return err
			}
		}
		p.result.Received = append(p.result.Received, table)
	}
	if p.consume == nil {
		return p.engine.Sync()
	}
	p.result.Output, err = p.consume(p.result.Received, partitions)
	return err
}
