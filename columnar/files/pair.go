package files

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/csvfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/text"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// A Pair names the two tables of a merge. Paths and names are as for [Open].
type Pair struct {
	Left, Right     string
	LeftOn, RightOn []string // the keys, pair by pair
	Columns         []string // the only other columns to read, from whichever sides have them; nil means all
}

// OpenPair opens both tables of a merge. A key that is written as text, in CSV
// or in a folder name, gets a type that agrees with the other side's: if one
// side has 007, both sides' keys stay text.
func OpenPair(p Pair) (left, right *Source, err error) {
	if len(p.LeftOn) != len(p.RightOn) {
		return nil, nil, fmt.Errorf("the left table has %d keys and the right has %d", len(p.LeftOn), len(p.RightOn))
	}
	if left, err = find(p.Left, p.LeftOn); err != nil {
		return nil, nil, err
	}
	if right, err = find(p.Right, p.RightOn); err != nil {
		return nil, nil, err
	}
	for _, name := range p.Columns {
		if !left.has(name) && !right.has(name) {
			return nil, nil, fmt.Errorf("neither table has a column %q; %s has %s; %s has %s",
				name, left.path, listNames(left.names), right.path, listNames(right.names))
		}
	}
	leftOptions := Options{Keys: p.LeftOn, Columns: p.Columns}
	failures := slices.Concat(left.chooseUsable(leftOptions), right.chooseUsable(Options{Keys: p.RightOn, Columns: p.Columns}))
	if err := withCure(failures, leftOptions, left, right); err != nil {
		return nil, nil, err
	}
	for i := range p.LeftOn {
		if err := agree(left.key(p.LeftOn[i]), right.key(p.RightOn[i])); err != nil {
			return nil, nil, err
		}
	}
	left.noteText()
	right.noteText()
	right.notes = slices.DeleteFunc(right.notes, func(note string) bool { return slices.Contains(left.notes, note) })
	return left, right, nil
}

// A key is a key column and its table.
type key struct {
	*column
	source *Source
}

func (s *Source) key(name string) key {
	return key{s.columns[slices.IndexFunc(s.columns, func(c *column) bool { return c.field.Name == name })], s}
}

// agree settles the types of a pair of keys. Two stated types are left for the
// join to compare or refuse.
func agree(a, b key) error {
	switch {
	case a.texts != nil && b.texts != nil:
		common := text.Type(slices.Concat(a.texts, b.texts), false)
		if common.ID() == arrow.STRING {
			a.noteBecomingText(b)
			b.noteBecomingText(a)
		}
		a.field.Type, b.field.Type = common, common
	case a.texts != nil:
		return a.follow(b)
	case b.texts != nil:
		return b.follow(a)
	}
	return nil
}

// follow gives a key written as text a type that can meet other's stated type.
func (k key) follow(other key) error {
	stated := vector.ValueType(other.field.Type)
	_, isText := stated.(arrow.BinaryDataType)
	switch own := k.field.Type.ID(); {
	case stated.ID() == arrow.NULL:
	case isText || stated.ID() == arrow.FIXED_SIZE_BINARY:
		k.field.Type = arrow.BinaryTypes.String
	case own == arrow.STRING:
		return fmt.Errorf("key %q of %s is text%s, but key %q of %s is %s: correct such values, or store both keys as text",
			k.field.Name, k.source.path, k.whyText(), other.field.Name, other.source.path, stated)
	case arrow.IsDecimal(stated.ID()):
		k.field.Type = text.Type(k.texts, true)
	case own == arrow.FLOAT64 && stated.ID() == arrow.FLOAT32: // 0.1 is another number in each
		k.field.Type = stated
	}
	return nil
}

func (k key) whyText() string {
	for i, values := range k.texts {
		switch misfit, _ := values.Misfit(); {
		case misfit.Value == "":
		case k.source.parts[i].path == k.source.path:
			return fmt.Sprintf(" because of %s", misfit)
		default:
			return fmt.Sprintf(" because of %s in %s", misfit, k.source.parts[i].path)
		}
	}
	return ""
}

func (k key) noteBecomingText(other key) {
	if own := k.field.Type.ID(); own != arrow.STRING && own != arrow.NULL {
		k.source.notes = append(k.source.notes, fmt.Sprintf("%s: key %q is compared as text, not as %s, since key %q of %s is %s%s",
			k.source.path, k.field.Name, k.field.Type, other.field.Name, other.source.path, other.field.Type, other.whyText()))
	}
}

// noteText notes the columns that stay text although they look like something
// else, and the text keys in which a word such as NA was taken for a null.
func (s *Source) noteText() {
	for _, c := range s.columns {
		for i, values := range c.texts {
			if c.field.Type.ID() != arrow.STRING {
				break
			}
			p := s.parts[i]
			note := func(format string, about any) {
				s.notes = append(s.notes, fmt.Sprintf("%s: column %q "+format, p.path, c.field.Name, about))
			}
			if doubt := values.Doubt(); doubt != "" {
				note("is kept as text: %s", doubt)
			}
			if misfit, stray := values.Misfit(); stray {
				note("is kept as text because of %s", misfit)
			}
			if file, ok := p.file.(*csvfile.File); ok && c.key && p.partition(c.positions[i]) == nil {
				if word, found := file.FirstNullWord(c.positions[i]); found {
					note("has %s, which is read as a null", word)
				}
			}
		}
	}
}
