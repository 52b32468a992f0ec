package exchange

import (
	"errors"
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
	// Batches is how many parts the rows travel in, each a share of the keys: 1 or more.
	Batches int
	// Rotation picks the partition that comes first in each piece. When it changes from
	// one exchange to the next, data left over from the last cannot pass for this one's.
	Rotation uint
	// Purpose is whatever else the ranks must agree on, such as the keys.
	Purpose string
}

func validate(peers Peers, o Options) error {
	routes := o.Routes
	mixed := func(r Route) bool { return r > Broadcast || (r == ByKey) != (routes[0] == ByKey) }
	switch {
	case peers.Ranks < 1 || peers.Ranks > packed.MaxBuckets:
		return fmt.Errorf("a table can be split among 1 to %d ranks, not %d", packed.MaxBuckets, peers.Ranks)
	case peers.Rank < 0 || peers.Rank >= peers.Ranks:
		return fmt.Errorf("rank %d is not one of %d ranks", peers.Rank, peers.Ranks)
	case slices.ContainsFunc(routes, mixed):
		return errors.New("either both tables are spread by key or neither is")
	case o.Batches < 1 || o.Batches > packed.MaxBatches(peers.Ranks):
		return fmt.Errorf("%d ranks can exchange in 1 to %d batches, not %d",
			peers.Ranks, packed.MaxBatches(peers.Ranks), o.Batches)
	}
	return nil
}

// Prepare counts, agrees and scatters, into buffers from pool. All ranks must call it.
// Afterwards the input is no longer needed.
func Prepare(peers Peers, input packed.Packer, pool *memory.Pool, o Options) (_ []*Table, err error) {
	if err := validate(peers, o); err != nil {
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
		if tables[i], err = newTable(peers, matrix, pool, totals[i].Columns); err != nil {
			return nil, err
		}
	}
	for i, t := range tables {
		sendCounts, starts := matrices[i].sendLayout(peers.Rank)
		if t.send, err = packed.New(pool, totals[i].Columns, sendCounts); err != nil {
			return nil, err
		}
		strings, err := input.Scatter(i, packed.Target{Starts: starts, Kept: t.kept, Send: t.send})
		if err != nil {
			return nil, err
		}
		if err := t.scatterStrings(strings); err != nil {
			return nil, err
		}
	}
	if err := input.Sync(); err != nil {
		return nil, err
	}
	return tables, nil
}
