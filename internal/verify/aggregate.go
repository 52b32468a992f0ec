package verify

import (
	"math"
	"slices"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/parallel"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// A fingerprint stands for a key. With 64 bits, two of a billion keys would
// collide in one run in 40.
type fingerprint [2]uint64

var fingerprintSeeds = fingerprint{0xa4093822299f31d0, 0x082efa98ec4e6c89}

// A record stands for some rows of one side that have the same key.
type record struct {
	key          fingerprint
	factor, lone uint64 // sums of the rows' hashes
	text         int64  // the length of their strings
	rows, side   uint32
}

// The aggregate takes the keys in up to maxRounds rounds of about roundRows
// rows a rank. A round holds two copies of its records, so eight rounds need
// about 13 bytes for each input row, beside the 8 of its stored hash.
const (
	roundRows = 1 << 19
	maxRounds = 8
)

// recentKeys is how many keys a thread remembers the latest record of. All rows of a key
// fall in one round and on one rank, so a frequent key's must share their records.
const recentKeys = 1 << 12

// An aggregation groups rows by key. The first word of a
// fingerprint picks the round and the rank, and the second the bucket.
type aggregation struct {
	group      *group.Group
	transport  transport.Transport // nil in a group of one
	threads    int
	nullsEqual bool
	keys       [2][]column
	lone       [2]product
	strings    [2][][]int64 // the offsets of each side's string columns

	// Buffers that the rounds share.
	memory   parallel.Memory
	unsorted []record   // first those that this rank makes, and then those that it receives
	made     [][]record // by thread; each starts as a part of unsorted
	sorted   []record
	groupers []grouper // by thread
}

// aggregate returns the matches of the keys that fall to this rank. lone holds
// the same rows as tables, in host memory. It is collective.
func (c *Checker) aggregate(tables [2]rows, lone [2]product, t transport.Transport) (found matches, err error) {
	a := aggregation{group: c.group, threads: max(c.job.Threads, 1), nullsEqual: c.job.Join.NullsEqual, lone: lone}
	a.made, a.groupers = make([][]record, a.threads), make([]grouper, a.threads)
	for side, table := range tables {
		for _, c := range table.columns {
			if c.width == columnar.Variable {
				a.strings[side] = append(a.strings[side], memory.View[int64](c.offsets))
			}
		}
	}
	a.keys = c.layout.keyColumns(tables, a.threads)
	counts := []int64{tables[leftSide].count + tables[rightSide].count}
	if c.group.Size() > 1 {
		a.transport = t
		if counts, err = collective.AllGather(c.group, counts[0]); err != nil {
			return found, err
		}
	}
	rounds := 1
	for rounds < maxRounds && int64(rounds)*roundRows < slices.Max(counts) {
		rounds *= 2
	}
	a.unsorted = a.resize(nil, int(tables[leftSide].count+tables[rightSide].count)/rounds+a.threads*blockRows)
	for round := range rounds {
		a.makeRecords(uint64(round), uint64(rounds))
		mine := a.made
		if a.transport != nil {
			if mine, err = a.exchange(); err != nil {
				return found, err
			}
		}
		found.add(a.groupRecords(mine))
	}
	// Not after an error, when the transport may still be using the records.
	return found, a.memory.Free()
}

// makeRecords fills a.made with the rows of one round that can match. rounds is
// a power of two.
func (a *aggregation) makeRecords(round, rounds uint64) {
	// The threads get equally many rows of each side, and so about equally many records.
	room := cap(a.unsorted) / a.threads
	parallel.Blocks(a.threads, int64(a.threads), 1, func(_ int, thread, _ int64) {
		made := a.unsorted[:cap(a.unsorted)][int(thread)*room:][:0:room]
		for side, table := range a.lone {
			blocks := (table.rows + blockRows - 1) / blockRows
			start := func(thread int64) int64 { return min(blocks*thread/int64(a.threads)*blockRows, table.rows) }
			for from, end := start(thread), start(thread+1); from < end; from += threadRows {
				made = a.appendRecords(made, side, from, min(from+threadRows, end), round, rounds)
				a.group.Progress()
			}
		}
		a.made[thread] = made
	})
}

// appendRecords adds to made the records of one side's rows [from, to) in a round.
func (a *aggregation) appendRecords(made []record, side int, from, to int64, round, rounds uint64) []record {
	var keys, factors [2][blockRows]uint64
	var chosen [blockRows]int64
	var recent [recentKeys]int // places in made
	for ; from < to; from += blockRows {
		n := min(blockRows, to-from)
		for i := range 2 {
			hashRows(keys[i][:n], fingerprintSeeds[i], a.keys[side], from)
			hashRows(factors[i][:n], seeds[i], a.lone[side].factors[i], from)
		}
		// Without a branch, since a row is of this round at random.
		count := 0
		for i, word := range keys[0][:n] {
			chosen[count] = int64(i)
			count += int(((word&(rounds-1) ^ round) - 1) >> 63)
		}
		for _, i := range chosen[:count] {
			if !a.nullsEqual && hasNull(a.keys[side], from+i) {
				continue
			}
			key := fingerprint{keys[0][i], keys[1][i]}
			at := &recent[key[1]%recentKeys]
			if *at >= len(made) || made[*at].key != key ||
				made[*at].side != uint32(side) || made[*at].rows == math.MaxUint32 {
				*at, made = len(made), append(made, record{key: key, side: uint32(side)})
			}
			r := &made[*at]
			r.rows++
			r.factor += factors[side][i] | 1
			r.lone += (factors[leftSide][i] | 1) * (factors[rightSide][i] | 1)
			for _, offsets := range a.strings[side] {
				r.text += offsets[from+i+1] - offsets[from+i]
			}
		}
	}
	return made
}

// exchange sends each record of a.made to its key's rank, and returns those
// that arrive.
func (a *aggregation) exchange() ([][]record, error) {
	size := a.group.Size()
	bound := a.sort(a.made, size, 0)
	lengths := make([]int, size)
	for peer := range lengths {
		lengths[peer] = len(bound[peer])
	}
	all, err := collective.AllGather(a.group, lengths)
	if err != nil {
		return nil, err
	}
	total := 0
	for _, theirs := range all {
		total += theirs[a.group.Rank()]
	}
	a.unsorted = a.resize(a.unsorted, total)

	var sends, receives []transport.Message
	free := a.unsorted
	for peer, theirs := range all {
		n := theirs[a.group.Rank()]
		sends = append(sends, transport.Message{Peer: group.Rank(peer), Buffer: asBuffer(bound[peer])})
		receives = append(receives, transport.Message{Peer: group.Rank(peer), Buffer: asBuffer(free[:n])})
		free = free[n:]
	}
	if err := a.transport.Exchange(sends, receives); err != nil {
		return nil, err
	}
	return slices.Collect(slices.Chunk(a.unsorted, total/a.threads+1)), nil
}
