package columnar

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
)

// Spread says where a table's rows go.
type Spread uint8

// The ways to spread a table. A join needs both sides ByKey, or one side
// Everywhere and the other to Stay.
const (
	ByKey      Spread = iota // each row to the rank that its key hashes to
	Stay                     // nowhere
	Everywhere               // every row to every rank
)

// Routing is what [Engine.Partition] needs to know of the ranks.
type Routing struct {
	Rank, Ranks int
	Left, Right Spread
	// Turn rotates the order of the partitions in what is sent, and must be the
	// same on all ranks. When it changes from one merge to the next, data left
	// over from the last one cannot pass for this one's.
	Turn uint
	// AllGather gives every rank's bytes, in rank order.
	AllGather func(mine []byte) ([][]byte, error)
}

func (r *Routing) validate() error {
	switch {
	case r.Ranks < 1 || r.Ranks > backend.MaxBuckets:
		return fmt.Errorf("a table can be split among 1 to %d ranks, not %d", backend.MaxBuckets, r.Ranks)
	case r.Rank < 0 || r.Rank >= r.Ranks:
		return fmt.Errorf("rank %d is not one of %d ranks", r.Rank, r.Ranks)
	case r.Left > Everywhere || r.Right > Everywhere || (r.Left == ByKey) != (r.Right == ByKey):
		return fmt.Errorf("either both tables are spread by key or neither is")
	}
	return nil
}

// destinations is how many ranks a spread's hash chooses among.
func (s Spread) destinations(ranks int) int {
	if s == ByKey {
		return ranks
	}
	return 1
}

// share gives which of rank from's destinations reaches rank to, if any does.
func (s Spread) share(from, to int) (destination int, ok bool) {
	if s == ByKey {
		return to, true
	}
	return 0, s == Everywhere || from == to
}

// gather gives every rank's numbers. All ranks must give equally many.
func gather[T uint32 | int64](r *Routing, mine []T) ([][]T, error) {
	message, err := binary.Append(nil, binary.LittleEndian, mine)
	if err != nil {
		return nil, err
	}
	messages, err := r.AllGather(message)
	if err != nil {
		return nil, err
	}
	all := make([][]T, r.Ranks)
	for rank := range all {
		if len(messages) != r.Ranks || len(messages[rank]) != len(message) {
			return nil, errDisagree(r.Rank, rank)
		}
		all[rank] = make([]T, len(mine))
		if _, err := binary.Decode(messages[rank], binary.LittleEndian, all[rank]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func errDisagree(rank, other int) error {
	return fmt.Errorf("ranks %d and %d were given different merges: all must have the same column types, join and kind of engine", rank, other)
}

// An agreement is what all ranks must know before they partition.
type agreement struct {
	partitions int
	hasNulls   [2][]bool // on any rank
}

func (e *Engine) agree(tables [2]*Table, plan *joinPlan, r *Routing) (agreement, error) {
	digest := fnv.New64a()
	fmt.Fprint(digest, plan.Join, r.Left, r.Right, r.Turn, onDevice(e.pool))
	mine := []int64{0, tables[leftSide].Rows, tables[rightSide].Rows}
	for _, table := range tables {
		for i := range table.Columns {
			fmt.Fprint(digest, table.Columns[i].Field.Type.Fingerprint())
			mine = append(mine, table.Columns[i].Validity.Len())
		}
	}
	mine[0] = int64(digest.Sum64())
	all, err := gather(r, mine)
	if err != nil {
		return agreement{}, err
	}
	var rows [2]int64
	hasNulls := make([]bool, len(mine)-3)
	for rank, theirs := range all {
		if theirs[0] != mine[0] {
			return agreement{}, errDisagree(r.Rank, rank)
		}
		rows[leftSide], rows[rightSide] = rows[leftSide]+theirs[1], rows[rightSide]+theirs[2]
		for i, validity := range theirs[3:] {
			hasNulls[i] = hasNulls[i] || validity > 0
		}
	}
	for side, spread := range [2]Spread{r.Left, r.Right} {
		if spread != Everywhere {
			rows[side] /= int64(r.Ranks)
		}
	}
	split := len(tables[leftSide].Columns)
	return agreement{
		partitions: e.backend.Partitions(max(rows[leftSide], rows[rightSide]), r.Left.destinations(r.Ranks)),
		hasNulls:   [2][]bool{hasNulls[:split], hasNulls[split:]},
	}, nil
}
