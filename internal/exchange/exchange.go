package exchange

import (
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// Peers is the ranks of an exchange, as one of them sees it.
type Peers struct {
	Rank, Ranks int
	// AllGather returns every rank's bytes, in rank order.
	AllGather func(mine []byte) ([][]byte, error)
}

// A Route says where a table's rows go.
type Route uint8

// The routes. Either all tables of an exchange go ByKey or none does.
const (
	ByKey     Route = iota // each row to the rank that its key hashes to
	Stay                   // nowhere
	Broadcast              // every row to every rank
)

// destinations is how many ranks the hash chooses among.
func (r Route) destinations(ranks int) int {
	if r == ByKey {
		return ranks
	}
	return 1
}

// destination returns which of rank from's destinations reaches rank to, if any does.
func (r Route) destination(from, to int) (destination int, ok bool) {
	if r == ByKey {
		return to, true
	}
	return 0, r == Broadcast || from == to
}

// Options must be equal on all ranks, which is checked.
type Options struct {
	// Routes has one entry for each table.
	Routes []Route
	// Rotation picks the partition that comes first in each piece. When it changes from
	// one exchange to the next, data left over from the last cannot pass for this one's.
	Rotation uint
	// Purpose is whatever else the ranks must agree on, such as the keys.
	Purpose string
}

func validate(peers Peers, routes []Route) error {
	mixed := func(r Route) bool { return r > Broadcast || (r == ByKey) != (routes[0] == ByKey) }
	switch {
	case peers.Ranks < 1 || peers.Ranks > packed.MaxBuckets:
		return fmt.Errorf("a table can be split among 1 to %d ranks, not %d", packed.MaxBuckets, peers.Ranks)
	case peers.Rank < 0 || peers.Rank >= peers.Ranks:
		return fmt.Errorf("rank %d is not one of %d ranks", peers.Rank, peers.Ranks)
	case slices.ContainsFunc(routes, mixed):
		return fmt.Errorf("either both tables are spread by key or neither is")
	}
	return nil
}

// A Table is one table between its scatter and its consumer.
type Table struct {
	rank          int
	route         Route
	send, receive *packed.Table // each with a piece for every rank
	partitions    [][]packed.RowRange
}

// Prepare counts, agrees and scatters, into buffers from pool. All ranks must call it.
// Afterwards the input is no longer needed.
func Prepare(peers Peers, input packed.Packer, pool *memory.Pool, o Options) (_ []*Table, err error) {
	if err := validate(peers, o.Routes); err != nil {
		return nil, err
	}
	totals, err := agreeOnShapes(peers, input.Shapes(), pool.Kind(), o)
	if err != nil {
		return nil, err
	}
	matrices, err := count(peers, input, totals, o)
	if err != nil {
		return nil, err
	}

	tables := make([]*Table, len(matrices))
	defer func() {
		if err != nil {
			Release(tables...)
		}
	}()
	// All receive buffers come before any send buffer, so that the send buffers leave
	// one gap in the pool, which the output can use, and not several small ones.
	for i, matrix := range matrices {
		receiveCounts, partitions, err := matrix.receiveLayout(peers.Rank)
		if err != nil {
			return nil, err
		}
		tables[i] = &Table{rank: peers.Rank, route: matrix.route, partitions: partitions}
		if tables[i].receive, err = packed.New(pool, totals[i].Columns, receiveCounts); err != nil {
			return nil, err
		}
	}
	for i, t := range tables {
		sendCounts, starts := matrices[i].sendLayout(peers.Rank)
		if t.send, err = packed.New(pool, totals[i].Columns, sendCounts); err != nil {
			return nil, err
		}
		strings, err := input.Scatter(i, packed.Target{Starts: starts, Send: t.send, Receive: t.receive, Self: t.rank})
		if err != nil {
			return nil, err
		}
		if err := t.scatterStrings(peers, strings); err != nil {
			return nil, err
		}
	}
	if err := input.Sync(); err != nil {
		return nil, err
	}
	return tables, nil
}

// scatterStrings ends a scatter. The text that stays has its place only when the
// sizes of the text that will arrive before it are known.
func (t *Table) scatterStrings(peers Peers, strings packed.Strings) error {
	defer strings.Release()
	for column := range t.send.Columns {
		if !t.send.Columns[column].HasText {
			continue
		}
		sendBytes, err := strings.Send(column)
		if err != nil {
			return err
		}
		all, err := AllGather(peers, sendBytes)
		if err != nil {
			return err
		}
		receiveBytes := make([]int64, peers.Ranks)
		for from, theirs := range all {
			if t.route == Broadcast {
				receiveBytes[from] = theirs[from]
			} else {
				receiveBytes[from] = theirs[t.rank]
			}
		}
		if err := t.receive.AllocateText(column, receiveBytes); err != nil {
			return err
		}
		if err := strings.Keep(column); err != nil {
			return err
		}
	}
	return nil
}

// Outgoing lists what to send to a rank. It matches, in order and size, what
// [Table.Incoming] lists there.
func (t *Table) Outgoing(to int) []memory.Buffer {
	switch {
	case to == t.rank || t.route == Stay:
		return nil
	case t.route == Broadcast:
		return t.receive.Piece(t.rank)
	}
	return t.send.Piece(to)
}

// Incoming lists where to receive from a rank.
func (t *Table) Incoming(from int) []memory.Buffer {
	if from == t.rank {
		return nil
	}
	return t.receive.Piece(from)
}

// Finish frees the send buffer once the transport is done. It returns the rows that
// this rank now has, and the ranges of them that make each partition.
func (t *Table) Finish() (rows *packed.Table, partitions [][]packed.RowRange) {
	t.send.Release()
	return t.receive, t.partitions
}

// Release frees what tables still hold. It passes over nil ones.
func Release(tables ...*Table) {
	for _, t := range tables {
		if t != nil {
			t.receive.Release()
			t.send.Release()
		}
	}
}
