package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A listed file is one file of a table.
type listed struct {
	path    string
	folders []string // between the path as given and the file; Hive columns come from these
}

// list returns the files that path stands for, in order of name, and notes on
// those that it left out.
func list(path string) (found []listed, notes []string, err error) {
	var l lister
	info, err := os.Stat(path)
	switch {
	case err != nil && isGlob(path):
		err = l.addGlob(path)
	case err != nil:
		return nil, nil, pathError(path, err)
	case info.IsDir():
		err = l.add(path, nil, nil)
	case info.Mode().IsRegular():
		return []listed{{path: path}}, nil, nil
	default:
		return nil, nil, fmt.Errorf("%s is a pipe or a device, which several workers cannot each read: save it to a file", path)
	}
	if err != nil {
		return nil, nil, err
	}
	return l.chooseFormat(path)
}

func isGlob(path string) bool { return strings.ContainsAny(path, "*?[") }

// pathError words an error of package os as "path: cause".
func pathError(path string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// isSideFile recognises what writers leave beside their data: _SUCCESS,
// _metadata, .crc files, _temporary folders and the like.
func isSideFile(name string) bool {
	isPartition := strings.Contains(name, "=") && !strings.HasPrefix(name, ".")
	return !isPartition && (strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$")) ||
		strings.HasSuffix(name, ".crc") || strings.HasSuffix(name, "_$folder$")
}

type lister struct{ found []listed }

// add lists a file, or everything below a folder, following links.
func (l *lister) add(path string, folders []string, ancestors []fs.FileInfo) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return pathError(path, err)
	case info.Mode().IsRegular():
		l.found = append(l.found, listed{path, folders})
		return nil
	case !info.IsDir():
		return nil
	case slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
		return fmt.Errorf("%s links back to a folder above it; remove the link", path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return pathError(path, err)
	}
	if len(ancestors) > 0 {
		folders = append(slices.Clip(folders), filepath.Base(path))
	}
	for _, entry := range entries {
		if entry.Name() == "_delta_log" || entry.Name() == ".hoodie" {
			return fmt.Errorf("%s is a Delta or Hudi table, whose files include deleted rows: export it as plain Parquet, or name its files with a glob", path)
		}
		if !isSideFile(entry.Name()) {
			if err := l.add(filepath.Join(path, entry.Name()), folders, append(ancestors, info)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *lister) addGlob(pattern string) error {
	root, rest := splitGlob(pattern)
	if _, err := filepath.Match(strings.Join(rest, "/"), ""); err != nil {
		return fmt.Errorf("%s: no such file, and not a valid glob", pattern)
	}
	matched := map[string]bool{}
	var walk func(path string, folders, rest []string) error
	walk = func(path string, folders, rest []string) error {
		entries, _ := os.ReadDir(path) // what is not a folder has no matches
		if rest[0] == "**" && len(rest) > 1 {
			if err := walk(path, folders, rest[1:]); err != nil {
				return err
			}
		}
		for _, entry := range entries {
			name, child := entry.Name(), filepath.Join(path, entry.Name())
			if ok, _ := filepath.Match(rest[0], name); !ok || isSideFile(name) && name[0] != rest[0][0] {
				continue
			}
			var err error
			switch below := append(slices.Clip(folders), name); {
			case len(rest) == 1 && !matched[child]:
				matched[child] = true
				err = l.addMatch(child, folders, below)
			case len(rest) > 1 && rest[0] != "**":
				err = walk(child, below, rest[1:])
			case len(rest) > 1 && entry.IsDir():
				err = walk(child, below, rest)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if err := walk(root, nil, rest); err != nil {
		return err
	}
	// With **, a file can match by itself and through its folder.
	slices.SortStableFunc(l.found, func(a, b listed) int { return strings.Compare(a.path, b.path) })
	l.found = slices.CompactFunc(l.found, func(a, b listed) bool { return a.path == b.path })
	if len(matched) == 0 {
		return fmt.Errorf("%s: no file matches", pattern)
	}
	return nil
}

func (l *lister) addMatch(path string, ifFile, ifFolder []string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return l.add(path, ifFolder, nil)
	}
	return l.add(path, ifFile, nil)
}

// splitGlob returns the folder before a pattern's first wildcard, and the
// elements from there on.
func splitGlob(pattern string) (root string, rest []string) {
	root = filepath.Clean(pattern)
	for isGlob(root) {
		root, rest = filepath.Dir(root), append([]string{filepath.Base(root)}, rest...)
	}
	return root, rest
}

// chooseFormat keeps the files that hold a table, and refuses a mixture of
// formats, which is more often two copies of a table than two halves.
func (l *lister) chooseFormat(path string) (kept []listed, notes []string, err error) {
	var first format
	for _, file := range l.found {
		kind, err := recognise(file.path)
		switch {
		case err != nil:
			return nil, nil, err
		case kind == unknownFormat:
			notes = append(notes, file.path+" is skipped: it is not named or marked as Parquet, Arrow IPC, CSV or TSV")
		case kept != nil && kind != first:
			return nil, nil, fmt.Errorf("%s holds both %s (%s) and %s (%s): choose one with a glob such as '%s'",
				path, first, kept[0].path, kind, file.path, filepath.Join(filepath.Dir(kept[0].path), "*"+filepath.Ext(kept[0].path)))
		default:
			first, kept = kind, append(kept, file)
		}
	}
	switch {
	case kept != nil:
		return kept, notes, nil
	case l.found == nil:
		return nil, nil, fmt.Errorf("%s holds no data files", path)
	}
	return l.found, nil, nil // text under other names, such as part-00000 or sales.txt
}
