package exchange

import "slices"

// Batches and their windows
//
// A join takes one table, so the rows of a batch must lie together: those that stayed, and those
// that arrive. That stretch of the receive buffer is the batch's window. Two fixed buffers that take
// turns would need the rows that stay to be copied in, which with two ranks is half of all rows.
// Here they are scattered to the middle, even batches from the left and odd ones from the right,
// and what arrives is put on their outer side: first in a margin, and from then on over the batches
// that have been consumed. With four batches, of which k0 to k3 stay and r0 to r3 arrive:
//
//	after the scatter  |margin| k0 | k2 | k3 | k1 |margin|
//	window 0           |  r0  | k0 |
//	window 1                                 | k1 |  r1  |
//	window 2                |  r2  | k2 |
//	window 3                            | k3 |  r3  |
//
// A window overlaps only those two or more before it, so one can be filled while the last is read.
// The text of strings is arranged in the same way, in bytes. A single batch is the whole buffer.

// An extent is consecutive pieces, in rows or in bytes.
type extent struct {
	first  int64
	pieces []int64
}

// An arrangement is the layout of a receive buffer.
type arrangement struct {
	size    int64
	kept    extent   // its pieces are the batches, in [keptOrder]
	windows []extent // by batch; their pieces are the ranks, from [firstSource] on
}

// keptOrder lists the batches as their rows that stay lie: 0, 2, 4 and so on, then the odd ones backwards.
func keptOrder(batches int) []int {
	order := make([]int, batches)
	for batch := range batches {
		if batch%2 == 0 {
			order[batch/2] = batch
		} else {
			order[batches-1-batch/2] = batch
		}
	}
	return order
}

// firstSource is the rank, mod their number, whose piece is first in a window. That puts rank's own
// last in an even batch, and first in an odd one.
func firstSource(batch, rank int) int { return rank + 1 - batch%2 }

// arrange lays out what comes to rank, given by batch and then by source.
func arrange(counts [][]int64, rank int) (a arrangement) {
	arriving := make([]int64, len(counts))
	var margins, kept [2]int64 // by end: left for even batches, and right for odd ones
	for batch, bySource := range counts {
		for source, n := range bySource {
			if source != rank {
				arriving[batch] += n
			}
		}
		end := batch % 2
		margins[end] = max(margins[end], arriving[batch]-kept[end])
		kept[end] += bySource[rank]
	}
	a.size, a.kept.first = margins[0]+kept[0]+kept[1]+margins[1], margins[0]
	for _, batch := range keptOrder(len(counts)) {
		a.kept.pieces = append(a.kept.pieces, counts[batch][rank])
	}

	left, right := margins[0], a.size-margins[1] // the bounds of what is kept for later batches
	for batch, bySource := range counts {
		first := firstSource(batch, rank) % len(bySource)
		window := extent{pieces: slices.Concat(bySource[first:], bySource[:first])}
		if batch%2 == 0 {
			window.first, left = left-arriving[batch], left+bySource[rank]
		} else {
			right -= bySource[rank]
			window.first = right
		}
		a.windows = append(a.windows, window)
	}
	return a
}
