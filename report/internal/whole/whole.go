// Package whole writes files so that a reader never sees a part of one.
package whole

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Check reports whether Write could store a file at path, and changes nothing.
func Check(path string) error {
	target, info, err := destination(path)
	if err != nil || isStream(info) {
		return writeError(path, err)
	}
	probe, err := createBeside(target)
	if err != nil {
		return writeError(path, err)
	}
	return writeError(path, errors.Join(probe.Close(), os.Remove(probe.Name())))
}

// Write atomically gives the file at path the content that fill writes.
func Write(path string, fill func(io.Writer) error) (err error) {
	defer func() { err = writeError(path, err) }()
	target, info, err := destination(path)
	if err != nil {
		return err
	}
	if isStream(info) {
		stream, err := os.OpenFile(target, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(fill(stream), stream.Close())
	}
	file, err := createBeside(target)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if info != nil {
		if err := file.Chmod(info.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := fill(file); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return os.Rename(file.Name(), target)
}

// destination follows links from path and describes what is there now; info
// is nil when nothing is.
func destination(path string) (target string, info fs.FileInfo, err error) {
	if path == "" {
		return "", nil, errors.New("the file name is empty")
	}
	info, err = os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if link, err := os.Readlink(path); err == nil {
			if !filepath.IsAbs(link) {
				link = filepath.Join(filepath.Dir(path), link)
			}
			return destination(link)
		}
		return path, nil, nil
	case err != nil:
		return "", nil, err
	case info.IsDir():
		return "", nil, errors.New("it is a folder; name a file inside it")
	}
	if err := unix.Access(path, unix.W_OK); err != nil || isStream(info) {
		return path, info, err
	}
	target, err = filepath.EvalSymlinks(path)
	return target, info, err
}

func isStream(info fs.FileInfo) bool { return info != nil && !info.Mode().IsRegular() }

// createBeside makes a hidden file in target's folder, with the permissions
// that the umask gives a new file.
func createBeside(target string) (*os.File, error) {
	folder := filepath.Dir(target)
	file, err := os.OpenFile(filepath.Join(folder, ".shufflebench-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if _, missing := os.Stat(folder); err != nil && missing != nil {
		return nil, fmt.Errorf("the folder %s does not exist; create it first", folder)
	}
	return file, err
}

// writeError names the user's path in place of the temporary file's.
func writeError(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
