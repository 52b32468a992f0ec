package verify

import (
	"fmt"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/datagen"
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
	Keys    int64  // distinct keys; only the aggregate counts them
	// The length of the strings in the pairs, and in the rows that have a partner.
	PairText    float64
	MatchedText [2]float64
}

func (m *matches) add(other matches) {
	m.Pairs.add(other.Pairs)
	m.Matched[leftSide].add(other.Matched[leftSide])
	m.Matched[rightSide].add(other.Matched[rightSide])
	m.Keys += other.Keys
	m.PairText += other.PairText
	m.MatchedText[leftSide] += other.MatchedText[leftSide]
	m.MatchedText[rightSide] += other.MatchedText[rightSide]
}

func (m *matches) addGroup(k *keyGroup) {
	m.Keys++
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

// expect sets c.expected. It is collective.
func (c *Checker) expect(t transport.Transport, input [2]*columnar.Table) error {
	mine, err := c.share(t, input)
	if err != nil {
		return err
	}
	shares, err := collective.AllGather(c.group, mine)
	if err != nil {
		return err
	}
	var all share
	for _, theirs := range shares {
		for side := range input {
			all.Input[side].add(theirs.Input[side])
			all.Lone[side].add(theirs.Lone[side])
			all.Text[side] += theirs.Text[side]
		}
		all.Matches.add(theirs.Matches)
		all.Nulls.merge(theirs.Nulls)
	}
	c.expected = tally{Received: all.Input, Keys: all.Matches.Keys}
	if !c.job.ShuffleOnly {
		all.Matches.addGroup(&all.Nulls)
		c.expected.Output = outputOf(c.job.Join.Kind, all.Lone, all.Matches)
		c.outputText = c.layout.textOf(all.Text, all.Matches)
	}
	return nil
}

func outputOf(kind columnar.Kind, lone [2]sum, m matches) sum {
	leftAlone := lone[leftSide].minus(m.Matched[leftSide])
	switch kind {
	case columnar.Semi:
		return m.Matched[leftSide]
	case columnar.Anti:
		return leftAlone
	}
	output := m.Pairs
	if kind == columnar.Left || kind == columnar.Outer {
		output.add(leftAlone)
	}
	if kind == columnar.Right || kind == columnar.Outer {
		output.add(lone[rightSide].minus(m.Matched[rightSide]))
	}
	return output
}

// textOf is outputOf for the length of strings. It counts a key of one name on both
// sides twice, and so is a bound from above.
func (l *layout) textOf(all [2]float64, m matches) float64 {
	var text float64
	switch l.kind {
	case columnar.Semi:
		return m.MatchedText[leftSide]
	case columnar.Anti:
	default:
		text = m.PairText
	}
	for side := range all {
		if l.keepsLone(datagen.Side(side)) {
			text += all[side] - m.MatchedText[side]
		}
	}
	return text
}

func (c *Checker) share(t transport.Transport, input [2]*columnar.Table) (mine share, err error) {
	var tables [2]rows
	for side, table := range input {
		if tables[side], err = rowsOf(table, c.layout.inputs[side]); err != nil {
			return mine, fmt.Errorf("the %s table %w", sideNames[side], err)
		}
		if mine.Input[side], err = c.summer.sum(tables[side].whole()); err != nil {
			return mine, err
		}
		for _, column := range table.Columns {
			if column.Offsets.Len() > 0 {
				mine.Text[side] += float64(column.Values.Len())
			}
		}
	}
	if c.job.ShuffleOnly {
		if c.keysMustMeet() {
			mine.Matches, err = c.groupKeys(tables, t)
		}
		return mine, err
	}

	var lone [2]product
	for side := range tables {
		if !c.followsRule() {
			if tables[side].columns, err = onHost(tables[side].columns...); err != nil {
				return mine, err
			}
		}
		if lone[side], err = c.layout.alone(datagen.Side(side), tables[side], c.job.Threads); err != nil {
			return mine, err
		}
		if mine.Lone[side], err = c.summer.sum(lone[side]); err != nil {
			return mine, err
		}
	}
	if c.followsRule() {
		mine.Matches, mine.Nulls, err = c.applyRule()
	} else {
		mine.Matches, err = c.aggregate(tables, lone, t)
	}
	return mine, err
}
