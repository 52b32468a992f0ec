package atomicfile

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// RealPath returns the absolute path, without links, at which a file written to
// path would lie. Neither the file nor its folder has to exist.
func RealPath(path string) string {
	hops := follow(path)
	return hops[len(hops)-1]
}

// follow returns path and then what each link on from it leads to, all in real folders.
func follow(path string) (hops []string) {
	const mostLinks = 40 // as in Linux
	for len(hops) < mostLinks {
		// Cleaning the path first would get "link/.." wrong.
		folder, name := filepath.Split(strings.TrimRight(path, "/"))
		if !filepath.IsAbs(path) {
			here, _ := os.Getwd()
			folder = here + "/" + folder
		}
		if resolved, err := filepath.EvalSymlinks("/" + folder); err == nil {
			folder = resolved
		} else if _, missing := os.Lstat(folder); os.IsNotExist(missing) {
			folder = RealPath(folder)
		}
		hops = append(hops, filepath.Join(folder, name))
		link, err := os.Readlink(hops[len(hops)-1])
		if err != nil {
			break
		}
		if path = link; !filepath.IsAbs(link) {
			path = folder + "/" + link
		}
	}
	return hops
}

// SameFile reports whether two paths lead to one file, or will once it is made.
func SameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA != nil && errB != nil {
		return RealPath(a) == RealPath(b)
	}
	return os.SameFile(infoA, infoB)
}

// Descriptor returns the descriptor of this process that path stands for: by a name
// such as /dev/stdout or /dev/fd/3, or as the file that its output is redirected to.
// Replacing such a file would erase what it holds, and lose all later output.
func Descriptor(path string) (fd int, ok bool) {
	descriptors := RealPath("/proc/self/fd") + "/"
	for _, hop := range follow(path) {
		if fd, err := strconv.Atoi(strings.TrimPrefix(hop, descriptors)); err == nil {
			return fd, true
		}
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		for _, fd := range []int{unix.Stdout, unix.Stderr} {
			if SameFile(path, descriptors+strconv.Itoa(fd)) {
				return fd, true
			}
		}
	}
	return 0, false
}

// IsStream reports whether Write adds to path instead of replacing it.
func IsStream(path string) bool {
	_, isDescriptor := Descriptor(path)
	info, err := os.Stat(path)
	return isDescriptor || err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

func openStream(path string) (*os.File, error) {
	fd, ok := Descriptor(path)
	if !ok {
		return os.OpenFile(path, os.O_WRONLY, 0)
	}
	// Unlike opening the path again, a duplicate shares the position in the file.
	duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(duplicate), path), nil
}
