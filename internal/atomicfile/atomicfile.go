// Package atomicfile writes files so that a reader sees the old content or all of
// the new, and tells those that cannot be replaced: pipes, devices, and the files
// behind this process's own descriptors.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// Check reports whether Write could store a file at path, and changes nothing.
func Check(path string) error {
	err := checkWritable(path)
	if err == nil && !IsStream(path) {
		var probe *renameio.PendingFile
		if probe, err = create(path); err == nil {
			err = probe.Cleanup()
		}
	}
	return writeError(path, err)
}

// Write gives the file at path the content that fill writes, and keeps its
// permissions. It follows a symbolic link, and adds to a stream.
func Write(path string, fill func(io.Writer) error) (err error) {
	defer func() { err = writeError(path, err) }()
	if err := checkWritable(path); err != nil {
		return err
	}
	if IsStream(path) {
		stream, err := openStream(path)
		if err != nil {
			return err
		}
		return errors.Join(fill(stream), stream.Close())
	}
	file, err := create(path)
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // The error that matters has been returned.
	if err := fill(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// WriteBytes is Write for content that is at hand.
func WriteBytes(path string, content []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

func checkWritable(path string) error {
	if fd, ok := Descriptor(path); ok {
		mode, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
		if err != nil || mode&unix.O_ACCMODE == unix.O_RDONLY {
			return fmt.Errorf("descriptor %d is not open for writing", fd)
		}
		return nil
	}
	switch info, err := os.Stat(path); {
	case path == "":
		return errors.New("the file name is empty")
	case errors.Is(err, fs.ErrNotExist) && strings.HasSuffix(path, "/"):
		return fmt.Errorf("the folder %s does not exist; name a file", path)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a folder; name a file inside it")
	}
	return unix.Access(path, unix.W_OK)
}

// create makes a hidden file beside the one that path leads to.
func create(path string) (*renameio.PendingFile, error) {
	target := RealPath(path)
	folder := filepath.Dir(target)
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder %s does not exist; create it first", folder)
	}
	return renameio.NewPendingFile(target, renameio.WithTempDir(folder), renameio.WithPermissions(0o666),
		renameio.WithExistingPermissions())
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
