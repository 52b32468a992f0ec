package files

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
	"github.com/shufflebench/shufflebench/internal/tablefiles"
)

// A result is many files, and a run that is killed while it moves them one by one
// leaves some that read as a whole table. So the staging folder moves beside the output
// folder, and the kernel swaps the two in one step.
//
// That cannot be done to a mount point, on NFS, or without the right to write in the
// folder above, and it must not be done to the working directory or to a folder with
// hidden folders in it. There the parts do move one by one, behind a marker that makes
// every reader fail. The next run that claims the folder finishes what the marker says.

func (o *Output) staging() string { return filepath.Join(o.real, stagingName) }
func (o *Output) marker() string  { return filepath.Join(o.real, tablefiles.Unfinished) }

// twin is where the staging folder waits for the swap, and the earlier result after it.
func (o *Output) twin() string {
	return filepath.Join(filepath.Dir(o.real), fmt.Sprintf("%s-%08x", stagingName, crc32.ChecksumIEEE([]byte(o.real))))
}

// Commit puts the parts of ranks 0 to workers-1 in place of any earlier result. Whether
// it fails or the process is killed, no reader takes a part of either for the whole.
func (o *Output) Commit(workers int) (err error) {
	defer keepToOneLine(&err)
	if o.lock == nil {
		return fmt.Errorf("output %s was already committed or discarded", o.dir)
	}
	defer o.Discard()
	if err := o.checkReplaceable(); err != nil {
		return err
	}
	if err := o.keepOnlyParts(workers); err != nil {
		return fmt.Errorf("output %s is not written: %w", o.dir, err)
	}
	swapped, err := o.swap()
	if err == nil && !swapped {
		if err = atomicfile.WriteBytes(o.marker(), fmt.Append(nil, workers)); err == nil {
			err = o.finishInPlace()
		}
	}
	if err != nil {
		return fmt.Errorf("output %s is not written: %w", o.dir, err)
	}
	o.created = nil
	return nil
}

// keepOnlyParts requires that the staging folder has every rank's part, and removes the rest.
func (o *Output) keepOnlyParts(workers int) error {
	for rank := range workers {
		if !exists(filepath.Join(o.staging(), partName(rank))) {
			return fmt.Errorf("the part of rank %d is missing", rank)
		}
	}
	return removeOthers(o.staging(), workers, func(string) bool { return true })
}

// removeOthers removes the files of dir that are ours, except the parts of that many workers.
func removeOthers(dir string, workers int, isOurs func(path string) bool) error {
	kept := map[string]bool{}
	for rank := range workers {
		kept[partName(rank)] = true
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); !kept[entry.Name()] && entry.Type().IsRegular() && isOurs(path) {
			err = cmp.Or(err, os.Remove(path))
		}
	}
	return err
}

// swap reports whether it could exchange the folders. If not, the parts are still staged.
func (o *Output) swap() (bool, error) {
	// The lock moves with the folder, so the new one needs its own.
	lock, err := os.Open(o.staging())
	if err != nil {
		return false, err
	}
	defer lock.Close()
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) // see claim
	if atomicfile.SameFile(o.real, ".") || o.resemble() != nil || os.Rename(o.staging(), o.twin()) != nil {
		return false, nil
	}
	if unix.Renameat2(unix.AT_FDCWD, o.twin(), unix.AT_FDCWD, o.real, unix.RENAME_EXCHANGE) != nil {
		return false, os.Rename(o.twin(), o.staging())
	}
	os.RemoveAll(o.twin()) // or the next run does
	return true, nil
}

// resemble gives the staging folder the output folder's owner, permissions and hidden files.
func (o *Output) resemble() error {
	info, err := o.lock.Stat()
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	chownErr := os.Chown(o.staging(), int(owner.Uid), int(owner.Gid))
	if err := cmp.Or(chownErr, os.Chmod(o.staging(), info.Mode())); err != nil {
		return err
	}
	entries, err := os.ReadDir(o.real)
	for _, entry := range entries {
		if name := entry.Name(); name[0] == '.' && name != stagingName {
			// Link fails for a folder.
			err = cmp.Or(err, os.Link(filepath.Join(o.real, name), filepath.Join(o.staging(), name)))
		}
	}
	return err
}

// finishInPlace moves the staged parts in if there is a marker, which holds their
// number. It can be repeated from any point.
func (o *Output) finishInPlace() error {
	text, err := os.ReadFile(o.marker())
	workers, notOurs := strconv.Atoi(string(text))
	if err != nil || notOurs != nil {
		return nil //nolint:nilerr // There is nothing to finish.
	}
	for rank := range workers {
		err := os.Rename(filepath.Join(o.staging(), partName(rank)), filepath.Join(o.real, partName(rank)))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := removeOthers(o.real, workers, isResultPart); err != nil {
		return err
	}
	return os.Remove(o.marker())
}
