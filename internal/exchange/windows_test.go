package exchange

import (
	"math/rand/v2"
	"testing"
)

// The reference is a buffer whose cells say whose rows they hold. It is filled and read in the
// worst order that the protocol allows: a batch arrives before the last one is consumed.
func TestEveryWindowHoldsItsBatchWhileTheNextArrives(t *testing.T) {
	type owner struct{ batch, source int }
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		ranks, counts := 1+random.IntN(4), make([][]int64, 1+random.IntN(7))
		rank := random.IntN(ranks)
		var kept int64
		var largest [2]int64 // of what arrives in an even and in an odd batch
		for batch := range counts {
			var all int64
			for range ranks {
				n := random.Int64N([]int64{1, 4, 4, 30}[random.IntN(4)])
				counts[batch], all = append(counts[batch], n), all+n
			}
			kept += counts[batch][rank]
			largest[batch%2] = max(largest[batch%2], all-counts[batch][rank])
		}
		a := arrange(counts, rank)
		if a.size > kept+largest[0]+largest[1] {
			t.Fatalf("seed %d: %d cells for %v on rank %d", seed, a.size, counts, rank)
		}

		cells := make([]*owner, a.size)
		each := func(e extent, ownerOf func(piece int) owner, visit func(cell **owner, o owner)) {
			at := e.first
			for piece, n := range e.pieces {
				if o := ownerOf(piece); n != counts[o.batch][o.source] {
					t.Fatalf("seed %d: %+v has %d cells in %v", seed, o, n, counts)
				}
				for end := at + n; at < end; at++ {
					visit(&cells[at], ownerOf(piece))
				}
			}
		}
		window := func(batch int, visit func(cell **owner, o owner)) {
			each(a.windows[batch],
				func(piece int) owner { return owner{batch, (firstSource(batch, rank) + piece) % ranks} }, visit)
		}
		receive := func(cell **owner, o owner) {
			if o.source != rank {
				*cell = &o
			}
		}
		each(a.kept, func(piece int) owner { return owner{keptOrder(len(counts))[piece], rank} },
			func(cell **owner, o owner) { *cell = &o })
		window(0, receive)
		for batch := range counts {
			if batch+1 < len(counts) {
				window(batch+1, receive)
			}
			window(batch, func(cell **owner, o owner) {
				if *cell == nil || **cell != o {
					t.Fatalf("seed %d: a cell of %+v holds %+v, for %v on rank %d", seed, o, *cell, counts, rank)
				}
				*cell = nil // as the check poisons it
			})
		}
	}
}
