package exchange

import (
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// A Table is one table between its scatter and its consumer. Its batches must travel in order,
// and each only once the one before the last has been consumed.
type Table struct {
	peers Peers
	route Route
	// send has a piece for every rank in every batch. receive is one piece, of which kept
	// and the windows are views; see [arrangement].
	send, receive, kept *packed.Table
	windows             []*packed.Table
	partitions          [][][]packed.RowRange // by batch
}

// newTable allocates the receive buffers, all but the text.
func newTable(peers Peers, m countMatrix, pool *memory.Pool, columns []packed.ColumnShape) (_ *Table, err error) {
	t := &Table{peers: peers, route: m.route, partitions: make([][][]packed.RowRange, m.batches)}
	counts := make([][]int64, m.batches)
	for batch := range counts {
		if counts[batch], t.partitions[batch], err = m.receiveLayout(batch, peers.Rank); err != nil {
			return nil, err
		}
	}
	a := arrange(counts, peers.Rank)
	if t.receive, err = packed.New(pool, columns, []int64{a.size}); err != nil {
		return nil, err
	}
	t.kept = t.receive.View(a.kept.first, a.kept.pieces)
	for _, window := range a.windows {
		t.windows = append(t.windows, t.receive.View(window.first, window.pieces))
	}
	return t, nil
}

// scatterStrings ends a scatter. The text that stays has its place only when the
// sizes of the text that will arrive are known.
func (t *Table) scatterStrings(strings packed.Strings) error {
	defer strings.Release()
	for column := range t.send.Columns {
		if !t.send.Columns[column].HasText {
			continue
		}
		keptBytes, err := strings.Send(column)
		if err != nil {
			return err
		}
		receiveBytes, err := t.agreeOnText(column, keptBytes)
		if err != nil {
			return err
		}
		a := arrange(receiveBytes, t.peers.Rank)
		text, err := t.receive.Buffers.Allocate(a.size)
		if err != nil {
			return err
		}
		t.kept.ViewText(column, text, a.kept.first, a.kept.pieces)
		for batch, window := range a.windows {
			t.windows[batch].ViewText(column, text, window.first, window.pieces)
		}
		if err := strings.Keep(column); err != nil {
			return err
		}
	}
	return nil
}

// agreeOnText returns the bytes of a column's text that come to this rank, by batch and source.
func (t *Table) agreeOnText(column int, keptBytes []int64) ([][]int64, error) {
	rank, ranks, batches := t.peers.Rank, t.peers.Ranks, len(t.windows)
	mine := make([]int64, batches*ranks)
	for piece := range mine {
		mine[piece] = t.send.ColumnPiece(column, piece).Text.Len()
	}
	for piece, batch := range keptOrder(batches) {
		mine[batch*ranks+rank] = keptBytes[piece]
	}
	all, err := AllGather(t.peers, mine)
	if err != nil {
		return nil, err
	}
	receiveBytes := make([][]int64, batches)
	for batch := range receiveBytes {
		for from, theirs := range all {
			to := rank
			if t.route == Broadcast {
				to = from
			}
			receiveBytes[batch] = append(receiveBytes[batch], theirs[batch*ranks+to])
		}
	}
	return receiveBytes, nil
}

// Outgoing lists what to send to a rank in a batch. It matches, in order and size, what
// [Table.Incoming] lists there.
func (t *Table) Outgoing(batch, to int) []packed.Run {
	switch {
	case to == t.peers.Rank || t.route == Stay:
		return nil
	case t.route == Broadcast:
		return t.from(batch, t.peers.Rank)
	}
	return t.send.Runs(batch*t.peers.Ranks + to)
}

// Incoming lists where to receive from a rank in a batch.
func (t *Table) Incoming(batch, from int) []packed.Run {
	if from == t.peers.Rank {
		return nil
	}
	return t.from(batch, from)
}

// from returns a rank's piece of a window.
func (t *Table) from(batch, source int) []packed.Run {
	ranks := t.peers.Ranks
	return t.windows[batch].Runs((source - firstSource(batch, t.peers.Rank) + ranks) % ranks)
}

// Finish returns a batch's rows once the transport is done with it, and the ranges of them that
// make each partition. The last batch frees the send buffer, and its rows own the receive buffer.
func (t *Table) Finish(batch int) (rows *packed.Table, partitions [][]packed.RowRange) {
	rows = t.windows[batch]
	if batch == len(t.windows)-1 {
		t.send.Release()
		rows.Buffers = t.receive.Buffers.Take()
	}
	return rows, t.partitions[batch]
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
