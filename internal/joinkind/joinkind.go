// Package joinkind states what each kind of join keeps, and so what it may
// broadcast. The check has a statement of its own.
package joinkind

// The two sides of a join, as indexes.
const (
	Left = iota
	Right
)

// A Kind says which rows a join outputs.
type Kind struct {
	Name string
	// Pairs is whether it outputs each pair of rows with equal keys. Only then does
	// the output have the right table's columns.
	Pairs bool
	// Matched and Unmatched say, by side, whether it outputs by itself, and once, each
	// row that has a partner, and each that has none.
	Matched, Unmatched [2]bool
}

// All is indexed by columnar.Kind.
var All = [...]Kind{
	{Name: "inner", Pairs: true},
	{Name: "left", Pairs: true, Unmatched: [2]bool{Left: true}},
	{Name: "right", Pairs: true, Unmatched: [2]bool{Right: true}},
	{Name: "outer", Pairs: true, Unmatched: [2]bool{Left: true, Right: true}},
	{Name: "semi", Matched: [2]bool{Left: true}},
	{Name: "anti", Unmatched: [2]bool{Left: true}},
}

// Of describes a columnar.Kind. An unknown one keeps nothing.
func Of[K ~uint8](kind K) Kind {
	if int(kind) >= len(All) {
		return Kind{}
	}
	return All[kind]
}

// KeepsAlone reports whether any row of a side is output by itself, so that the
// join must know which of them matched.
func (k Kind) KeepsAlone(side int) bool { return k.Matched[side] || k.Unmatched[side] }

// MayFilter reports whether a side's rows that have no partner may be dropped before the join.
func (k Kind) MayFilter(side int) bool { return !k.Unmatched[side] }

// Filtered returns the side to filter, given the rows of each, of a kind that may filter one.
func (k Kind) Filtered(rows [2]int64) int {
	if !k.MayFilter(Right) || k.MayFilter(Left) && rows[Left] > rows[Right] {
		return Left
	}
	return Right
}

// MayBroadcast reports whether every rank may hold a copy of a side. A rank sees
// only some of a row's partners, so it cannot decide on a row that is kept alone.
func (k Kind) MayBroadcast(side int) bool { return !k.KeepsAlone(side) }
