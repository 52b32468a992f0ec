package slab

import (
	"os"
	"sync/atomic"
)

// ignoreFree holds for the whole process, like the figure that it overrules:
// transports and engines make pools of their own.
var ignoreFree atomic.Bool

// IgnoreFreeMemory says whether HostRoom may pass over the host's figure of free
// memory. Linux answers a real shortage by killing a process, so this one then
// asks to be the first.
func IgnoreFreeMemory(ignore bool) {
	if ignoreFree.Store(ignore); ignore {
		_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // a sandbox may lack it
	}
}

// HostRoom returns how much more host memory a pool that holds some already may take.
func HostRoom(held int64) (int64, error) {
	if !ignoreFree.Load() {
		return Available(Host, nil)
	}
	total, err := Total(Host, nil)
	return total - held, err
}
