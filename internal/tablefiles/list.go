// Package tablefiles finds the files that the path of a table stands for, and their
// format. It reads no more of them than their first and last bytes.
package tablefiles

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A File is one file of a table.
type File struct {
	Path    string
	Format  Format
	Folders []string // between the path as given and the file; Hive columns come from these
}

// List returns the files that path stands for, in order of name, and notes on
// those that it left out.
func List(path string) (found []File, notes []string, err error) {
	var l lister
	info, err := os.Stat(path)
	switch {
	case err != nil && isGlob(path):
		err = l.addGlob(path)
	case err != nil:
		return nil, nil, PathError(path, err)
	case info.IsDir():
		if err = refuseTableFormatAbove(path); err == nil {
			err = l.add(path, nil, nil)
		}
	case info.Mode().IsRegular():
		format, err := recognise(path)
		return []File{{Path: path, Format: format}}, nil, err
	default:
		return nil, nil, fmt.Errorf(
			"%s is a pipe or a device, which several workers cannot each read: save it to a file", path)
	}
	if err != nil {
		return nil, nil, err
	}
	return l.chooseFormat(path)
}

// Unfinished names the file that marks a folder whose parts are being replaced. It is
// named like a part but is no Parquet, so that no other reader takes the folder either.
const Unfinished = "part-unfinished.parquet"

// PathError words an error of package os as "path: cause".
func PathError(path string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// isSideFile recognises what writers leave beside their data: _SUCCESS,
// _metadata, .crc files, _temporary folders and the like.
func isSideFile(name string) bool {
	isPartition := strings.Contains(name, "=") && !strings.HasPrefix(name, ".")
	isHidden := strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$")
	return isHidden && !isPartition || strings.HasSuffix(name, ".crc") || strings.HasSuffix(name, "_$folder$")
}

type lister struct {
	found []File
	notes []string
}

// add lists a file, or everything below a folder, following links.
func (l *lister) add(path string, folders []string, ancestors []fs.FileInfo) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return PathError(path, err)
	case info.Mode().IsRegular():
		l.found = append(l.found, File{Path: path, Folders: folders})
		return nil
	case !info.IsDir():
		return nil
	case slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
		return fmt.Errorf("%s links back to a folder above it; remove the link", path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return PathError(path, err)
	}
	if err := refuseTableFormat(path); err != nil {
		return err
	}
	if len(ancestors) > 0 {
		folders = append(slices.Clip(folders), filepath.Base(path))
	}
	for _, entry := range entries {
		if !isSideFile(entry.Name()) {
			if err := l.add(filepath.Join(path, entry.Name()), folders, append(ancestors, info)); err != nil {
				return err
			}
		}
	}
	return nil
}

// chooseFormat keeps the files that hold a table, and refuses a mixture of
// formats, which is more often two copies of a table than two halves.
func (l *lister) chooseFormat(path string) (kept []File, notes []string, err error) {
	for _, file := range l.found {
		switch file.Format, err = recognise(file.Path); {
		case err != nil:
			return nil, nil, err
		case filepath.Base(file.Path) == Unfinished:
			return nil, nil, fmt.Errorf("%s is in the middle of being replaced, or its run was killed then: "+
				"run merge-bench with that --output again", filepath.Dir(file.Path))
		case file.Format == Unknown:
			notes = append(notes, file.Path+" is skipped: it is not named or marked as Parquet, Arrow IPC, CSV or TSV")
		case kept != nil && file.Format != kept[0].Format:
			first := kept[0]
			glob := filepath.Join(filepath.Dir(first.Path), "*"+filepath.Ext(first.Path))
			return nil, nil, fmt.Errorf("%s holds both %s (%s) and %s (%s): choose one with a glob such as '%s'",
				path, first.Format, first.Path, file.Format, file.Path, glob)
		default:
			kept = append(kept, file)
		}
	}
	switch {
	case kept != nil:
		return kept, append(l.notes, notes...), nil
	case l.found == nil:
		return nil, nil, fmt.Errorf("%s holds no data files", path)
	}
	return l.found, l.notes, nil // text under other names, such as part-00000 or sales.txt
}
