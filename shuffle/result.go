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
	// Received, by input, after a shuffle. All are nil after rounds or batches.
	Left, Right *columnar.Table
	Received    []*columnar.Table

	// Method is how this rank joined, "partitioned" or "unpartitioned", and Build the side
	// that went into hash tables. After rounds or batches they are the last one's. Both are zero where
	// there was no join.
	Method string
	Build  Side

	// Spans holds each stretch of work or waiting, in order. With batches, those of
	// the exchange overlap others.
	Spans []Span
	// Wall runs from the start until the output is in memory, and is the sum of
	// the phases less Hidden. Wait is time spent on ranks that were not ready. Join includes
	// unpacking. Spill is the split into rounds, and waiting for copies that work
	// did not hide.
	Wall, Partition, Wait, Exchange, Join, Spill time.Duration
	// Filter is the work on a Bloom filter, whose sharing is part of Exchange. Compress
	// includes decompressing.
	Filter, Compress time.Duration
	// Hidden is the part of Exchange during which an earlier batch was worked on.
	Hidden time.Duration

	// Links has one entry for each other rank.
	Links []Link
	// SavedBytes is how many more would have been sent without compression. FilterBytes is
	// those sent to share a Bloom filter, and FilteredRows the rows that it dropped here.
	SavedBytes, FilterBytes, FilteredRows int64
	// SpilledBytes were copied from the engine's memory to the host's, and
	// LoadedBytes the other way.
	SpilledBytes, LoadedBytes int64
}

// A Span is a stretch of time that a rank spent in one phase.
type Span struct {
	// Phase is "partition", "wait", "exchange", "join", "spill", "filter", "compress" or
	// "decompress". Where no join follows, "unpack" is the making of tables from what arrived.
	Phase      string
	Start, End time.Time
	// Round and Batch count from 1. Each is 0 in a call that has none, and for work that
	// comes before the first. The spill between two rounds belongs to the earlier one.
	Round, Batch int
}

// A Transfer is what one peer sent to this rank in one exchange. A call has an exchange for
// each round and batch, and more to share a Bloom filter.
type Transfer struct {
	Peer  group.Rank
	Bytes int64
	// Start is that of the exchange's [Span], and End is when the last byte had arrived. End
	// is zero if the transport cannot tell.
	Start, End time.Time
	// Elapsed is this exchange's part of [Link.Elapsed].
	Elapsed time.Duration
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

func (r *Result) sent() (bytes int64) {
	for _, link := range r.Links {
		bytes += link.Sent
	}
	return bytes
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
