package columnar

import (
	"fmt"
	"slices"
	"strings"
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

var kindNames = []string{"inner", "left", "right", "outer", "semi", "anti"}

// String gives the name that [ParseKind] takes.
func (k Kind) String() string {
	if int(k) >= len(kindNames) {
		return fmt.Sprintf("Kind(%d)", uint8(k))
	}
	return kindNames[k]
}

// ParseKind reads inner, left, right, outer, semi or anti.
func ParseKind(name string) (Kind, error) {
	index := slices.Index(kindNames, name)
	if index < 0 {
		return Inner, fmt.Errorf("unknown kind of join %q: choose from %s", name, strings.Join(kindNames, ", "))
	}
	return Kind(index), nil
}

// pairs is whether the output has the right table's columns.
func (k Kind) pairs() bool { return k != Semi && k != Anti }

// keepsLeft is whether left rows that match nothing are output.
func (k Kind) keepsLeft() bool { return k == Left || k == Outer || k == Anti }

// keepsRight is whether right rows that match nothing are output.
func (k Kind) keepsRight() bool { return k == Right || k == Outer }
