package exchange

import (
	"fmt"
	"iter"
	"slices"

	"github.com/shufflebench/shufflebench/internal/packed"
)

// A countMatrix holds one table's rows by source rank, destination and partition. As in
// MPI_Alltoallv, each rank derives its send and receive offsets from it.
type countMatrix struct {
	route               Route
	partitions, batches int // the first is a multiple of the second
	rotation            uint
	counts              [][]uint32 // [source][destination*partitions + partition]
}

// count returns the count matrix of each table. All tables get the same partitions, of
// a size that suits the largest, and share one pass of the engine and one all-gather.
func count(peers Peers, input packed.Packer, totals []packed.Shape, o Options) ([]countMatrix, error) {
	var largest int64 // the mean rank's rows of one table, after the exchange
	for i, total := range totals {
		if o.Routes[i] != Broadcast {
			total.Rows /= int64(peers.Ranks)
		}
		largest = max(largest, total.Rows)
	}
	destinations := o.Routes[0].destinations(peers.Ranks)
	partitions := inWholeBatches(input.Partitions(largest, destinations), o.Batches, destinations)
	buckets := destinations * partitions
	mine, err := input.Count(buckets, 0)
	if err != nil {
		return nil, err
	}
	all, err := AllGather(peers, slices.Concat(mine...))
	if err != nil {
		return nil, err
	}
	matrices := make([]countMatrix, len(totals))
	for i := range matrices {
		counts := make([][]uint32, peers.Ranks)
		for source, theirs := range all {
			counts[source] = theirs[i*buckets:][:buckets]
		}
		matrices[i] = countMatrix{
			route: o.Routes[i], partitions: partitions, batches: o.Batches, rotation: o.Rotation, counts: counts,
		}
	}
	return matrices, nil
}

// inWholeBatches gives every batch equally many partitions. Each gets a few if there is room,
// since the join learns of repeated keys from how their sizes differ.
func inWholeBatches(partitions, batches, destinations int) int {
	const few = 8
	each := max((partitions+batches-1)/batches, few)
	return batches * min(each, packed.MaxBuckets/destinations/batches)
}

// piece yields each partition of a batch that goes from a rank to a destination, with its
// rows, in the order in which they lie.
func (m countMatrix) piece(batch, source, destination int) iter.Seq2[int, uint32] {
	return func(yield func(int, uint32) bool) {
		each := m.partitions / m.batches
		for i := batch * each; i < (batch+1)*each; i++ {
			partition := int((m.rotation + uint(i)) % uint(m.partitions))
			if !yield(partition, m.counts[source][destination*m.partitions+partition]) {
				return
			}
		}
	}
}

// receiveLayout returns the rows of a batch that come to rank from each rank, itself included,
// and where each of the batch's partitions will lie in its window.
func (m countMatrix) receiveLayout(batch, rank int) (
	receiveCounts []int64, partitions [][]packed.RowRange, err error,
) {
	ranks := len(m.counts)
	receiveCounts, partitions = make([]int64, ranks), make([][]packed.RowRange, m.partitions/m.batches)
	ranges := make([]packed.RowRange, len(partitions)*ranks) // one allocation for all the lists
	for i := range partitions {
		partitions[i] = ranges[i*ranks:][:0:ranks]
	}
	var total int64
	for piece := range ranks {
		source := (firstSource(batch, rank) + piece) % ranks
		destination, ok := m.route.destination(source, rank)
		if !ok {
			continue
		}
		for partition, rows := range m.piece(batch, source, destination) {
			// A batch's partitions are consecutive, so no two leave the same remainder.
			if list := &partitions[partition%len(partitions)]; rows > 0 {
				*list = append(*list, packed.RowRange{Start: uint32(total), Rows: rows})
			}
			receiveCounts[source] += int64(rows)
			total += int64(rows)
		}
	}
	if total > packed.MaxRows {
		return nil, nil, fmt.Errorf("rank %d would receive %d rows of one table, and the limit is %d: use more workers",
			rank, total, int64(packed.MaxRows))
	}
	return receiveCounts, partitions, nil
}

// sendLayout returns the rows that rank's send buffer holds, by batch and then by rank, and each
// bucket's first position: the rows that stay come first, then the send buffer.
func (m countMatrix) sendLayout(rank int) (sendCounts []int64, starts []uint32) {
	ranks := len(m.counts)
	destinations := m.route.destinations(ranks)
	sendCounts, starts = make([]int64, m.batches*ranks), make([]uint32, destinations*m.partitions)
	var position uint32
	place := func(batch, destination int) int64 {
		first := position
		for partition, rows := range m.piece(batch, rank, destination) {
			starts[destination*m.partitions+partition] = position
			position += rows
		}
		return int64(position - first)
	}
	own, _ := m.route.destination(rank, rank)
	for _, batch := range keptOrder(m.batches) {
		place(batch, own)
	}
	for batch := range m.batches {
		for destination := range destinations {
			if destination != own {
				sendCounts[batch*ranks+destination] = place(batch, destination)
			}
		}
	}
	return sendCounts, starts
}
