// Package collective shares small Go values among the ranks of a group, as JSON.
// Every rank must make the same calls in the same order.
package collective

import (
	"encoding/json"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle/group"
)

// AllGather returns every rank's value, in rank order, on every rank.
func AllGather[T any](g *group.Group, mine T) ([]T, error) { return Gather(g, g.Rank(), mine) }

// Gather returns every rank's value, in rank order, on root. The other ranks get
// nil, and are spared the decoding.
func Gather[T any](g *group.Group, root group.Rank, mine T) ([]T, error) {
	encoded, err := json.Marshal(mine)
	if err != nil {
		return nil, err
	}
	all, err := g.AllGather(encoded)
	if err != nil || g.Rank() != root {
		return nil, err
	}
	values := make([]T, len(all))
	for rank, theirs := range all {
		if err := json.Unmarshal(theirs, &values[rank]); err != nil {
			return nil, fmt.Errorf("rank %d is not in step with the others: %w", rank, err)
		}
	}
	return values, nil
}
