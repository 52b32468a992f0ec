package files

import (
	"fmt"
	"slices"
)

// A Pair names the two tables of a merge. Paths and names are as for [Open].
type Pair struct {
	Left, Right     string
	LeftOn, RightOn []string // the keys, pair by pair
	Columns         []string // the only other columns to read, from whichever sides have them; nil means all
	Dialect         Dialect  // for the text files of both
}

// OpenPair opens both tables of a merge. A key that is written as text, in CSV
// or in a folder name, gets a type that agrees with the other side's: if one
// side has 007, both sides' keys stay text.
func OpenPair(p Pair) (left, right *Source, err error) {
	defer keepToOneLine(&err)
	if len(p.LeftOn) != len(p.RightOn) {
		return nil, nil, fmt.Errorf("the left table has %d keys and the right has %d", len(p.LeftOn), len(p.RightOn))
	}
	leftOptions := Options{Keys: p.LeftOn, Columns: p.Columns, Dialect: p.Dialect}
	rightOptions := Options{Keys: p.RightOn, Columns: p.Columns, Dialect: p.Dialect}
	if left, err = find(p.Left, leftOptions); err != nil {
		return nil, nil, err
	}
	if right, err = find(p.Right, rightOptions); err != nil {
		return nil, nil, err
	}
	for _, name := range p.Columns {
		if !left.names.has(name) && !right.names.has(name) {
			return nil, nil, fmt.Errorf("neither table has a column %q; %s has %s; %s has %s",
				name, left.path, listNames(left.names.names), right.path, listNames(right.names.names))
		}
	}
	failures := slices.Concat(left.chooseUsable(leftOptions), right.chooseUsable(rightOptions))
	if err := withCure(failures, leftOptions, left, right); err != nil {
		return nil, nil, err
	}
	for i := range p.LeftOn {
		if err := agree(left.key(p.LeftOn[i]), right.key(p.RightOn[i])); err != nil {
			return nil, nil, err
		}
	}
	left.noteColumns()
	right.noteColumns()
	shown := left.Notes()
	right.notes = slices.DeleteFunc(right.notes, func(note string) bool { return slices.Contains(shown, note) })
	return left, right, nil
}
