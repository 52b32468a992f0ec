package columnar

import (
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

// A census is every rank's histogram of one table, from which each rank works
// out the same layout: what one rank sends another is that rank's partitions
// end to end, starting with the one that Routing.Turn picks.
type census struct {
	*Routing
	spread     Spread
	partitions int
	counts     [][]uint32 // by rank, then from first on by destination and partition
	first      int
}

// each visits, in the order sent, the partitions that go from a rank to a
// destination of its.
func (c census) each(from, destination int, visit func(partition int, rows uint32)) {
	for i := range uint(c.partitions) {
		partition := int((c.Turn + i) % uint(c.partitions))
		visit(partition, c.counts[from][c.first+destination*c.partitions+partition])
	}
}

// arrivals gives the rows that come from each rank, this one included, and
// where each partition's rows will lie.
func (c census) arrivals() (rows []int64, partitions [][]backend.Span, err error) {
	rows, partitions = make([]int64, c.Ranks), make([][]backend.Span, c.partitions)
	spans := make([]backend.Span, c.partitions*c.Ranks)
	for partition := range partitions {
		partitions[partition] = spans[partition*c.Ranks:][:0:c.Ranks]
	}
	var total int64
	for from := range c.Ranks {
		destination, ok := c.spread.share(from, c.Rank)
		if !ok {
			continue
		}
		c.each(from, destination, func(partition int, n uint32) {
			if n > 0 {
				partitions[partition] = append(partitions[partition], backend.Span{Start: uint32(total), Rows: n})
			}
			rows[from] += int64(n)
			total += int64(n)
		})
	}
	if total > backend.MaxRows {
		return nil, nil, fmt.Errorf("rank %d would receive %d rows of one table, and the limit is %d: use more workers", c.Rank, total, int64(backend.MaxRows))
	}
	return rows, partitions, nil
}

// departures gives the rows that the outbox holds for each rank, and each
// bucket's first position: the rows that stay come first, then the outbox.
func (c census) departures() (rows []int64, starts []uint32) {
	destinations := c.spread.destinations(c.Ranks)
	rows, starts = make([]int64, c.Ranks), make([]uint32, destinations*c.partitions)
	var position uint32
	place := func(destination int) int64 {
		first := position
		c.each(c.Rank, destination, func(partition int, n uint32) {
			starts[destination*c.partitions+partition] = position
			position += n
		})
		return int64(position - first)
	}
	own, _ := c.spread.share(c.Rank, c.Rank)
	place(own)
	for destination := range destinations {
		if destination != own {
			rows[destination] = place(destination)
		}
	}
	return rows, starts
}
