package shuffle_test

import (
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/shuffle"
)

func TestEachRoundAndBatchHasItsExchangeAndTransfers(t *testing.T) {
	table := keyed(int64s(3000, func(i int) int64 { return int64(i) }))
	err := setup{ranks: 3}.run(func(r rank) error {
		var transfers []shuffle.Transfer
		o := on(columnar.Inner, "key")
		o.Rounds, o.Batches = 2, 3
		o.OnTransfer = func(transfer shuffle.Transfer) { transfers = append(transfers, transfer) }
		result, err := r.merge(table, table, o)
		if err != nil {
			return err
		}
		defer result.Release()

		parts := map[string][][2]int{}
		for _, span := range result.Spans {
			parts[span.Phase] = append(parts[span.Phase], [2]int{span.Round, span.Batch})
			within := func(transfer shuffle.Transfer) bool {
				return transfer.Start.Equal(span.Start) && !transfer.End.After(span.End)
			}
			if span.Phase == "exchange" && !slices.ContainsFunc(transfers, within) {
				t.Errorf("%+v holds none of %+v", span, transfers)
			}
		}
		want := [][2]int{{1, 1}, {1, 2}, {1, 3}, {2, 1}, {2, 2}, {2, 3}}
		if !slices.Equal(parts["exchange"], want) || !slices.Equal(slices.Compact(parts["join"]), want) ||
			parts["spill"][0] != [2]int{} || parts["partition"][0] != [2]int{1, 0} {
			t.Errorf("the rounds and batches are %v", parts)
		}
		for _, link := range result.Links {
			sum := shuffle.Link{Peer: link.Peer, Sent: link.Sent}
			for _, transfer := range transfers {
				if transfer.Peer == link.Peer {
					sum.Received, sum.Elapsed = sum.Received+transfer.Bytes, sum.Elapsed+transfer.Elapsed
				}
			}
			if sum != link {
				t.Errorf("the transfers add up to %+v, and the link is %+v", sum, link)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
