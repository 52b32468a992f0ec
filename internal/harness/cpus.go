package harness

import (
	"cmp"
	"runtime"

	"github.com/shufflebench/shufflebench/internal/affinity"
)

// shareCPUs sets CPUs to an equal share of this rank's CPUs among the ranks that may
// also use them, and Threads to asked or, when that is zero, to the same.
func (r *Rank) shareCPUs(asked int) {
	mine, sharing := r.self(), 0
	for _, s := range r.ranks {
		if s.Machine == mine.Machine && len(affinity.Common(s.CPUs, mine.CPUs)) > 0 {
			sharing++
		}
	}
	// GOMAXPROCS follows a container's CPU quota, which the mask does not show.
	cpus := min(len(mine.CPUs), runtime.GOMAXPROCS(0))
	r.CPUs = max(cpus/max(sharing, 1), 1)
	r.Threads = cmp.Or(asked, r.CPUs)
	if sharing*r.Threads > cpus {
		r.Warnf("%d worker threads share %d CPUs on %s, so the times include waiting for a CPU",
			sharing*r.Threads, cpus, r.Group.Member(r.Group.Rank()).Host)
	}
}
