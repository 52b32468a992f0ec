// Package cudatest gives tests a GPU, or skips them and says what is missing.
package cudatest

import (
	"os"
	"sync"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

// Require skips the test when there is no GPU. With SHUFFLEBENCH_REQUIRE_GPU=1
// it fails the test instead. It makes no context.
func Require(t testing.TB) {
	t.Helper()
	if _, err := cuda.Devices(); err != nil {
		Missing(t, "a GPU", err)
	}
}

// Missing ends a GPU test that lacks something, in the way that Require does.
// On the simulator, where NCCL and UCX's CUDA support cannot work, it always skips.
func Missing(t testing.TB, what string, why error) {
	t.Helper()
	if os.Getenv("SHUFFLEBENCH_REQUIRE_GPU") == "1" && !Simulated() {
		t.Fatalf("needs %s: %v", what, why)
	}
	t.Skipf("needs %s: %v", what, why)
}

// Simulated reports whether the GPUs are those of ci/sim-gpu.sh, on which large sizes are slow.
func Simulated() bool {
	devices, err := cuda.Devices()
	return err == nil && devices[0].Name == "Simulated GPU"
}

// Size returns a test's usual size, or on the simulator the small one.
func Size[T any](usual, small T) T {
	if Simulated() {
		return small
	}
	return usual
}

// RequireReal is Require for a test that the simulator cannot serve. It skips there, with the reason.
func RequireReal(t testing.TB, why string) {
	t.Helper()
	Require(t)
	if Simulated() {
		t.Skipf("needs a real GPU: %s", why)
	}
}

// Index returns the GPU that a rank has on a node: the ranks take them in turn.
// It is 0 when there is none.
func Index(rank int) int {
	devices, _ := cuda.Devices()
	return rank % max(len(devices), 1)
}

// shared holds the devices that are open, by index.
var shared = struct {
	sync.Mutex
	devices map[int]*cuda.Device
}{devices: map[int]*cuda.Device{}}

// Device returns the first GPU, after Require. All tests of a process share
// it, because making a context is slow, so they must not close it.
func Device(t testing.TB) *cuda.Device {
	t.Helper()
	return DeviceOf(t, 0)
}

// DeviceOf is Device for the GPU that Index gives a rank.
func DeviceOf(t testing.TB, rank int) *cuda.Device {
	t.Helper()
	Require(t)
	shared.Lock()
	defer shared.Unlock()
	index := Index(rank)
	if shared.devices[index] == nil {
		device, err := cuda.Open(index)
		if err != nil {
			t.Fatal(err)
		}
		shared.devices[index] = device
	}
	return shared.devices[index]
}
