package verify

import (
	"cmp"

	"github.com/shufflebench/shufflebench/internal/datagen"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

// applyRule finds the matches of this rank's right rows from the generator's
// rule alone. The work is proportional to the output, and takes no memory.
// Null keys that match each other are returned apart, since they are one group
// over all ranks.
func (c *Checker) applyRule() (found matches, nulls keyGroup, err error) {
	spec := c.job.Generated
	rows := [2]int64{spec.Rows, *cmp.Or(spec.RightRows, &spec.Rows)}
	r, err := datagen.New(datagen.Params{
		Rows: rows, Workers: spec.Workers, Match: spec.Match, Seed: spec.Seed,
		Keys: string(spec.Keys), PayloadColumns: spec.PayloadColumns, NullFraction: spec.NullFraction,
	})
	if err != nil {
		return found, nulls, err
	}
	tables := newGenerated(r, spec.PayloadColumns, len(c.layout.rightOutputs))
	rank := uint64(c.group.Rank())
	threads := max(c.job.Threads, 1)

	size := max(threadRows/r.Shape.Copies, 1)
	parts := make([]matches, threads)
	parallel.Blocks(threads, int64(r.Matches(rank)), size, func(thread int, from, to int64) {
		parts[thread].add(tables.matches(rank, uint64(from), uint64(to)))
		c.group.Progress()
	})
	nullParts := make([]keyGroup, threads)
	if c.job.Join.NullsEqual && spec.NullFraction > 0 {
		parallel.Blocks(threads, max(rows[leftSide], rows[rightSide]), threadRows, func(thread int, from, to int64) {
			nullParts[thread].merge(tables.nulls(rank, uint64(from), uint64(to)))
			c.group.Progress()
		})
	}
	for thread := range threads {
		found.add(parts[thread])
		nulls.merge(nullParts[thread])
	}
	return found, nulls, nil
}

// generated hashes rows of the generated tables without making the tables.
type generated struct {
	rule *datagen.Rule
	// payloads counts each side's payload columns in the output.
	payloads [2]int
	// noRight is the factor of a missing right row.
	noRight uint64
}

func newGenerated(r *datagen.Rule, leftPayloads, rightPayloads int) *generated {
	return &generated{
		rule:     r,
		payloads: [2]int{leftPayloads, rightPayloads},
		noRight:  nullFactor(seeds[rightSide], rightPayloads),
	}
}

// matches covers the rank's matching slots in [from, to).
func (g *generated) matches(rank, from, to uint64) (found matches) {
	rows := g.rule.Rows
	for slot := from; slot < to; slot++ {
		if g.rule.Null(rightSide, rank*rows[rightSide]+slot) {
			continue
		}
		key := g.rule.RightKey(rank, slot)
		state := g.afterKey(key)
		var partners sum
		for global, end := g.rule.LeftRows(key); global < end; global++ {
			if !g.rule.Null(leftSide, global) {
				partners.Rows++
				partners.Hash += g.factor(leftSide, state, global/rows[leftSide], global%rows[leftSide])
			}
		}
		if partners.Rows == 0 {
			continue
		}
		factor := g.factor(rightSide, seeds[rightSide], rank, g.rule.Row(rank, slot))
		found.Pairs.add(sum{partners.Rows, partners.Hash * factor})
		found.Matched[rightSide].add(sum{1, nullFactor(state, g.payloads[leftSide]) * factor})
		if g.rule.FirstOfKey(rank, slot, key) {
			found.Matched[leftSide].add(sum{partners.Rows, partners.Hash * g.noRight})
		}
	}
	return found
}

// nulls covers the rank's left rows and right slots in [from, to).
func (g *generated) nulls(rank, from, to uint64) (found keyGroup) {
	state := mix(seeds[leftSide], nullWord)
	noLeft := nullFactor(state, g.payloads[leftSide])
	isNull := func(side datagen.Side, i uint64) bool {
		return i < g.rule.Rows[side] && g.rule.Null(side, rank*g.rule.Rows[side]+i)
	}
	for i := from; i < to; i++ {
		if isNull(leftSide, i) {
			factor := g.factor(leftSide, state, rank, i)
			found.add(leftSide, factor, factor*g.noRight)
		}
		if isNull(rightSide, i) {
			factor := g.factor(rightSide, seeds[rightSide], rank, g.rule.Row(rank, i))
			found.add(rightSide, factor, noLeft*factor)
		}
	}
	return found
}

// afterKey returns the state of a left row's hash after its key column.
func (g *generated) afterKey(key uint64) uint64 {
	switch g.rule.Shape.Kind {
	case datagen.String:
		first, second := datagen.Spell(key)
		return mix(mix(mix(seeds[leftSide], datagen.StringBytes), first), second)
	case datagen.Sparse:
		key = datagen.Scatter(key)
	}
	return mix(seeds[leftSide], key)
}

// factor finishes a row's hash with its payloads.
func (g *generated) factor(side datagen.Side, state, rank, row uint64) uint64 {
	for column := range g.payloads[side] {
		state = mix(state, g.rule.Payload(side, column, rank, row))
	}
	return state | 1
}

// nullFactor finishes a hash with columns that are null.
func nullFactor(state uint64, columns int) uint64 {
	for range columns {
		state = mix(state, nullWord)
	}
	return state | 1
}
