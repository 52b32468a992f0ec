package tablefiles

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
)

// Members returns a test of whether a file is one of a table's, or would be read as
// one once it is written. A table that cannot be listed has no files yet.
func Members(table string) func(path string) bool {
	files, _, _ := List(table)
	var infos []os.FileInfo
	for _, file := range files {
		info, _ := os.Stat(file.Path) // SameFile is false for nil
		infos = append(infos, info)
	}
	anyName := len(files) > 0 && files[0].Format == Unknown
	root, pattern := table, "**"
	if _, err := os.Stat(table); err != nil && isGlob(table) {
		root, pattern = splitGlob(table)
	}
	root = atomicfile.RealPath(root)
	return func(path string) bool {
		info, err := os.Stat(path)
		if err == nil && slices.ContainsFunc(infos, func(i os.FileInfo) bool { return os.SameFile(i, info) }) {
			return true
		}
		below, err := filepath.Rel(root, atomicfile.RealPath(path))
		if below == "." {
			return true
		}
		if err != nil || !filepath.IsLocal(below) || slices.ContainsFunc(strings.Split(below, "/"), isSideFile) {
			return false
		}
		// A glob takes what it matches, and all below that.
		matches := doublestar.MatchUnvalidated(pattern, below) || doublestar.MatchUnvalidated(pattern+"/**", below)
		return matches && (anyName || formatByName(below) != Unknown)
	}
}

// IsWithin reports whether path is folder or lies below it, links followed.
func IsWithin(path, folder string) bool {
	relative, err := filepath.Rel(atomicfile.RealPath(folder), atomicfile.RealPath(path))
	return err == nil && filepath.IsLocal(relative)
}
