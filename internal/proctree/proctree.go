// Package proctree watches and ends all the processes that descend from this one.
package proctree

import (
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// tick is the unit of CPU times in /proc, on every Linux that Go runs on.
const tick = 10 * time.Millisecond

// A Tree is this process's descendants. It is for one goroutine.
type Tree struct {
	// members are those of the last scan, which reads every process of the machine.
	members []procfs.Proc
}

// Adopt makes this process the parent of any descendant whose own parent ends, so that not
// even a daemon leaves the tree.
func Adopt() (*Tree, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("becoming a subreaper: %w", err)
	}
	return &Tree{}, nil
}

// Scan finds the members anew. It leaves out those that have ended.
func (t *Tree) Scan() {
	all, _ := procfs.AllProcs()
	children, ended := map[int][]procfs.Proc{}, map[int]bool{}
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], p)
			// A process shows as a zombie once its first thread has ended.
			ended[p.PID] = stat.State == "Z" && stat.NumThreads <= 1
		}
	}
	t.members = nil
	for found := children[os.Getpid()]; len(found) > 0; found = found[1:] {
		p := found[0]
		found = append(found, children[p.PID]...)
		if !ended[p.PID] {
			t.members = append(t.members, p)
		}
	}
}

// CPUTime returns what the members have used, with the children that they waited for.
func (t *Tree) CPUTime() (used time.Duration) {
	for _, p := range t.members {
		if stat, err := p.Stat(); err == nil {
			used += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * tick
		}
	}
	return used
}

// ResetPeaks sets each member's peak back to what it holds now. Where the kernel refuses,
// the peak stays that of the process's whole life.
func (t *Tree) ResetPeaks() {
	for _, p := range t.members {
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.PID), []byte("5"), 0)
	}
}

// PeakBytes returns the sum of the members' peak resident memory.
func (t *Tree) PeakBytes() (bytes int64) {
	for _, p := range t.members {
		if status, err := p.NewStatus(); err == nil {
			bytes += int64(max(status.VmHWM, status.VmRSS))
		}
	}
	return bytes
}

// Kill ends every descendant, and waits for at most patience until none is left.
func (t *Tree) Kill(patience time.Duration) error {
	// One may start another while the signal is on its way.
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		if t.Scan(); len(t.members) == 0 {
			return nil
		}
		for _, p := range t.members {
			_ = syscall.Kill(p.PID, syscall.SIGKILL) // it may just have ended
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("process %d still runs %v after it was killed", t.members[0].PID, patience)
		}
	}
}

// Reap collects the adopted processes that have ended. Call it only after every exec.Cmd has been waited for.
func Reap() {
	for pid := 1; pid > 0; {
		pid, _ = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
	}
}
