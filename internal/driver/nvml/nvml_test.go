package nvml

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

func open(t *testing.T, gpu cuda.Info) *Device {
	t.Helper()
	if err := load(); err != nil {
		cudatest.Missing(t, "NVML", err)
	}
	d, err := Open(gpu.UUID)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestGPUReadingsAreReal(t *testing.T) {
	gpu := cudatest.Device(t)
	began := time.Now()
	d := open(t, gpu.Info())
	t.Logf("starting NVML took %v", time.Since(began))
	version, err := DriverVersion()
	if t.Log("driver", version); err != nil || !regexp.MustCompile(`^\d{3,}\.\d+`).MatchString(version) {
		t.Errorf("the driver's version is %q, %v", version, err)
	}

	const size = 64 << 20
	buffer, err := gpu.Allocate(size)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = gpu.Free(buffer) }()
	began = time.Now()
	before := d.Read()
	t.Logf("before the work, in %v: %+v", time.Since(began), before)
	for time.Since(began) < 500*time.Millisecond {
		if err := gpu.Stream().Fill(buffer, 1, size); err != nil {
			t.Fatal(err)
		}
		if err := gpu.Stream().Sync(); err != nil {
			t.Fatal(err)
		}
	}
	after := d.Read()
	elapsed := time.Since(began)
	t.Logf("after %v of work: %+v", elapsed, after)

	for name, mhz := range map[string][2]int{
		"SM": {after.SMMHz, after.MaxSMMHz}, "memory": {after.MemoryMHz, after.MaxMemoryMHz},
	} {
		if now, most := mhz[0], mhz[1]; now < 200 || now > most+most/20 || most > 30_000 {
			t.Errorf("the %s clock is %d of %d MHz", name, now, most)
		}
	}
	if _, counted := after.Throttled[PowerLimit]; !counted {
		t.Error("no counter of the time at the power limit")
	}
	for cause, total := range after.Throttled {
		if added := total - before.Throttled[cause]; added < 0 || added > elapsed+time.Second {
			t.Errorf("the counter of %s moved by %v in %v", cause, added, elapsed)
		}
	}
	if after.Processes < 1 {
		t.Error("NVML does not list this process, so launches here cannot count other programs")
	}
}

func TestGPUPairsHaveOneInterconnectBothWays(t *testing.T) {
	cudatest.Require(t)
	gpus, _ := cuda.Devices()
	first := open(t, gpus[0])
	if _, err := Open("GPU-00000000-0000-0000-0000-000000000000"); err == nil {
		t.Error("opened a GPU that does not exist")
	}
	for _, gpu := range gpus[1:] {
		peer := open(t, gpu)
		there, back := first.Interconnect(peer), peer.Interconnect(first)
		t.Log("0 to", gpu.Index, strconv.Quote(there))
		if there != back || there == "" && !strings.HasPrefix(gpu.UUID, "MIG-") {
			t.Errorf("GPU 0 and %d are wired by %q and %q", gpu.Index, there, back)
		}
	}
}
