package verify

import (
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/datagen"
	"github.com/shufflebench/shufflebench/internal/parallel"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// Every input row has two hashes. Its factor, h or g, is what it brings to a
// pair. Its lone hash is that of the output row that it makes with no partner.

// A keyGroup is the rows of one key.
type keyGroup struct {
	Factors [2]sum
	Lone    [2]uint64
	Text    [2]float64 // the length of their strings; only the aggregate counts it
}

func (k *keyGroup) add(side datagen.Side, factor, lone uint64) {
	k.Factors[side].Rows++
	k.Factors[side].Hash += factor
	k.Lone[side] += lone
}

func (k *keyGroup) merge(other keyGroup) {
	for side := range k.Factors {
		k.Factors[side].add(other.Factors[side])
		k.Lone[side] += other.Lone[side]
	}
}

// matches describes which rows of the input meet.
type matches struct {
	Pairs   sum
	Matched [2]sum // the lone hashes of the rows that have a partner
	// The length of the strings in the pairs, and in the rows that have a partner.
	PairText    float64
	MatchedText [2]float64
}

func (m *matches) add(other matches) {
	m.Pairs.add(other.Pairs)
	m.Matched[leftSide].add(other.Matched[leftSide])
	m.Matched[rightSide].add(other.Matched[rightSide])
	m.PairText += other.PairText
	m.MatchedText[leftSide] += other.MatchedText[leftSide]
	m.MatchedText[rightSide] += other.MatchedText[rightSide]
}

func (m *matches) addGroup(k *keyGroup) {
	if k.Factors[leftSide].Rows == 0 || k.Factors[rightSide].Rows == 0 {
		return
	}
	m.Pairs.add(k.Factors[leftSide].times(k.Factors[rightSide]))
	for side := range m.Matched {
		m.Matched[side].add(sum{k.Factors[side].Rows, k.Lone[side]})
		m.MatchedText[side] += k.Text[side]
		m.PairText += k.Text[side] * float64(k.Factors[1-side].Rows)
	}
}

// A share is one rank's part of the expected values.
type share struct {
	Input   [2]sum     // as the exchange must deliver it
	Lone    [2]sum     // the lone hashes of all rows
	Text    [2]float64 // the length of all rows' strings
	Matches matches
	Nulls   keyGroup // generated rows with a null key, if those match
}

// An expectation is what every iteration must leave.
type expectation struct {
	Input [2]sum // of all ranks
	// ByRank holds the rows that each rank must have after the exchange, without
	// the free ones. It is nil for a table of which each must have the whole Input.
	ByRank [2][]sum
	Output sum // of all ranks
}

// expect sets c.expected. It is collective.
func (c *Checker) expect(t transport.Transport, inputs []*columnar.Table) (err error) {
	var (
		mine   share
		tables [2]rows
	)
	for side, table := range inputs {
		if tables[side], err = rowsOf(table, c.layout.inputs[side]); err != nil {
			return fmt.Errorf("the %s %w", c.tableName(side), err)
		}
		total, err := c.summer.sum(tables[side].whole())
		if err != nil {
			return err
		}
		mine.Input[side] = total.All
		if c.placesByKey(side) {
			if c.expected.ByRank[side], err = c.destinations(side, tables[side]); err != nil {
				return err
			}
		}
	}
	if !c.job.ShuffleOnly {
		if err := c.findMatches(&mine, tables, t); err != nil {
			return err
		}
	}
	shares, err := collective.AllGather(c.group, mine)
	if err != nil {
		return err
	}
	var all share
	for _, theirs := range shares {
		for side := range inputs {
			all.Input[side].add(theirs.Input[side])
			all.Lone[side].add(theirs.Lone[side])
			all.Text[side] += theirs.Text[side]
			if c.job.route(side) == stays {
				c.expected.ByRank[side] = append(c.expected.ByRank[side], theirs.Input[side])
			}
		}
		all.Matches.add(theirs.Matches)
		all.Nulls.merge(theirs.Nulls)
	}
	all.Matches.addGroup(&all.Nulls)
	c.expected.Input = all.Input
	c.expected.Output, c.outputText = all.output(c.layout.keeps)
	return nil
}

// output returns the rows that a join keeps of the shares of all ranks, and the
// length of their strings. That counts a key of one name on both sides twice,
// and so is a bound from above.
func (s *share) output(k keeps) (rows sum, text float64) {
	m := &s.Matches
	if k.pairs {
		rows, text = m.Pairs, m.PairText
	}
	for side := range s.Lone {
		if k.matched[side] {
			rows.add(m.Matched[side])
			text += m.MatchedText[side]
		}
		if k.lone[side] {
			rows.add(s.Lone[side].minus(m.Matched[side]))
			text += s.Text[side] - m.MatchedText[side]
		}
	}
	return rows, text
}

// findMatches fills in the part of a share that only a join needs. It is collective.
func (c *Checker) findMatches(mine *share, tables [2]rows, t transport.Transport) (err error) {
	var lone [2]product
	var hashes parallel.Memory
	defer func() { err = errors.Join(err, hashes.Free()) }()
	for side := range tables {
		for _, column := range tables[side].columns {
			if column.width == columnar.Variable {
				mine.Text[side] += float64(column.values.Len())
			}
		}
		if !c.followsRule() {
			if tables[side].columns, err = onHost(tables[side].columns...); err != nil {
				return err
			}
		}
		if lone[side], err = c.layout.alone(datagen.Side(side), tables[side], c.job.Threads); err != nil {
			return err
		}
		if !c.followsRule() { // each round of the aggregate asks for the rows' factors again
			factor := &lone[side].factors[side]
			*factor = storeHashes(*factor, lone[side].rows, seeds[side], c.job.Threads, &hashes)
		}
		total, err := c.summer.sum(lone[side])
		if err != nil {
			return err
		}
		mine.Lone[side] = total.All
	}
	if c.followsRule() {
		mine.Matches, mine.Nulls, err = c.applyRule()
	} else {
		mine.Matches, err = c.aggregate(tables, lone, t)
	}
	return err
}
