// Package affinity reads and sets the CPUs that this process may run on, and
// finds the CPUs that are near a device.
package affinity

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// limit is one more than the largest CPU number that a mask can hold.
const limit = int(unsafe.Sizeof(unix.CPUSet{})) * 8

// Allowed returns the CPUs that this process may run on, in order, or nil if
// the kernel does not say.
func Allowed() []int {
	var set unix.CPUSet
	if unix.SchedGetaffinity(os.Getpid(), &set) != nil {
		return nil
	}
	var cpus []int
	for cpu := range limit {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// Set moves every thread of this process onto cpus. Later threads inherit them.
func Set(cpus []int) error {
	var set unix.CPUSet
	for _, cpu := range cpus {
		if cpu >= 0 && cpu < limit {
			set.Set(cpu)
		}
	}
	// A thread that has not been moved yet may start another, so repeat
	// until a pass finds no new one.
	moved := map[string]bool{}
	for before := -1; len(moved) != before; {
		before = len(moved)
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil {
			return fmt.Errorf("listing this process's threads: %w", err)
		}
		for _, thread := range threads {
			id, err := strconv.Atoi(thread.Name())
			if err != nil || moved[thread.Name()] {
				continue
			}
			moved[thread.Name()] = true
			if err := unix.SchedSetaffinity(id, &set); err != nil && !errors.Is(err, unix.ESRCH) {
				return fmt.Errorf("binding to CPUs %s: %w", Format(cpus), err)
			}
		}
	}
	return nil
}

// Parse reads a list in the kernel's form, such as "0-3,8".
func Parse(list string) ([]int, error) {
	var cpus []int
	for part := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(part), "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || first > last || last >= limit {
			return nil, fmt.Errorf("%q is not a list of CPUs below %d, such as 0-3,8", list, limit)
		}
		for cpu := first; cpu <= last; cpu++ {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}

// Format writes an ordered list of CPUs in the form that Parse reads.
func Format(cpus []int) string {
	var parts []string
	for i := 0; i < len(cpus); i++ {
		first := i
		for i+1 < len(cpus) && cpus[i+1] == cpus[i]+1 {
			i++
		}
		part := strconv.Itoa(cpus[first])
		if i > first {
			part += "-" + strconv.Itoa(cpus[i])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}
