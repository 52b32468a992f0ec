package shuffle

import (
	"time"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// A Result is one rank's part of a merge or a shuffle, and what it took.
type Result struct {
	// Output has at least one table after a join, and otherwise none.
	Output []*columnar.Table
	// The rows that this rank had after the exchange: Left and Right after a merge, and
	// Received, by input, after a shuffle. All are nil after rounds.
	Left, Right *columnar.Table
	Received    []*columnar.Table

	// Method is how this rank joined, "partitioned" or "unpartitioned", and Build the side
	// that went into hash tables. After rounds they are the last one's. Both are zero where
	// there was no join.
	Method string
	Build  Side

	// Spans holds each stretch of work or waiting, in order.
	Spans []Span
	// Wall runs from the start until the output is in memory, and is the sum of
	// the phases. Wait is time spent on ranks that were not ready. Join includes
	// unpacking. Spill is the split into rounds, and waiting for copies that work
	// did not hide.
	Wall, Partition, Wait, Exchange, Join, Spill time.Duration

	// Links has one entry for each other rank.
	Links []Link
	// SpilledBytes were copied from the engine's memory to the host's, and
	// LoadedBytes the other way.
	SpilledBytes, LoadedBytes int64
}

// A Span is a stretch of time that a rank spent in one phase.
type Span struct {
	// Phase is "partition", "wait", "exchange", "join" or "spill". Where no join
	// follows, "unpack" is the making of tables from what arrived.
	Phase      string
	Start, End time.Time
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
	release(r.Output...)
	release(r.Left, r.Right)
	release(r.Received...)
	r.Output, r.Received, r.Left, r.Right = nil, nil, nil, nil
}

func release(tables ...*columnar.Table) {
	for _, table := range tables {
		table.Release()
	}
}
