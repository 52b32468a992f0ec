//go:build simgpu

package simgpu

import (
	"encoding/hex"
	"os"
	"os/exec"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

// secondProcess runs a test that is inside the simulator once more, on the same
// machine, and with a message in the variable FROM_FIRST.
func secondProcess(t *testing.T, message string, env ...string) {
	t.Helper()
	second := exec.CommandContext(t.Context(), os.Args[0], os.Args[1:]...)
	second.Env = append(append(os.Environ(), env...), "FROM_FIRST="+message)
	if output, err := second.CombinedOutput(); err != nil {
		t.Fatalf("the second process: %v\n%s", err, output)
	}
}

// The first process exports memory of device 0.
func TestCUDAIPCReachesOnlyPeers(t *testing.T) {
	const islands = "--gpus 4 --island-size 2"
	for name, test := range map[string]struct {
		machine  string
		importer []string
		refusal  string
	}{
		"a peer":             {"", []string{"CUDA_VISIBLE_DEVICES=1"}, ""},
		"the same device":    {"--no-peer", nil, ""},
		"the same instance":  {"--mig", nil, ""},
		"the same island":    {islands, []string{"CUDA_VISIBLE_DEVICES=1"}, ""},
		"another island":     {islands, []string{"CUDA_VISIBLE_DEVICES=2"}, "PEER_ACCESS_UNSUPPORTED"},
		"no peer access":     {"--no-peer", []string{"CUDA_VISIBLE_DEVICES=1"}, "PEER_ACCESS_UNSUPPORTED"},
		"another instance":   {"--mig", []string{"CUDA_VISIBLE_DEVICES=1"}, "INVALID_VALUE"},
		"outside the cgroup": {"", []string{"SIMGPU_CGROUP=1"}, "INVALID_VALUE"},
		"another host":       {"", []string{"SIMGPU_HOST=1"}, "INVALID_VALUE"},
	} {
		t.Run(name, func(t *testing.T) {
			if !inside(t, test.machine) {
				return
			}
			c := openCard(t, 0)
			if text := os.Getenv("FROM_FIRST"); text != "" {
				importAndAnswer(c, text, test.refusal)
				return
			}
			address := c.memory(8)
			handle, err := c.Export(address)
			succeed(t, err, c.Stream().Fill(address, 1, 8), c.Stream().Sync())
			_, err = c.Import(handle)
			failWith(t, "INVALID_CONTEXT", err)
			secondProcess(t, hex.EncodeToString(handle[:]), test.importer...)
			if got := c.read(address); (got == 2) != (test.refusal == "") {
				t.Errorf("the memory holds %d afterwards", got)
			}
		})
	}
}

// importAndAnswer expects that refusal, or else reads 1 with a copy and writes 2 with a kernel.
func importAndAnswer(c card, handle, refusal string) {
	bytes, err := hex.DecodeString(handle)
	succeed(c.t, err)
	address, err := c.Import(cuda.IPCHandle(bytes))
	if refusal != "" {
		failWith(c.t, refusal, err)
		return
	}
	succeed(c.t, err)
	if _, ok := hostReads(address); ok || c.read(address) != 1 {
		c.t.Errorf("the host can read imported memory: %v; a copy finds %d", ok, c.read(address))
	}
	c.write(address, 1, 2)
	succeed(c.t, c.Stream().Sync(), c.Unmap(address))
}

func TestAnExclusiveDeviceTakesOneProcessAtATime(t *testing.T) {
	if !inside(t, "--exclusive") {
		return
	}
	switch os.Getenv("FROM_FIRST") {
	case "held":
		_, err := cuda.Open(0)
		failWith(t, "DEVICE_UNAVAILABLE", err)
		openCard(t, 1)
	case "released":
		openCard(t, 0)
		openCard(t, 1) // which the last process never closed
	default:
		c := openCard(t, 0)
		secondProcess(t, "held")
		succeed(t, c.Close())
		secondProcess(t, "released")
	}
}

func TestProcessesShareADevicesMemory(t *testing.T) {
	if !inside(t, "--memory 100MB --free-memory 70MB") {
		return
	}
	c := openCard(t, 0)
	wantFree := func(want int64) {
		t.Helper()
		if free, total, err := c.MemInfo(); free != want || total != 100e6 || err != nil {
			t.Errorf("%d of %d bytes are free, want %d: %v", free, total, want, err)
		}
	}
	if os.Getenv("FROM_FIRST") == "" {
		c.memory(60e6)
		secondProcess(t, "allocated")
		wantFree(10e6) // the second process's memory went with it
		return
	}
	wantFree(10e6)
	c.memory(40e6)
	wantFree(0)
	_, err := c.Allocate(1)
	failWith(t, "OUT_OF_MEMORY", err)
}
