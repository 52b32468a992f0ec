package verify

import (
	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/internal/datagen"
)

// keeps says which rows are in the output of a join.
type keeps struct {
	pairs   bool    // each pair of rows with equal keys; only then are there right columns
	matched [2]bool // by side, each row that has a partner, once
	lone    [2]bool // by side, each row that has none
}

// kinds is the check's statement of the kinds of join. It repeats columnar.Kind
// on purpose: a mistake there must not also change what is expected.
var kinds = map[columnar.Kind]keeps{
	columnar.Inner: {pairs: true},
	columnar.Left:  {pairs: true, lone: [2]bool{leftSide: true}},
	columnar.Right: {pairs: true, lone: [2]bool{rightSide: true}},
	columnar.Outer: {pairs: true, lone: [2]bool{leftSide: true, rightSide: true}},
	columnar.Semi:  {matched: [2]bool{leftSide: true}},
	columnar.Anti:  {lone: [2]bool{leftSide: true}},
}

// mayBroadcast reports whether every rank can hold a side's whole table. It
// cannot if a row is output on its own, since several ranks could output it.
func (k keeps) mayBroadcast(side datagen.Side) bool { return !k.matched[side] && !k.lone[side] }
