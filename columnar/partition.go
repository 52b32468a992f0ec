package columnar

import (
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// Partitioned is one table in the middle of a shuffle: the buffers that this
// rank sends, and those in which it receives. The split by rank is also the
// join's first radix pass, so what arrives is ready for [Engine.Join].
type Partitioned struct {
	engine        *Engine
	rank          int
	spread        Spread
	inbox, outbox *parcel
	partitions    [][]backend.Span // of the inbox: a span from each rank
	unpacked      bool
}

// Outgoing lists what to send to another rank. It matches, in order and size,
// what [Partitioned.Incoming] lists there.
func (p *Partitioned) Outgoing(to int) []memory.Buffer {
	switch {
	case to == p.rank || p.spread == Stay:
		return nil
	case p.spread == Everywhere:
		return p.inbox.piece(p.rank)
	}
	return p.outbox.piece(to)
}

// Incoming lists where to receive from another rank.
func (p *Partitioned) Incoming(from int) []memory.Buffer {
	if from == p.rank {
		return nil
	}
	return p.inbox.piece(from)
}

// Table ends the exchange: it frees the outgoing buffers and gives the rows
// that this rank now has. They live until p or the table is released.
func (p *Partitioned) Table() (*Table, error) {
	if !p.unpacked {
		p.outbox.release()
		if err := p.engine.unpack(p.inbox); err != nil {
			return nil, err
		}
		p.unpacked = true
	}
	return p.inbox.owner, p.engine.backend.Sync()
}

// Release frees all buffers. It does nothing to a nil Partitioned.
func (p *Partitioned) Release() {
	if p != nil {
		p.inbox.release()
		p.outbox.release()
	}
}

// Partition splits both tables of a join among the ranks, all of which must
// call it. The tables are not changed, and are not needed afterwards.
func (e *Engine) Partition(left, right *Table, join Join, routing Routing) (l, r *Partitioned, err error) {
	tables, spreads := [2]*Table{left, right}, [2]Spread{routing.Left, routing.Right}
	if err := routing.validate(); err != nil {
		return nil, nil, err
	}
	plan, err := e.planFor(tables, join)
	if err != nil {
		return nil, nil, err
	}
	agreed, err := e.agree(tables, plan, &routing)
	if err != nil {
		return nil, nil, err
	}
	scratch := NewTable(e.pool, 0)
	defer scratch.Release()
	buckets := agreed.partitions * routing.Left.destinations(routing.Ranks)
	routed := []backend.Routed{{Buckets: buckets}, {Buckets: buckets}}
	for side, table := range tables {
		if routed[side].Words, err = e.words(plan.read(side, table), scratch); err != nil {
			return nil, nil, err
		}
	}
	histograms, err := e.backend.Count(routed...)
	if err != nil {
		return nil, nil, err
	}
	counts, err := gather(&routing, append(append([]uint32{}, histograms[leftSide].Rows...), histograms[rightSide].Rows...))
	if err != nil {
		return nil, nil, err
	}
	// Both inboxes come before either outbox, so that the outboxes leave one gap
	// in the pool, which the output can use, and not two small ones.
	var parts [2]*Partitioned
	var layouts [2]census
	for side := 0; side < len(tables) && err == nil; side++ {
		parts[side] = &Partitioned{engine: e, rank: routing.Rank, spread: spreads[side]}
		layouts[side] = census{&routing, spreads[side], agreed.partitions, counts, side * buckets}
		err = parts[side].makeInbox(tables[side], layouts[side], agreed.hasNulls[side])
	}
	for side := 0; side < len(tables) && err == nil; side++ {
		job := backend.Scatter{Routed: routed[side], Histogram: histograms[side]}
		err = parts[side].fill(tables[side], layouts[side], agreed.hasNulls[side], job)
	}
	if err == nil {
		err = e.backend.Sync()
	}
	if err != nil {
		parts[leftSide].Release()
		parts[rightSide].Release()
		return nil, nil, err
	}
	return parts[leftSide], parts[rightSide], nil
}

func (e *Engine) planFor(tables [2]*Table, join Join) (*joinPlan, error) {
	for side, table := range tables {
		if err := e.accept(table); err != nil {
			return nil, fmt.Errorf("the %s table: %w", sideNames[side], err)
		}
	}
	return join.planTables(tables)
}

func (p *Partitioned) makeInbox(table *Table, c census, hasNulls []bool) (err error) {
	var arriving []int64
	if arriving, p.partitions, err = c.arrivals(); err != nil {
		return err
	}
	p.inbox, err = newParcel(p.engine.pool, table.fields(), hasNulls, arriving)
	return err
}

// fill makes the outbox and scatters the table.
func (p *Partitioned) fill(table *Table, c census, hasNulls []bool, job backend.Scatter) (err error) {
	var leaving []int64
	leaving, job.Starts = c.departures()
	job.Kept = p.inbox.bounds[c.Rank+1] - p.inbox.bounds[c.Rank]
	if p.outbox, err = newParcel(p.engine.pool, table.fields(), hasNulls, leaving); err != nil {
		return err
	}
	sizeInbox := func(column int, mine []int64) error {
		all, err := gather(c.Routing, mine)
		if err != nil {
			return err
		}
		sizes := make([]int64, c.Ranks)
		for from := range sizes {
			if c.spread == Everywhere {
				sizes[from] = all[from][from]
			} else {
				sizes[from] = all[from][c.Rank]
			}
		}
		return p.inbox.allocateText(column, sizes)
	}
	return p.engine.scatter(scattering{table: table, job: job, outbox: p.outbox, inbox: p.inbox, self: c.Rank, sizeInbox: sizeInbox})
}
