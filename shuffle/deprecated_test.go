//nolint:staticcheck // It tests the deprecated names.
package shuffle_test

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// mergeByHand drives columnar's own partition and join, as a released program may.
func (r rank) mergeByHand(left, right *columnar.Table, join columnar.Join, routing columnar.Routing) ([]*columnar.Table, error) {
	routing.Rank, routing.Ranks, routing.AllGather = int(r.group.Rank()), r.group.Size(), r.group.AllGather
	l, rr, err := r.engine.Partition(left, right, join, routing)
	defer l.Release()
	defer rr.Release()
	if err != nil {
		return nil, err
	}
	var sends, receives []transport.Message
	for peer := range routing.Ranks {
		for _, buffer := range slices.Concat(l.Outgoing(peer), rr.Outgoing(peer)) {
			sends = append(sends, transport.Message{Peer: group.Rank(peer), Buffer: buffer})
		}
		for _, buffer := range slices.Concat(l.Incoming(peer), rr.Incoming(peer)) {
			receives = append(receives, transport.Message{Peer: group.Rank(peer), Buffer: buffer})
		}
	}
	if err := r.link.Exchange(sends, receives); err != nil {
		return nil, err
	}
	return r.engine.Join(l, rr, join)
}

func (r rank) spillByHand(tables []*columnar.Table, join columnar.Join, routing columnar.Routing) ([]*columnar.Table, error) {
	const rounds = 3
	spill, err := r.engine.Spill(tables[0], tables[1], join, rounds, r.host)
	if err != nil {
		return nil, err
	}
	defer spill.Release()
	for range rounds {
		left, right, err := spill.Next()
		if err != nil {
			return nil, err
		}
		output, err := r.mergeByHand(left, right, join, routing)
		left.Release()
		right.Release()
		if err := errors.Join(err, spill.Store(output)); err != nil {
			return nil, err
		}
	}
	if in, out := spill.Moved(); in == 0 || out == 0 {
		return nil, errors.New("no bytes were counted")
	}
	return spill.Output()
}

func TestTheReleasedStepsStillMerge(t *testing.T) {
	table := func(rows int) arrow.Record {
		return keyed(column(arrow.BinaryTypes.String, rows, func(i int) (int64, bool) { return int64(i*i) % 97, i%9 > 0 }))
	}
	left, right, join := table(500), table(90), on(columnar.Left, "key").Join
	want := slices.Sorted(slices.Values(referenceJoin(left, right, join)))
	for _, routing := range []columnar.Routing{{Turn: 5}, {Left: columnar.Stay, Right: columnar.Everywhere}} {
		var lock sync.Mutex
		var got []string
		err := setup{ranks: 3}.run(func(r rank) error {
			tables, release, err := r.load(&shuffle.Options{Rounds: 1}, left, right)
			defer release()
			if err != nil {
				return err
			}
			output, err := r.spillByHand(tables, join, routing)
			lock.Lock()
			defer lock.Unlock()
			for _, table := range output {
				for record, failure := range table.Records() {
					if err = errors.Join(err, failure); failure == nil {
						got = append(got, rowsOf(record)...)
					}
				}
				table.Release()
			}
			return err
		})
		if slices.Sort(got); err != nil || !slices.Equal(got, want) {
			t.Errorf("%+v: %d rows, which are not the reference's %d: %v", routing, len(got), len(want), err)
		}
	}
}

func TestInspectSeesEveryRound(t *testing.T) {
	table, o := keyed(int64s(100, func(i int) int64 { return int64(i) })), on(columnar.Inner, "key")
	var rows [2]int64
	o.Rounds, o.Inspect = 3, func(left, right *columnar.Table) error {
		rows[0], rows[1] = rows[0]+left.Rows, rows[1]+right.Rows
		return nil
	}
	if (setup{ranks: 1}).expect(t, table, table.NewSlice(0, 40), o); rows != [2]int64{100, 40} {
		t.Errorf("it saw %v rows", rows)
	}
}
