package files

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/shufflebench/shufflebench/columnar/files/internal/csvfile"
	"github.com/shufflebench/shufflebench/internal/escape"
)

// A nameIndex finds columns by name, in constant time.
type nameIndex struct {
	names         []string
	exact, folded map[string][]int
}

func newNameIndex(names ...string) *nameIndex {
	x := &nameIndex{exact: map[string][]int{}, folded: map[string][]int{}}
	for _, name := range names {
		x.add(name)
	}
	return x
}

func (x *nameIndex) add(name string) {
	folded := fold(name)
	x.exact[name], x.folded[folded] = append(x.exact[name], len(x.names)), append(x.folded[folded], len(x.names))
	x.names = append(x.names, name)
}

// matches returns the positions of the names that equal name, or, if none
// does, of those that differ from it only as a retyped header would.
func (x *nameIndex) matches(name string) []int {
	if positions := x.exact[name]; positions != nil {
		return positions
	}
	if name = fold(name); name != "" {
		return x.folded[name]
	}
	return nil
}

func (x *nameIndex) has(name string) bool { return len(x.matches(name)) > 0 }

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(name))
}

// collectNames finds the table's columns, in the order in which its files have them.
// An optional column counts only if it is wanted, or is not optional in another file.
func (s *Source) collectNames(wanted *nameIndex) {
	s.names = newNameIndex()
	for i, p := range s.parts {
		if names := p.names(); i > 0 && slices.Equal(names, s.parts[i-1].index.names) {
			p.index = s.parts[i-1].index // a table may have many thousands of files
		} else {
			p.index = newNameIndex(names...)
		}
	}
	for _, p := range s.parts {
		var added []string
		for position, name := range p.index.names {
			if !s.names.has(name) && (wanted.has(name) || !s.isDispensable(p, position)) {
				added = append(added, name)
			}
		}
		for _, name := range added {
			s.names.add(name)
		}
	}
}

func (s *Source) unknownColumn(name string) error {
	return fmt.Errorf("%s has no column %q; its columns are %s%s",
		s.path, name, listNames(s.names.names), s.whyMissing(name))
}

// whyMissing ends the error about a name that the table lacks.
func (s *Source) whyMissing(name string) string {
	first := s.parts[0]
	switch _, isText := first.file.(*csvfile.File); {
	case isText && !s.dialect.NoHeader:
		return "; if it has no header, give --no-header, and its columns are column_1, column_2 and so on"
	case newNameIndex(first.lostIndex).has(name):
		return fmt.Sprintf(
			"; %q was a pandas RangeIndex, and this file does not have all its rows: save it with index=True",
			first.lostIndex)
	}
	return ""
}

// listNames puts quotes around the names that would be unclear without, and cuts a
// long list short.
func listNames(names []string) string {
	const mostNames, longestName = 200, 100
	shown := slices.Clone(names[:min(len(names), mostNames)])
	for i, name := range shown {
		unclear := func(r rune) bool { return r == ',' || r == ' ' || !unicode.IsPrint(r) }
		if name == "" || len(name) > longestName || strings.ContainsFunc(name, unclear) {
			shown[i] = fmt.Sprintf("%.*q", longestName, name)
		}
	}
	if len(names) > mostNames {
		shown = append(shown, fmt.Sprintf("and %d more", len(names)-mostNames))
	}
	return strings.Join(shown, ", ")
}

// columnsFlag returns the flag that chooses the given columns, ready for a shell.
func columnsFlag(names []string) string {
	return escape.Shell([]string{"--columns", strings.Join(names, ",")})
}
