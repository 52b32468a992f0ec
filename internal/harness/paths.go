package harness

import (
	"fmt"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// TellsPairsApart reports whether a link's time in an all-to-all among that many
// workers is the link's own. Copies inside one card queue for the same engine,
// and UCX copies the shared memory of one peer after another, so there the time
// would show only a pair's place in the queue.
func TellsPairsApart(l report.Link, workers int) bool {
	inTurn := l.Transport == transport.UCX && l.Medium == report.HostMemory && workers > 2
	return l.Medium != report.SameGPU && !inTurn
}

// pathWarnings returns a warning for each cause that sent GPU buffers through host memory.
func pathWarnings(links []report.Link) (warnings []string) {
	var causes []string
	staged := map[string][]report.Link{}
	for _, l := range links {
		if l.Medium != report.PinnedHost {
			continue
		}
		if staged[l.Detail] == nil {
			causes = append(causes, l.Detail)
		}
		staged[l.Detail] = append(staged[l.Detail], l)
	}
	for _, cause := range causes {
		some := staged[cause]
		warnings = append(warnings, fmt.Sprintf(
			"%d of %d pairs, such as rank %d to %d, went through pinned host memory, which is slower than CUDA IPC: %s",
			len(some), len(links), some[0].From, some[0].To, cause))
	}
	return warnings
}
