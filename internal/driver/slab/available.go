package slab

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

// Available returns how many more bytes of a kind could be allocated now.
func Available(kind Kind, device *cuda.Device) (int64, error) {
	if kind == Host || kind == Pinned {
		return hostAvailable(os.DirFS("/"))
	}
	free, _, err := device.MemInfo()
	if kind == Managed {
		free = max(free-managedMargin, 0)
	}
	return free, err
}

// Total returns the size of the memory that a kind comes from.
func Total(kind Kind, device *cuda.Device) (int64, error) {
	if kind == Host || kind == Pinned {
		return hostTotal(os.DirFS("/"))
	}
	_, total, err := device.MemInfo()
	return total, err
}

// hostAvailable returns MemAvailable, or less if a control group that holds
// this process has less room.
func hostAvailable(root fs.FS) (int64, error) {
	return hostFigure(root, "MemAvailable", controlGroup.room)
}

// hostTotal returns MemTotal, or the lowest limit of such a control group.
func hostTotal(root fs.FS) (int64, error) {
	return hostFigure(root, "MemTotal", controlGroup.limit)
}

func hostFigure(root fs.FS, name string, ofGroup func(controlGroup, fs.FS) (int64, bool)) (int64, error) {
	kilobytes, ok := field(read(root, "proc/meminfo"), name+":")
	if !ok {
		return 0, fmt.Errorf("cannot tell how much memory is free: no %s in /proc/meminfo; is /proc mounted?", name)
	}
	least := kilobytes << 10
	for _, group := range controlGroups(root) {
		if n, limited := ofGroup(group, root); limited {
			least = min(least, n)
		}
	}
	return least, nil
}

// A controlGroup is a folder with the files of the memory controller.
type controlGroup struct {
	folder   string
	version2 bool
}

func (g controlGroup) limit(root fs.FS) (n int64, limited bool) {
	file := "memory.limit_in_bytes"
	if g.version2 {
		file = "memory.max"
	}
	n, err := strconv.ParseInt(read(root, path.Join(g.folder, file)), 10, 64)
	return n, err == nil // else no such file, or "max"
}

// room returns the limit less what is in use. Cached files do not count as in
// use, since the kernel drops them before it kills anything.
func (g controlGroup) room(root fs.FS) (n int64, limited bool) {
	usageFile, prefix := "memory.usage_in_bytes", "total_"
	if g.version2 {
		usageFile, prefix = "memory.current", ""
	}
	limit, limited := g.limit(root)
	if !limited {
		return 0, false
	}
	usage, _ := strconv.ParseInt(read(root, path.Join(g.folder, usageFile)), 10, 64)
	statistics := read(root, path.Join(g.folder, "memory.stat"))
	active, _ := field(statistics, prefix+"active_file")
	inactive, _ := field(statistics, prefix+"inactive_file")
	return max(limit-max(usage-active-inactive, 0), 0), true
}

// controlGroups lists this process's memory control groups and their ancestors,
// as far up as they are mounted.
func controlGroups(root fs.FS) []controlGroup {
	var groups []controlGroup
	membership := read(root, "proc/self/cgroup")
	for line := range strings.Lines(read(root, "proc/self/mountinfo")) {
		before, after, _ := strings.Cut(line, " - ")
		mount, system := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(system) < 3 {
			continue
		}
		version2 := system[0] == "cgroup2"
		if !version2 && (system[0] != "cgroup" || !hasMemory(system[2])) {
			continue
		}
		// A container mounts only its own part of the tree.
		below, inside := strings.CutPrefix(memberOf(membership, version2), mount[3])
		if !inside {
			below = ""
		}
		for below = path.Clean("/" + below); ; below = path.Dir(below) {
			groups = append(groups, controlGroup{path.Join(".", mount[4], below), version2})
			if below == "/" {
				break
			}
		}
	}
	return groups
}

func memberOf(membership string, version2 bool) string {
	for line := range strings.Lines(membership) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) == 3 && (version2 && parts[0] == "0" || !version2 && hasMemory(parts[1])) {
			return parts[2]
		}
	}
	return ""
}

func hasMemory(controllers string) bool {
	return slices.Contains(strings.Split(controllers, ","), "memory")
}

// read returns a file's text, or nothing if it cannot be read.
func read(root fs.FS, name string) string {
	text, _ := fs.ReadFile(root, name)
	return strings.TrimSpace(string(text))
}

// field returns the number that follows name at the start of a line.
func field(text, name string) (n int64, found bool) {
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line, name+" "); ok {
			_, err := fmt.Sscan(value, &n)
			return n, err == nil
		}
	}
	return 0, false
}
