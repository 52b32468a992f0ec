package exchange

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// agreeOnShapes makes sure that all ranks were given the same job. It returns the
// shapes of the whole tables: their rows on all ranks, and nulls in each column that
// has some on any rank.
func agreeOnShapes(peers Peers, shapes []packed.Shape, kind memory.Kind, o Options) ([]packed.Shape, error) {
	// The message is a digest of the job, then each table's rows and a flag for each column.
	digest, mine := fnv.New64a(), []int64{0}
	fmt.Fprint(digest, o, kind == memory.GPU || kind == memory.Managed)
	for _, shape := range shapes {
		mine = append(mine, shape.Rows)
		for _, column := range shape.Columns {
			fmt.Fprint(digest, column.Field.Type.Fingerprint())
			var hasNulls int64
			if column.HasNulls {
				hasNulls = 1
			}
			mine = append(mine, hasNulls)
		}
	}
	mine[0] = int64(digest.Sum64())
	all, err := AllGather(peers, mine)
	if err != nil {
		return nil, err
	}

	totals := make([]packed.Shape, len(shapes))
	for i, shape := range shapes {
		totals[i].Columns = slices.Clone(shape.Columns)
	}
	for rank, theirs := range all {
		if theirs[0] != mine[0] {
			return nil, errDisagree(peers.Rank, rank)
		}
		theirs = theirs[1:]
		for i := range totals {
			total := &totals[i]
			total.Rows += theirs[0]
			for c, hasNulls := range theirs[1:][:len(total.Columns)] {
				total.Columns[c].HasNulls = total.Columns[c].HasNulls || hasNulls != 0
			}
			theirs = theirs[1+len(total.Columns):]
		}
	}
	return totals, nil
}

// AllGather returns every rank's numbers. All ranks must give equally many.
func AllGather[T uint32 | int64 | uint64](peers Peers, mine []T) ([][]T, error) {
	message, err := binary.Append(nil, binary.LittleEndian, mine)
	if err != nil {
		return nil, err
	}
	messages, err := peers.AllGather(message)
	if err != nil {
		return nil, err
	}
	all := make([][]T, peers.Ranks)
	for rank := range all {
		if len(messages) != peers.Ranks || len(messages[rank]) != len(message) {
			return nil, errDisagree(peers.Rank, rank)
		}
		all[rank] = make([]T, len(mine))
		if _, err := binary.Decode(messages[rank], binary.LittleEndian, all[rank]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func errDisagree(rank, other int) error {
	return fmt.Errorf("ranks %d and %d were given different merges: "+
		"all must have the same column types, join and kind of engine", rank, other)
}
