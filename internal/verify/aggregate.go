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
// rows a rank. A round holds three copies of its records, so eight rounds need
// about 20 bytes for each input row.
const (
	roundRows = 1 << 19
	maxRounds = 8
)

// recentKeys is how many keys a thread remembers the latest record of. All rows of a key
// fall in one round and on one rank, so a frequent key's must share their records.
const recentKeys = 1 << 12

// bucketRows is about how many records go in one map, which then stays in cache.
const bucketRows = 1 << 13

// An aggregation groups rows by key with Go maps. The first word of a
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
	made             [][]record // by thread
	sorted, received []record
}

// aggregate returns the matches of the keys that fall to this rank. lone holds
// the same rows as tables, in host memory. It is collective.
func (c *Checker) aggregate(tables [2]rows, lone [2]product, t transport.Transport) (found matches, err error) {
	a := aggregation{group: c.group, threads: max(c.job.Threads, 1), nullsEqual: c.job.Join.NullsEqual, lone: lone}
	a.made = make([][]record, a.threads)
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
	for thread := range a.made {
		a.made[thread] = make([]record, 0, int(tables[leftSide].count+tables[rightSide].count)/rounds/a.threads*9/8)
	}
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
	return found, nil
}

// makeRecords fills a.made with the rows of one round that can match. rounds is
// a power of two.
func (a *aggregation) makeRecords(round, rounds uint64) {
	for thread := range a.made {
		a.made[thread] = a.made[thread][:0]
	}
	for side, table := range a.lone {
		parallel.Blocks(a.threads, table.rows, threadRows, func(thread int, from, to int64) {
			var keys, factors [2][blockRows]uint64
			var recent [recentKeys]int // places in made
			made := a.made[thread]
			for ; from < to; from += blockRows {
				n := min(blockRows, to-from)
				for i := range 2 {
					hashRows(keys[i][:n], fingerprintSeeds[i], a.keys[side], from)
					hashRows(factors[i][:n], seeds[i], table.factors[i], from)
				}
				for i := range n {
					if keys[0][i]&(rounds-1) != round || !a.nullsEqual && hasNull(a.keys[side], from+i) {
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
			a.made[thread] = made
			a.group.Progress()
		})
	}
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
	a.received = resize(a.received, total)

	var sends, receives []transport.Message
	free := a.received
	for peer, theirs := range all {
		n := theirs[a.group.Rank()]
		sends = append(sends, transport.Message{Peer: group.Rank(peer), Buffer: asBuffer(bound[peer])})
		receives = append(receives, transport.Message{Peer: group.Rank(peer), Buffer: asBuffer(free[:n])})
		free = free[n:]
	}
	if err := a.transport.Exchange(sends, receives); err != nil {
		return nil, err
	}
	return slices.Collect(slices.Chunk(a.received, total/a.threads+1)), nil
}

func (k *keyGroup) addRecord(r record) {
	k.Factors[r.side].add(sum{Rows: int64(r.rows), Hash: r.factor})
	k.Lone[r.side] += r.lone
	k.Text[r.side] += float64(r.text)
}

// groupRecords groups records that include every row of their keys.
func (a *aggregation) groupRecords(pieces [][]record) (found matches) {
	total := 0
	for _, piece := range pieces {
		total += len(piece)
	}
	buckets := a.sort(pieces, total/bucketRows+1, 1)
	parts := make([]matches, a.threads)
	parallel.Blocks(a.threads, int64(len(buckets)), 16, func(thread int, from, to int64) {
		var part matches
		index := make(map[fingerprint]int, bucketRows)
		groups := make([]keyGroup, 0, bucketRows)
		for _, bucket := range buckets[from:to] {
			for _, r := range bucket {
				at, known := index[r.key]
				if !known {
					at, index[r.key], groups = len(groups), len(groups), append(groups, keyGroup{})
				}
				groups[at].addRecord(r)
			}
			for i := range groups {
				part.addGroup(&groups[i])
			}
			clear(index)
			groups = groups[:0]
		}
		parts[thread].add(part)
		a.group.Progress()
	})
	for _, part := range parts {
		found.add(part)
	}
	return found
}

// sort deals records into bins by the upper half of one word of their keys. The
// bins lie in a.sorted.
func (a *aggregation) sort(pieces [][]record, bins, word int) [][]record {
	binOf := func(r *record) uint64 { return r.key[word] >> 32 * uint64(bins) >> 32 }
	cursors := make([][]int, len(pieces))
	parallel.Blocks(a.threads, int64(len(pieces)), 1, func(_ int, piece, _ int64) {
		counts := make([]int, bins)
		for i := range pieces[piece] {
			counts[binOf(&pieces[piece][i])]++
		}
		cursors[piece] = counts
	})
	starts := make([]int, bins+1)
	for bin := range bins {
		at := starts[bin]
		for _, cursor := range cursors {
			at, cursor[bin] = at+cursor[bin], at
		}
		starts[bin+1] = at
	}
	a.sorted = resize(a.sorted, starts[bins])
	parallel.Blocks(a.threads, int64(len(pieces)), 1, func(_ int, piece, _ int64) {
		for _, r := range pieces[piece] {
			cursor := &cursors[piece][binOf(&r)]
			a.sorted[*cursor] = r
			*cursor++
		}
	})
	result := make([][]record, bins)
	for bin := range result {
		result[bin] = a.sorted[starts[bin]:starts[bin+1]]
	}
	return result
}

// resize returns n records, in the old ones' memory if they fit. It leaves room
// for a later round that is slightly larger.
func resize(old []record, n int) []record {
	if n > cap(old) {
		return make([]record, n, n+n/16)
	}
	return old[:n]
}
