package columnar

import (
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/internal/joinkind"
)

// Kind says which rows a join keeps.
type Kind uint8

// The kinds of join.
const (
	Inner Kind = iota // each pair of rows with equal keys
	Left              // those, and left rows that match nothing
	Right             // those, and right rows that match nothing
	Outer             // those, and rows of either side that match nothing
	Semi              // each left row that matches something, once
	Anti              // left rows that match nothing
)

// String gives the name that [ParseKind] takes.
func (k Kind) String() string {
	if int(k) >= len(joinkind.All) {
		return fmt.Sprintf("Kind(%d)", uint8(k))
	}
	return joinkind.All[k].Name
}

// ParseKind reads inner, left, right, outer, semi or anti.
func ParseKind(name string) (Kind, error) {
	var names []string
	for i, kind := range joinkind.All {
		if kind.Name == name {
			return Kind(i), nil
		}
		names = append(names, kind.Name)
	}
	return Inner, fmt.Errorf("unknown kind of join %q: choose from %s", name, strings.Join(names, ", "))
}
