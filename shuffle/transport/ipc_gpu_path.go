package transport

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// noCUDAIPCVariable, set to 1, sends all device buffers through pinned memory.
const noCUDAIPCVariable = "SHUFFLEBENCH_NO_CUDA_IPC"

// probeBytes is how much of a peer's probe is read to prove a path.
const probeBytes = 4 << 10

// probeByte fills a rank's probe. It is neither of the values that a failed
// read over PCIe returns, 0 and 255.
func probeByte(rank group.Rank) byte { return byte(1 + rank%254) }

// newProbe makes the GPU memory that peers try CUDA IPC on. The handle is zero
// where the driver has no CUDA IPC at all.
func (t *ipc) newProbe() (probe *slab.Slab, handle slab.Handle, err error) {
	if probe, err = slab.New(slab.GPU, t.device, gpuPage, true); err != nil {
		return nil, handle, fmt.Errorf("allocating GPU memory to try CUDA IPC with: %w", err)
	}
	err = memory.Fill(memory.WrapDevice(t.options.Device, probe.Address(), probeBytes), probeByte(t.group.Rank()))
	if exported, _, exportErr := probe.Export(); exportErr == nil {
		handle = exported
	}
	return probe, handle, err
}

// tryCUDAIPC returns "" if this rank can read the peer's GPU memory directly,
// and otherwise the cause, with the cure where there is one.
func (t *ipc) tryCUDAIPC(peer group.Rank, probe slab.Handle, scratch uintptr) string {
	mine, theirs := t.rankInfos[t.group.Rank()], t.rankInfos[peer]
	otherGPU := mine.GPU != theirs.GPU
	switch {
	case os.Getenv(noCUDAIPCVariable) == "1":
		return noCUDAIPCVariable + " is 1"
	case !probe.OnDevice():
		return "the driver offers no CUDA IPC"
	case otherGPU && (strings.HasPrefix(mine.GPU, "MIG-") || strings.HasPrefix(theirs.GPU, "MIG-")):
		return "CUDA IPC does not cross MIG instances"
	case t.lacksPeerAccess(peer):
		return "the GPUs have no peer access; choose GPUs that `nvidia-smi topo -p2p r` marks OK"
	case otherGPU && mine.Process == theirs.Process:
		return "CUDA IPC does not work within a process; give each GPU a process of its own"
	}
	err := t.readProbe(peer, probe, scratch)
	if err == nil {
		return ""
	}
	cure := "in containers, share the IPC and PID namespaces"
	if _, hidden := cuda.Resolve(theirs.GPU); hidden != nil {
		cure = "let each worker see the other's GPU: under Slurm, add --gres-flags=allow-task-sharing " +
			"or use --gpus-per-node in place of --gpus-per-task"
	} else if errors.Is(err, errWrongProbe) {
		cure = "turn off PCIe ACS and the IOMMU"
	}
	return fmt.Sprintf("%v; %s", err, cure)
}

var errWrongProbe = errors.New("a copy from the peer's GPU brought wrong bytes")

// readProbe copies a peer's probe to scratch on this GPU, as a message would
// travel, and checks it. That a handle opens is no proof: PCIe switches can
// grant peer access and then lose the data.
func (t *ipc) readProbe(peer group.Rank, probe slab.Handle, scratch uintptr) error {
	mapped, err := slab.Import(probe, -1, t.device)
	if err != nil {
		return err
	}
	arrived := make([]byte, probeBytes)
	onGPU := memory.WrapDevice(t.options.Device, scratch, probeBytes)
	err = cmp.Or(
		memory.Copy(onGPU, memory.WrapDevice(t.options.Device, mapped.Address(), probeBytes)),
		memory.Copy(memory.Wrap(arrived), onGPU),
		mapped.Close())
	if err == nil && bytes.Count(arrived, []byte{probeByte(peer)}) != probeBytes {
		return errWrongProbe
	}
	return err
}

// prepareLinks gives each link what its device buffers need. obstacles holds
// every rank's results of tryCUDAIPC, and a pair is staged if either found one.
func (t *ipc) prepareLinks(obstacles []map[group.Rank]string, failed pairErrors) {
	self, oneGPU := t.group.Rank(), true
	var links []*ipcLink
	for _, l := range t.links {
		if l != nil && failed[l.peer] == nil {
			low, high := min(self, l.peer), max(self, l.peer)
			l.obstacle = cmp.Or(obstacles[low][high], obstacles[high][low])
			oneGPU = oneGPU && t.Path(l.peer).Medium == SameGPU
			links = append(links, l)
		}
	}
	if oneGPU {
		return
	}
	for _, l := range links {
		var err error
		if l.in.queue, err = newCopyQueue(t.device); err == nil && l.staged() {
			l.out.bounce, err = newBounceBuffer(slab.Pinned, t.device, t.peers)
		}
		if err != nil {
			failed[l.peer] = err
		}
	}
}
