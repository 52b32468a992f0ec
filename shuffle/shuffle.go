// Package shuffle merges tables that are spread over the ranks of a group: each
// rank partitions its rows by key, all exchange them, and each joins what it
// received. The same code runs on the host and on GPUs, over any transport.
package shuffle

import (
	"errors"
	"fmt"
	"time"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// A Shuffler is one rank's means of merging. It serves one goroutine at a time.
type Shuffler struct {
	group     *group.Group
	transport transport.Transport
	engine    *columnar.Engine
	merges    uint
}

// New makes a Shuffler. The caller still owns, and closes, what it passes.
func New(g *group.Group, t transport.Transport, e *columnar.Engine) *Shuffler {
	return &Shuffler{group: g, transport: t, engine: e}
}

// Side names one of a merge's tables, or neither.
type Side uint8

// The sides.
const (
	None Side = iota
	Left
	Right
)

// Options describe a merge. All but Start must agree between the ranks.
type Options struct {
	Join columnar.Join
	// Broadcast copies that table to every rank and leaves the other where it
	// is. It cannot be a side whose rows are output without a partner.
	Broadcast Side
	// ShuffleOnly stops after the exchange.
	ShuffleOnly bool
	// Start is when the merge's clock starts, such as a barrier's release. Zero
	// means at the call.
	Start time.Time

	// Rounds, if not 0, merges tables that are too large for the engine's memory
	// in that many pieces. The inputs are then in host memory, and the pieces and
	// the output come from Spill. With a GPU, both should be pinned.
	Rounds int
	Spill  *memory.Pool
	// Inspect, if not nil, sees what this rank received in each round, before it
	// is dropped. Its time counts towards the join.
	Inspect func(left, right *columnar.Table) error
}

func (o *Options) spreads() (left, right columnar.Spread, err error) {
	kind := o.Join.Kind
	switch {
	case o.Broadcast == None:
		return columnar.ByKey, columnar.ByKey, nil
	case o.Broadcast == Left && (kind == columnar.Inner || kind == columnar.Right):
		return columnar.Everywhere, columnar.Stay, nil
	case o.Broadcast == Right && kind != columnar.Right && kind != columnar.Outer:
		return columnar.Stay, columnar.Everywhere, nil
	}
	return 0, 0, fmt.Errorf("a %s join cannot broadcast that table, since every rank would output its rows: broadcast the other one, or neither", kind)
}

// A Result is one rank's part of a merge, and what it took.
type Result struct {
	// Output has at least one table, unless the merge was ShuffleOnly.
	Output []*columnar.Table
	// Left and Right are the rows that this rank held after the exchange. They
	// are nil after a merge in rounds.
	Left, Right *columnar.Table

	// Wall runs from the start until the output is in memory, and is the sum of
	// the phases. Wait is time spent on ranks that were not ready. Spill is the
	// split into rounds, and waiting for copies that work did not hide.
	Wall, Partition, Wait, Exchange, Join, Spill time.Duration

	// Links has one entry for each other rank.
	Links []Link
	// SpilledBytes were copied from the engine's memory to the host's, and
	// LoadedBytes the other way.
	SpilledBytes, LoadedBytes int64
}

// A Link is the traffic between this rank and another.
type Link struct {
	Peer           group.Rank
	Sent, Received int64 // bytes
	// Elapsed runs from the exchange's start until all of Peer's bytes had
	// arrived, less the time in which the transport served only other peers. It
	// is 0 if none came, or the transport cannot tell.
	Elapsed time.Duration
}

// Release frees the result's tables.
func (r *Result) Release() {
	for _, table := range r.Output {
		table.Release()
	}
	r.Left.Release()
	r.Right.Release()
	r.Output, r.Left, r.Right = nil, nil, nil
}

// Merge joins the tables of which left and right are this rank's rows. Every
// rank must call it. It leaves its inputs unchanged. An error aborts the group,
// so that no rank waits for this one.
func (s *Shuffler) Merge(left, right *columnar.Table, o Options) (*Result, error) {
	defer s.group.Enter(s.group.Enter("partition"))
	if o.Start.IsZero() {
		o.Start = time.Now()
	}
	m := &merge{Shuffler: s, options: o, result: &Result{}, billed: o.Start}
	for peer := range group.Rank(s.group.Size()) {
		if peer != s.group.Rank() {
			m.result.Links = append(m.result.Links, Link{Peer: peer})
		}
	}
	run := m.inMemory
	if o.Rounds != 0 {
		run = m.inRounds
	}
	err := run(left, right)
	s.merges++
	if err != nil {
		if errors.Is(err, columnar.ErrDamaged) {
			err = exit.Wrap(exit.WrongResult, err)
		}
		m.result.Release()
		s.group.Abort(err)
		return nil, err
	}
	m.result.Wall = m.billed.Sub(o.Start)
	return m.result, nil
}
