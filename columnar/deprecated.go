package columnar

import (
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/exchange"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// This file keeps released names working. They wrap the exchange that package shuffle
// runs, and nothing else in this package knows of ranks.

// Spread says where a table's rows go.
//
// Deprecated: Use package shuffle, and its Options.Broadcast.
type Spread uint8

// The ways to spread a table. A join needs both sides ByKey, or one side
// Everywhere and the other to Stay.
const (
	ByKey      = Spread(exchange.ByKey)     // each row to the rank that its key hashes to
	Stay       = Spread(exchange.Stay)      // nowhere
	Everywhere = Spread(exchange.Broadcast) // every row to every rank
)

// Routing is what [Engine.Partition] needs to know of the ranks.
//
// Deprecated: Use package shuffle, which takes a group.
type Routing struct {
	Rank, Ranks int
	Left, Right Spread
	// Turn rotates the order of the partitions in what is sent, and must be the
	// same on all ranks. When it changes from one merge to the next, data left
	// over from the last one cannot pass for this one's.
	Turn uint
	// AllGather gives every rank's bytes, in rank order.
	AllGather func(mine []byte) ([][]byte, error)
}

// Partitioned is one table in the middle of a shuffle: the buffers that this
// rank sends, and those in which it receives.
//
// Deprecated: Use package shuffle, which takes any transport.
type Partitioned struct {
	steps      steps
	inTransit  *exchange.Table
	table      *Table // nil until the exchange has ended
	partitions [][]packed.RowRange
	err        error // of unpacking
}

// Partition splits both tables of a join among the ranks, all of which must
// call it. The tables are not changed, and are not needed afterwards.
//
// Deprecated: Use shuffle.Shuffler.Merge or Shuffle.
func (e *Engine) Partition(left, right *Table, join Join, routing Routing) (l, r *Partitioned, err error) {
	s := steps{e}
	if err := s.CheckJoin(left, right, join); err != nil {
		return nil, nil, err
	}
	input, err := s.Packer([]*Table{left, right}, [][]string{join.LeftOn, join.RightOn}, join.NullsEqual)
	if err != nil {
		return nil, nil, err
	}
	defer input.Release()
	peers := exchange.Peers{Rank: routing.Rank, Ranks: routing.Ranks, AllGather: routing.AllGather}
	tables, err := exchange.Prepare(peers, input, e.pool, exchange.Options{
		Routes:  []exchange.Route{exchange.Route(routing.Left), exchange.Route(routing.Right)},
		Batches: 1, Rotation: routing.Turn, Purpose: fmt.Sprint(join),
	})
	if err != nil {
		return nil, nil, err
	}
	l = &Partitioned{steps: s, inTransit: tables[leftSide]}
	r = &Partitioned{steps: s, inTransit: tables[rightSide]}
	return l, r, nil
}

// Outgoing lists what to send to another rank. It matches, in order and size,
// what [Partitioned.Incoming] lists there.
func (p *Partitioned) Outgoing(to int) []memory.Buffer {
	return packed.BuffersOf(p.inTransit.Outgoing(0, to))
}

// Incoming lists where to receive from another rank.
func (p *Partitioned) Incoming(from int) []memory.Buffer {
	return packed.BuffersOf(p.inTransit.Incoming(0, from))
}

// Table ends the exchange: it frees the outgoing buffers and gives the rows
// that this rank now has. They live until p or the table is released.
func (p *Partitioned) Table() (*Table, error) {
	if p.table == nil && p.err == nil {
		var rows *packed.Table
		rows, p.partitions = p.inTransit.Finish(0)
		p.table, p.err = p.steps.Unpack(rows)
	}
	if p.err != nil {
		return nil, p.err
	}
	return p.table, p.steps.Sync()
}

// Release frees all buffers. It does nothing to a nil Partitioned.
func (p *Partitioned) Release() {
	if p != nil {
		p.table.Release()
		exchange.Release(p.inTransit)
	}
}

// Join joins what this rank received, once the exchange is over. The output is
// one table or several, with the columns that [Join.Schema] gives and rows in
// no particular order. An output that memory cannot hold is counted, and
// refused with a [*TooLargeError].
//
// Deprecated: Use shuffle.Shuffler.Merge.
func (e *Engine) Join(left, right *Partitioned, join Join) ([]*Table, error) {
	for _, side := range []*Partitioned{left, right} {
		if _, err := side.Table(); err != nil {
			return nil, err
		}
	}
	if len(left.partitions) != len(right.partitions) {
		return nil, errors.New("the two sides of a join must come from one call of Partition")
	}
	partitions := [2][][]packed.RowRange{left.partitions, right.partitions}
	output, _, err := steps{e}.Join([2]*Table{left.table, right.table}, partitions, join, packed.JoinOptions{})
	return output, err
}

// A Spill holds two tables that are too large for an engine's memory, split by
// key into rounds that each fit, and collects the rounds' output in host memory.
//
// Deprecated: Use package shuffle, and its Options.Rounds.
type Spill struct {
	rounds *exchange.Spill[*Table]
}

// Spill splits two tables in host memory into rounds, which wait in the host
// pool. For a GPU's copies to overlap its work, the tables and that pool must be
// pinned. Equal keys fall in the same round on every rank.
//
// Deprecated: Use package shuffle, and its Options.Rounds.
func (e *Engine) Spill(left, right *Table, join Join, rounds int, host *memory.Pool) (*Spill, error) {
	s := steps{e}
	if err := s.CheckJoin(left, right, join); err != nil {
		return nil, err
	}
	input, err := s.Stager([]*Table{left, right}, [][]string{join.LeftOn, join.RightOn}, join.NullsEqual)
	if err != nil {
		return nil, err
	}
	spill, err := exchange.NewSpill(input, exchange.SpillOptions{Rounds: rounds, Pool: e.pool, Host: host})
	if err != nil {
		return nil, err
	}
	return &Spill{spill}, nil
}

// Next gives the next round's tables in the engine's memory, for the caller to
// release. It can be called once for each round.
func (s *Spill) Next() (left, right *Table, err error) {
	tables, err := s.rounds.Next()
	if err != nil {
		return nil, nil, err
	}
	return tables[leftSide], tables[rightSide], nil
}

// Store takes over a round's output, and starts to copy it to host memory.
func (s *Spill) Store(tables []*Table) error { return s.rounds.Store(tables) }

// Output waits for what was stored, and gives it for the caller to release.
func (s *Spill) Output() ([]*Table, error) { return s.rounds.Output() }

// Moved gives the bytes copied so far into and out of the engine's memory.
func (s *Spill) Moved() (in, out int64) { return s.rounds.Moved() }

// Release waits for copies under way, and frees all that was not handed out.
func (s *Spill) Release() { s.rounds.Release() }
