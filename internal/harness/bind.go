package harness

import (
	"cmp"
	"os"
	"strings"

	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/launch"
)

// bindNear narrows this worker's CPUs to those near its GPU and its network
// devices, before it allocates: staging buffers then come from the memory of
// that socket. Host workers are left alone, since they need every core.
func (r *Rank) bindNear(gpu *cuda.Info) {
	devices := strings.Split(cmp.Or(r.Settings.UCX.NetDevices, os.Getenv("UCX_NET_DEVICES")), ",")
	for _, i := range launch.Interfaces() {
		if devices[0] == "" && i.Address.String() == r.Group.Member(r.Group.Rank()).Address {
			devices[0] = i.Name
		}
	}
	allowed := affinity.Allowed()
	if near := affinity.Near(os.DirFS("/sys"), allowed, gpu.PCIBusID, devices); len(near) < len(allowed) {
		if err := affinity.Set(near); err != nil {
			r.Warnf("rank %d may run far from its GPU: %v", r.Group.Rank(), err)
		}
	}
}
