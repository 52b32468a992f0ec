package shuffle

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/exchange"
	"github.com/shufflebench/shufflebench/internal/joinkind"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// checkFilter says why a merge can have no Bloom filter.
func (o *Options) checkFilter() error {
	switch keeps := joinkind.Of(o.Join.Kind); {
	case !o.BloomFilter:
		return nil
	case o.ShuffleOnly || o.Broadcast != None:
		return errors.New("a Bloom filter is for a join that shuffles both tables: " +
			"drop it, or ShuffleOnly and Broadcast")
	case !keeps.MayFilter(joinkind.Left) && !keeps.MayFilter(joinkind.Right):
		return fmt.Errorf("an %s join outputs the rows that match nothing, so a Bloom filter may drop none: "+
			"leave the filter out", o.Join.Kind)
	}
	return nil
}

// partitionFiltered is [pipeline.partition] for a merge's two tables, of which one is filtered first.
func (p *pipeline) partitionFiltered(tables []*columnar.Table, moving []int) ([]*exchange.Table, error) {
	passed, side, err := p.filter(tables)
	if err != nil {
		return nil, err
	}
	defer passed.Release()
	tables = slices.Clone(tables)
	tables[side] = passed
	scattered, err := p.partition(tables, moving)
	if err == nil && p.options.AfterFilter != nil {
		err = p.untimed(func() error { return p.options.AfterFilter(Left+Side(side), passed) })
	}
	return scattered, err
}

// filter chooses one of a merge's tables, and returns a copy of its rows that may match, for the
// caller to release.
func (p *pipeline) filter(tables []*columnar.Table) (passed *columnar.Table, side int, err error) {
	p.enter(filterPhase)
	pair, join, pool := [2]*columnar.Table(tables), p.options.Join, p.engine.Pool()
	if err := p.engine.Accept(pair); err != nil {
		return nil, 0, err
	}
	total, err := p.sumSizes(pair)
	if err != nil {
		return nil, 0, err
	}
	side = joinkind.Of(join.Kind).Filtered(total.inputRows) // the same in every round

	size, hashes := exchange.SizeFilter(total.rows[1-side], total.bytes[side], p.group.Size())
	filter := packed.Bloom{Hashes: hashes, Rotation: p.calls}
	if filter.Bits, err = pool.Allocate(size); err != nil {
		return nil, 0, err
	}
	defer pool.Release(filter.Bits)
	if err := p.engine.FillFilter(filter, pair, join, 1-side); err != nil {
		return nil, 0, err
	}
	sentBefore := p.result.sent()
	err = exchange.ShareFilter(p.peers(), p.engine, filter.Bits, func(post exchange.Post) error {
		defer p.enter(filterPhase)
		return p.allToAll(post)
	})
	if err != nil {
		return nil, 0, err
	}
	if passed, err = p.engine.Passing(filter, pair, join, side); err != nil {
		return nil, 0, err
	}
	p.result.FilterBytes += p.result.sent() - sentBefore
	p.result.FilteredRows += pair[side].Rows - passed.Rows
	if err := p.engine.Sync(); err != nil { // so that the copy is not billed to the next phase
		passed.Release()
		return nil, 0, err
	}
	return passed, side, nil
}

// tableSizes are those of a merge's two tables, by side, over all ranks.
type tableSizes struct {
	inputRows   [2]int64 // of all rounds together
	rows, bytes [2]int64 // of this round
}

// sumSizes is collective.
func (p *pipeline) sumSizes(pair [2]*columnar.Table) (total tableSizes, err error) {
	var mine []int64
	for side, table := range pair {
		mine = append(mine, p.inputRows[side], table.Rows, table.Bytes())
	}
	all, err := exchange.AllGather(p.peers(), mine)
	for _, theirs := range all {
		for side := range pair {
			total.inputRows[side] += theirs[0]
			total.rows[side] += theirs[1]
			total.bytes[side] += theirs[2]
			theirs = theirs[3:]
		}
	}
	return total, err
}
