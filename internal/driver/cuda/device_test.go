package cuda_test

import (
	"bytes"
	_ "embed"
	"errors"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/driver/native"
	"github.com/shufflebench/shufflebench/internal/race"
)

//go:embed testdata/ptx/probe.ptx
var probe string

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func kernel(t *testing.T, d *cuda.Device, name string) *cuda.Kernel {
	t.Helper()
	k, err := d.Kernel(probe, name)
	check(t, err)
	return k
}

func allocate(t *testing.T, d *cuda.Device, n int64) uintptr {
	t.Helper()
	address, err := d.Allocate(n)
	check(t, err)
	t.Cleanup(func() { check(t, d.Free(address)) })
	return address
}

// pinned returns n values that both the host and kernels can reach.
func pinned[T any](t *testing.T, d *cuda.Device, n int) ([]T, uintptr) {
	t.Helper()
	address, err := d.AllocatePinned(int64(n) * int64(unsafe.Sizeof(*new(T))))
	check(t, err)
	t.Cleanup(func() { check(t, d.FreePinned(address)) })
	return unsafe.Slice((*T)(native.Pointer(address)), n), address
}

func TestGPUDescribesItself(t *testing.T) {
	d := cudatest.Device(t)
	info := d.Info()
	free, total, err := d.MemInfo()
	version, versionErr := cuda.DriverVersion()
	check(t, err, versionErr, d.StartProfiler(), d.StopProfiler())
	t.Logf("%+v, CUDA %s, %s", info, version, cuda.Binding)
	form := regexp.MustCompile(`^(GPU|MIG)-[0-9a-f-]{36} [0-9a-f:.]{12,} \d\d\.\d+$`)
	if !form.MatchString(info.UUID + " " + info.PCIBusID + " " + version) {
		t.Error("the UUID, the bus ID or the version is malformed")
	}
	if info.Name == "" || info.Major < 7 || info.Multiprocessors < 1 || info.SharedBytesPerBlock < 48<<10 {
		t.Error("the description is implausible")
	}
	if free <= 0 || free > total || total != info.TotalBytes {
		t.Errorf("%d bytes are free of %d", free, total)
	}
	if found, err := cuda.Resolve(info.UUID); err != nil || found != info {
		t.Errorf("its UUID resolves to %+v, %v", found, err)
	}
}

func TestGPUKernelGetsItsArgumentsFromAnyGoroutine(t *testing.T) {
	d := cudatest.Device(t)
	const goroutines, n = 8, 1000
	k, s := kernel(t, d, "affine"), d.Stream()
	out := allocate(t, d, goroutines*n*8)
	var running sync.WaitGroup
	for g := range uint64(goroutines) {
		running.Go(func() {
			for range 50 {
				if err := s.Launch(k, 4, 256, 0, uint64(out)+g*n*8, n, 1<<40+g, 0x700+g); err != nil {
					t.Error(err)
				}
				runtime.Gosched()
			}
		})
	}
	running.Wait()
	values, host := pinned[uint64](t, d, goroutines*n)
	check(t, s.Copy(host, out, goroutines*n*8), s.Sync())
	for i, got := range values {
		g, row := uint64(i/n), uint64(i%n)
		if want := row*(1<<40+g) + g; got != want {
			t.Fatalf("value %d of goroutine %d is %#x, want %#x", row, g, got, want)
		}
	}
}

func TestGPUKernelMayUseAllSharedMemory(t *testing.T) {
	d := cudatest.Device(t)
	k, s, most := kernel(t, d, "reverse"), d.Stream(), d.Info().SharedBytesPerBlock
	values, out := pinned[uint32](t, d, most/4)
	for _, n := range []int{256, most / 4, 512} {
		check(t, s.Launch(k, 1, 256, 4*n, uint64(out), uint64(n)), s.Sync())
		if values[0] != uint32(n-1) || values[n-1] != 0 {
			t.Errorf("%d words came back from %d to %d", n, values[0], values[n-1])
		}
	}
}

func TestGPUEventOrdersTwoStreams(t *testing.T) {
	d := cudatest.Device(t)
	const n = 32<<20 + 3
	main, memory := d.Stream(), allocate(t, d, n)
	values, host := pinned[byte](t, d, n)
	side, err := d.NewStream()
	start, startErr := d.NewEvent()
	filled, filledErr := d.NewEvent()
	check(t, err, startErr, filledErr)
	check(t, main.Record(start))
	for v := range byte(20) {
		check(t, main.Fill(memory, v, n))
	}
	check(t, main.Record(filled), side.Wait(filled), side.Copy(host, memory, n), side.Sync(), filled.Sync())
	if count := bytes.Count(values, []byte{19}); count != n {
		t.Errorf("%d of %d bytes are from the last fill", count, n)
	}
	streamDone, err := side.Done()
	eventDone, eventErr := filled.Done()
	elapsed, elapsedErr := filled.Since(start)
	check(t, err, eventErr, elapsedErr, start.Close(), filled.Close(), side.Close())
	if !streamDone || !eventDone || elapsed <= 0 {
		t.Errorf("stream done %v, event done %v, after %v", streamDone, eventDone, elapsed)
	}
}

func TestGPUQueueingAllocatesNothing(t *testing.T) {
	d := cudatest.Device(t)
	s, memory := d.Stream(), allocate(t, d, 4096)
	event, err := d.NewEvent()
	check(t, err)
	allocations := testing.AllocsPerRun(50, func() {
		err = errors.Join(s.Launch(kernel(t, d, "affine"), 1, 32, 0, uint64(memory), 32, 1, 1),
			s.Launch(kernel(t, d, "nothing"), 1, 1, 0), s.Fill(memory, 1, 64), s.Copy(memory+64, memory, 64),
			s.Record(event), s.Wait(event), s.Sync())
	})
	check(t, err, event.Close())
	if allocations > 0 && !race.Enabled {
		t.Errorf("%v allocations a round", allocations)
	}
}

func TestGPUFailuresAreErrors(t *testing.T) {
	d := cudatest.Device(t)
	if _, err := d.Allocate(4 * d.Info().TotalBytes); !cuda.IsOutOfMemory(err) {
		t.Errorf("four times the GPU: %v", err)
	}
	_, err := d.Kernel(probe, "absent")
	if err == nil || !strings.Contains(err.Error(), "absent") ||
		!strings.Contains(err.Error(), "CUDA_ERROR_NOT_FOUND") {
		t.Errorf("an unknown kernel: %v", err)
	}
	err = d.Stream().Launch(kernel(t, d, "nothing"), 1, 5000, 0)
	if err == nil || !strings.Contains(err.Error(), "5000 threads") {
		t.Errorf("too many threads: %v", err)
	}
	second, err := cuda.Open(0)
	check(t, err)
	check(t, second.Close(), second.Close())
	if second.Stream().Sync() == nil {
		t.Error("a closed device still works")
	}
	check(t, d.Stream().Launch(kernel(t, d, "nothing"), 1, 1, 0), d.Stream().Sync())
}
