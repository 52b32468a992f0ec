package transport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/shuffle/group"
)

func (t *ucxTransport) Path(peer group.Rank) Path {
	lanes := t.links[peer].lanes
	mode := "tags"
	if t.options.UCX.ActiveMessages {
		mode = "active messages"
	}
	if t.options.UCX.ErrorHandling {
		mode += ", error handling"
	}
	// UCX lists cuda_ipc for any process of the host, and tries peer access only
	// when it sends. So the lane proves no path between two GPUs.
	usable := lanes
	if t.lacksPeerAccess(peer) {
		isIPC := func(lane string) bool { return strings.HasPrefix(lane, "cuda_ipc/") }
		usable = slices.DeleteFunc(slices.Clone(lanes), isIPC)
	}
	self := t.group.Rank()
	medium := laneMedium(usable, t.rankInfos[self].GPU, t.rankInfos[peer].GPU, t.sameMachine(self, peer))
	return Path{
		Transport: UCX,
		Medium:    medium,
		Inferred:  medium == PeerGPU,
		Detail:    fmt.Sprintf("UCX %s, %s, lanes %s", t.version, mode, strings.Join(lanes, " ")),
	}
}

// laneMedium returns what large messages cross, given a pair's lanes and the
// UUIDs of its GPUs. It goes by the lanes, because settings can send neighbours
// over a network, and UCX can find shared memory between two containers.
func laneMedium(lanes []string, myGPU, theirGPU string, sameMachine bool) Medium {
	has := func(transports ...string) bool {
		return slices.ContainsFunc(lanes, func(lane string) bool {
			transport, _, _ := strings.Cut(lane, "/")
			return slices.Contains(transports, transport)
		})
	}
	onGPUs := myGPU != "" && theirGPU != ""
	switch {
	case onGPUs && has("cuda_ipc") && myGPU == theirGPU:
		return SameGPU
	case onGPUs && has("cuda_ipc"):
		return PeerGPU
	case has("posix", "sysv", "xpmem"), !onGPUs && has("cma", "knem"):
		return HostMemory
	case sameMachine && has("tcp"):
		return Loopback
	}
	return Network
}
