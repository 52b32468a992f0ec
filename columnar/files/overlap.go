package files

import (
	"fmt"
	"path/filepath"
	"strings"
)

// checkApartFrom refuses an output folder that holds a file of the table, or
// whose files would become part of the table when it is next read.
func (s *Source) checkApartFrom(dir string) error {
	output := realPath(dir)
	for _, p := range s.parts {
		if isWithin(realPath(p.path), output) {
			return fmt.Errorf("output %s holds the input %s; name another folder", dir, p.path)
		}
	}
	inside := isWithin(output, realPath(s.path))
	if !exists(s.path) {
		root, pattern := splitGlob(s.path)
		below, ok := strings.CutPrefix(filepath.Join(output, partName(0)), strings.TrimSuffix(realPath(root), "/")+"/")
		inside = ok && globCovers(pattern, strings.Split(below, "/"))
	}
	if inside {
		return fmt.Errorf("output %s would become part of the input %s; name a folder outside it", dir, s.path)
	}
	return nil
}

// realPath makes path absolute and follows the links in the part of it that exists.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(resolved) {
		return resolved
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		return resolved
	}
	return filepath.Join(realPath(filepath.Dir(absolute)), filepath.Base(absolute))
}

func isWithin(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// globCovers reports whether a pattern matches a path or a folder above it.
// Both are split into their elements.
func globCovers(pattern, path []string) bool {
	if len(pattern) == 0 || len(path) == 0 {
		return len(pattern) == 0
	}
	if pattern[0] == "**" {
		return globCovers(pattern[1:], path) || globCovers(pattern, path[1:])
	}
	ok, _ := filepath.Match(pattern[0], path[0])
	return ok && globCovers(pattern[1:], path[1:])
}
