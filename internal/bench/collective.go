package bench

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/shuffle/group"
)

// Gather returns every rank's value, in rank order, on every rank. Values travel
// as JSON. It is collective.
func Gather[T any](g *group.Group, mine T) ([]T, error) {
	return gather(g, mine, true)
}

// gather is Gather, except that a rank that does not want the values gets none.
func gather[T any](g *group.Group, mine T, want bool) ([]T, error) {
	encoded, err := json.Marshal(mine)
	if err != nil {
		return nil, err
	}
	all, err := g.AllGather(encoded)
	if err != nil || !want {
		return nil, err
	}
	values := make([]T, len(all))
	for rank, theirs := range all {
		if err := json.Unmarshal(theirs, &values[rank]); err != nil {
			return nil, fmt.Errorf("reading what rank %d sent: %w", rank, err)
		}
	}
	return values, nil
}

// Any reports whether any rank passed true. It is collective.
func (r *Rank) Any(mine bool) (bool, error) {
	votes, err := Gather(r.Group, mine)
	return slices.Contains(votes, true), err
}
