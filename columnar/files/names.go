package files

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// matches returns the positions of the names that equal name, or, if none
// does, of those that differ from it only as a retyped header would.
func matches(names []string, name string) (positions []int) {
	for i, candidate := range names {
		if candidate == name {
			positions = append(positions, i)
		}
	}
	if positions != nil {
		return positions
	}
	name = fold(name)
	for i, candidate := range names {
		if name != "" && fold(candidate) == name {
			positions = append(positions, i)
		}
	}
	return positions
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKC.String(name))
}

// addNames adds the columns of p that no earlier file had.
func (s *Source) addNames(p *part) {
	earlier := slices.Clip(s.names)
	for _, name := range p.names() {
		if len(matches(earlier, name)) == 0 {
			s.names = append(s.names, name)
		}
	}
}

func (s *Source) has(name string) bool { return len(matches(s.names, name)) > 0 }

func (s *Source) unknownColumn(name string) error {
	return fmt.Errorf("%s has no column %q; its columns are %s", s.path, name, listNames(s.names))
}

// listNames puts quotes around the names that would be unclear without.
func listNames(names []string) string {
	shown := slices.Clone(names)
	for i, name := range shown {
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == ',' || r == ' ' || !unicode.IsPrint(r) }) {
			shown[i] = strconv.Quote(name)
		}
	}
	return strings.Join(shown, ", ")
}

// columnsFlag returns the flag that chooses the given columns, ready for a shell.
func columnsFlag(names []string) string {
	list := strings.Join(names, ",")
	if strings.ContainsFunc(list, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.,", r)
	}) {
		list = "'" + strings.ReplaceAll(list, "'", `'\''`) + "'"
	}
	return "--columns " + strings.NewReplacer("\n", " ", "\r", " ").Replace(list)
}
