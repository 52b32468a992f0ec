package harness

import (
	"slices"

	"github.com/shufflebench/shufflebench/internal/collective"
)

// Any reports whether any rank passed true. It is collective.
func (r *Rank) Any(mine bool) (bool, error) {
	votes, err := collective.AllGather(r.Group, mine)
	return slices.Contains(votes, true), err
}
