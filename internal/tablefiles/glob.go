package tablefiles

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

func isGlob(path string) bool { return strings.ContainsAny(path, "*?[") }

// splitGlob returns the folder before a pattern's first wildcard, and the rest as
// doublestar takes it: a brace stands for itself.
func splitGlob(pattern string) (root, rest string) {
	root = filepath.Clean(pattern)
	for isGlob(root) {
		root, rest = filepath.Dir(root), filepath.Join(filepath.Base(root), rest)
	}
	return root, strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(rest)
}

func (l *lister) addGlob(pattern string) error {
	root, rest := splitGlob(pattern)
	// Each element is matched by itself, so that * follows links and **/ does not.
	matches := []string{"."}
	for element := range strings.SplitAfterSeq(rest, "/") {
		if element != "**/" {
			element = strings.TrimSuffix(element, "/")
		}
		var deeper []string
		for _, match := range matches {
			folder := dataFolder{filepath.Join(root, match), element}
			found, err := doublestar.Glob(folder, element, doublestar.WithNoFollow())
			if err != nil {
				return fmt.Errorf("%s: no such file, and not a valid glob", pattern)
			}
			for _, name := range found {
				deeper = append(deeper, filepath.Join(match, name))
			}
		}
		matches = slices.Compact(slices.Sorted(slices.Values(deeper)))
	}
	if len(matches) == 0 {
		return fmt.Errorf("%s: no file matches", pattern)
	}
	for _, match := range matches {
		if err := l.addMatch(filepath.Join(root, match), strings.Split(match, "/")); err != nil {
			return err
		}
	}
	// With **, a file can match by itself and through its folder.
	slices.SortStableFunc(l.found, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	l.found = slices.CompactFunc(l.found, func(a, b File) bool { return a.Path == b.Path })
	if len(l.found) > 0 {
		if err := refuseTableFormatAbove(filepath.Dir(l.found[0].Path)); err != nil {
			l.notes = append(l.notes,
				fmt.Sprintf("%s matches files of a table that keeps deleted rows in them; every row is read", pattern))
		}
	}
	return nil
}

// addMatch adds a file or a folder, which has these names below the glob's root.
func (l *lister) addMatch(path string, names []string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return l.add(path, names[:len(names)-1], nil)
	}
	if err := refuseTableFormatAbove(path); err != nil {
		return err
	}
	return l.add(path, names, nil)
}

// A dataFolder shows a glob's element no side file, unless it asks for one by
// its first character. Unlike os.DirFS, it takes names that are not UTF-8.
type dataFolder struct{ path, element string }

func (d dataFolder) Open(name string) (fs.File, error) { return os.Open(filepath.Join(d.path, name)) }

func (d dataFolder) Stat(name string) (fs.FileInfo, error) {
	return os.Stat(filepath.Join(d.path, name))
}

func (d dataFolder) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(filepath.Join(d.path, name))
	return slices.DeleteFunc(entries,
		func(e fs.DirEntry) bool { return isSideFile(e.Name()) && e.Name()[0] != d.element[0] }), err
}
