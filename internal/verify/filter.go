package verify

import (
	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/datagen"
)

// A filter may drop any rows that have no partner, so which ones the exchange must deliver is known
// only in the iteration. The rows that passed then take the place of that table's input: their sums
// must arrive, each on its rank. The output is still held against the whole input, which is what
// shows that no row with a partner was dropped.

// A passage stands for the rows of one table that passed a filter on one rank.
type passage struct {
	Side   int
	All    sum
	ByRank []sum // without the free rows; nil in a group of one
}

// Passed sums and poisons this rank's rows of one table that passed a filter, in an iteration or
// one round of it. Errors are as for Received.
func (c *Checker) Passed(side datagen.Side, table *columnar.Table) (err error) {
	p := passage{Side: int(side)}
	rows := c.received(p.Side, c.inspect(table, c.layout.inputs[side], "filtered "+c.tableName(p.Side)))
	if c.placesByKey(p.Side) {
		if p.ByRank, err = c.sumByRank(rows, c.layout.keyRules(p.Side)); err != nil {
			return err
		}
	}
	sums, err := c.sumAndFill([]product{rows}, c.poisoner.plan([]*columnar.Table{table}))
	if err != nil {
		return err
	}
	p.All = sums[0].All
	c.seen.Passed = append(c.seen.Passed, p)
	return nil
}

// afterFilter returns what an iteration must leave, given what its filter let pass.
func (c *Checker) afterFilter(ranks []tally) expectation {
	e := c.expected
	for side := range c.layout.inputs {
		all, byRank, filtered := sum{}, make([]sum, len(e.ByRank[side])), false
		for _, rank := range ranks {
			for _, p := range rank.Passed {
				if p.Side == side {
					filtered = true
					all.add(p.All)
					for to, part := range p.ByRank {
						byRank[to].add(part)
					}
				}
			}
		}
		if filtered {
			e.Input[side], e.ByRank[side] = all, byRank
		}
	}
	return e
}
