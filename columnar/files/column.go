package files

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/text"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// A column is one chosen column of a table, across its files.
type column struct {
	field     arrow.Field
	key       bool
	positions []int          // in each part
	texts     []*text.Column // for each part, if the values are written as text
	// stated has each part's type otherwise. It is the null type where a part's own
	// does not count, because it has no value.
	stated []arrow.DataType
	int96  int96Column
	// confused names two folders whose values would be one in any type but text.
	confused string
}

// An unusableError is about a column that the merge could do without.
type unusableError struct {
	name  string
	cause error
}

func (e *unusableError) Error() string { return e.cause.Error() }

// choose sets the columns to read. It passes over names in o.Columns that the
// table lacks, since they may belong to the other side of a merge.
func (s *Source) choose(o Options) error {
	return withCure(s.chooseUsable(o), o, s)
}

// chooseUsable chooses what it can, and returns the columns that it could not.
func (s *Source) chooseUsable(o Options) []error {
	given := make([]string, len(s.names.names))
	for _, name := range slices.Concat(o.Columns, o.Keys) {
		for _, i := range s.names.matches(name) {
			given[i] = name
		}
	}
	for _, key := range o.Keys {
		if !slices.Contains(given, key) {
			return []error{s.unknownColumn(key)}
		}
	}
	var failures []error
	for i, name := range s.names.names {
		if given[i] == "" && o.Columns != nil {
			continue
		}
		c := &column{key: given[i] != "" && slices.Contains(o.Keys, given[i])}
		if given[i] != "" {
			name = given[i]
		}
		switch err := s.resolve(c, name); {
		case err == nil:
			s.columns = append(s.columns, c)
		case c.key:
			return []error{err}
		default:
			failures = append(failures, &unusableError{name, err})
		}
	}
	return failures
}

// withCure returns the first failure. If leaving columns out would cure them
// all, it adds the --columns that does.
func withCure(failures []error, o Options, sources ...*Source) error {
	var usable []string
	unusable, listed := newNameIndex(), map[string]bool{}
	for _, failure := range failures {
		e, ok := errors.AsType[*unusableError](failure)
		if !ok {
			return failure
		}
		unusable.add(e.name)
	}
	if len(failures) == 0 {
		return nil
	}
	for _, s := range sources {
		for _, c := range s.columns {
			if !c.key && !unusable.has(c.field.Name) && !listed[c.field.Name] {
				usable, listed[c.field.Name] = append(usable, c.field.Name), true
			}
		}
	}
	if usable == nil {
		usable = o.Keys
	}
	if usable == nil {
		return failures[0]
	}
	return fmt.Errorf("%w; leave it out with %s", failures[0], columnsFlag(usable))
}

// resolve finds the named column in every file, and a type for them all.
func (s *Source) resolve(c *column, name string) error {
	c.field = arrow.Field{Name: name, Type: arrow.Null, Nullable: true}
	for _, p := range s.parts {
		positions := p.index.matches(name)
		switch {
		case len(positions) == 0:
			return fmt.Errorf("%s has no column %q, which other files of %s have", p.path, name, s.path)
		case len(positions) > 1:
			return fmt.Errorf("%s has %d columns named %q or nearly so, and they need names of their own",
				p.path, len(positions), name)
		}
		field, values := p.fields[positions[0]], p.text(positions[0])
		if _, ok := vector.WidthOf(field.Type); !ok {
			return fmt.Errorf("%s: column %q is %s, which cannot be merged",
				p.path, name, describeUnsupported(field.Type))
		}
		if len(c.positions) > 0 && (values != nil) != (c.texts != nil) {
			return fmt.Errorf("column %q is a folder name for only one of %s and %s", name, s.parts[0].path, p.path)
		}
		if c.positions = append(c.positions, positions[0]); values != nil {
			if doubt := values.Doubt(); doubt != "" && c.key {
				return fmt.Errorf("%s: key %q is ambiguous: %s", p.path, name, doubt)
			}
			c.texts = append(c.texts, values)
		}
	}
	if c.texts == nil {
		return s.resolveStated(c)
	}
	s.tellNullsApart(c)
	c.field.Type = text.Type(c.texts, false)
	if c.confused = s.confusion(c, c.field.Type); c.confused != "" {
		c.field.Type = arrow.BinaryTypes.String
	}
	return nil
}

func describeUnsupported(t arrow.DataType) string {
	if _, nested := vector.ValueType(t).(arrow.NestedType); nested {
		return "nested (a " + vector.ValueType(t).Name() + ")"
	}
	return "of type " + t.String()
}
