package verify

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

// A route is where the exchange must take a table's rows.
type route uint8

const (
	byKey     route = iota // each to the rank of its key
	stays                  // nowhere, since the other table is broadcast
	broadcast              // all to every rank
)

func (j *Job) route(side int) route {
	switch copied := [2]bool{j.BroadcastLeft, j.BroadcastRight}; {
	case copied[side]:
		return broadcast
	case copied[1-side]:
		return stays
	}
	return byKey
}

// placesByKey reports whether a table's keys have ranks to choose from.
func (c *Checker) placesByKey(side int) bool { return c.job.route(side) == byKey && c.group.Size() > 1 }

// received returns a table's rows as the exchange's check sums them. A row whose
// key matches nothing may be on any rank, and so is also summed apart.
func (c *Checker) received(side int, table rows) product {
	table.columns = slices.Clone(table.columns)
	if c.placesByKey(side) && !c.job.Join.NullsEqual {
		for _, pair := range c.layout.keys {
			key := &table.columns[pair[side]]
			key.nullIsFree = key.width == allNull || key.validity.Len() > 0
		}
	}
	return table.whole()
}

// destinations returns, by rank, the sum of the rows of all ranks' input that
// belong there, without the free ones. It is collective.
//
// This is all the work that checking placement takes. An iteration sums each
// rank's rows in any case, and only has to compare the sum with its own.
func (c *Checker) destinations(side int, input rows) ([]sum, error) {
	mine, err := c.sumByRank(c.received(side, input), c.layout.keyRules(side))
	if err != nil {
		return nil, err
	}
	// The gather grows with the square of the ranks. For 2,048 it is 64 MiB as
	// binary, and would be more than twice that as JSON.
	message, err := binary.Append(nil, binary.LittleEndian, mine)
	if err != nil {
		return nil, err
	}
	messages, err := c.group.AllGather(message)
	if err != nil {
		return nil, err
	}
	all := make([]sum, len(mine))
	for rank, theirs := range messages {
		if len(theirs) != len(message) {
			return nil, fmt.Errorf("rank %d is not in step with the others", rank)
		}
		for i := range all {
			rows, hash := binary.LittleEndian.Uint64(theirs[16*i:]), binary.LittleEndian.Uint64(theirs[16*i+8:])
			all[i].add(sum{Rows: int64(rows), Hash: hash})
		}
	}
	return all, nil
}

// sumByRank sums whole rows by the rank of their keys, and leaves out the free ones.
func (c *Checker) sumByRank(p product, rules []keyRule) ([]sum, error) {
	ranks, columns := c.group.Size(), p.factors[leftSide]
	key := &columns[rules[0].column]
	kernelKnowsKey := len(rules) == 1 && (rules[0].isPlain(key) || key.width == columnar.Variable)
	if device := deviceOf(columns); device != nil && kernelKnowsKey && ranks <= kernelRanks {
		return c.summer.gpu.sumByRank(device, p, rules[0].column, ranks)
	}
	columns, err := onHost(columns...)
	if err != nil {
		return nil, err
	}
	freeing := freeingKeys(columns)
	parts := make([][]sum, max(c.job.Threads, 1))
	parallel.Blocks(len(parts), p.rows, threadRows, func(thread int, from, to int64) {
		if parts[thread] == nil {
			const apart = 8 // unused sums, which keep two threads' out of one cache line
			parts[thread] = make([]sum, ranks, ranks+apart)
		}
		part := parts[thread]
		var hashes, words [blockRows]uint64
		for ; from < to; from += blockRows {
			n := min(blockRows, to-from)
			hashRows(hashes[:n], seeds[leftSide], columns, from)
			keyWords(words[:n], rules, columns, from)
			for i, word := range words[:n] {
				if len(freeing) == 0 || !hasNull(freeing, from+int64(i)) {
					total := &part[rankOf(word, ranks)]
					total.Rows++
					total.Hash += (hashes[i] | 1) * noFactor
				}
			}
		}
		c.group.Progress()
	})
	all := make([]sum, ranks)
	for _, part := range parts {
		for rank := range part {
			all[rank].add(part[rank])
		}
	}
	return all, nil
}

// freeingKeys returns the columns in which a null lets a row be on any rank.
func freeingKeys(columns []column) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !c.nullIsFree })
}
