//go:build simgpu

package simgpu

// Helpers for the tests that call the simulated driver themselves.

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/native"
)

// inside reports whether the test is running on the simulator. If not, it first
// runs the test again, in a process on such a machine, which must pass.
func inside(t *testing.T, machine string, env ...string) bool {
	t.Helper()
	if os.Getenv("SIMULATED_TEST") == t.Name() {
		return true
	}
	self, err := os.Executable()
	succeed(t, err)
	pattern := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	p := command(t, machine, "", self, "-test.v", "-test.run", pattern)
	p.Dir, p.Env = "", append(append(p.Env, env...), "SIMULATED_TEST="+t.Name())
	contains(t, p.ends(0).stdout, "--- PASS: "+t.Name())
	return false
}

func succeed(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func failWith(t *testing.T, name string, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), "CUDA_ERROR_"+name) {
		t.Errorf("got %v, want CUDA_ERROR_%s", err, name)
	}
}

// A card is an open device whose methods end the test on an error.
type card struct {
	*cuda.Device
	t *testing.T
}

func openCard(t *testing.T, index int) card {
	t.Helper()
	device, err := cuda.Open(index)
	succeed(t, err)
	return card{device, t}
}

func (c card) memory(n int64) uintptr {
	address, err := c.Allocate(n)
	succeed(c.t, err)
	return address
}

func (c card) pinned(n int) ([]byte, uintptr) {
	address, err := c.AllocatePinned(int64(n))
	succeed(c.t, err)
	return unsafe.Slice((*byte)(native.Pointer(address)), n), address
}

func (c card) stream() *cuda.Stream {
	stream, err := c.NewStream()
	succeed(c.t, err)
	return stream
}

// mark returns an event for the work queued so far.
func (c card) mark(stream *cuda.Stream) *cuda.Event {
	event, err := c.NewEvent()
	succeed(c.t, err)
	succeed(c.t, stream.Record(event))
	return event
}

func probePTX(t *testing.T) string {
	ptx, err := os.ReadFile(filepath.Join(root, "internal/driver/cuda/testdata/ptx/probe.ptx"))
	succeed(t, err)
	return string(ptx)
}

// write queues a kernel that sets each of n words to value.
func (c card) write(address uintptr, n int, value byte) {
	kernel, err := c.Kernel(probePTX(c.t), "affine")
	succeed(c.t, err)
	succeed(c.t, c.Stream().Launch(kernel, 1, 256, 0, uint64(address), uint64(n), 0, uint64(value)))
}

// read returns a byte of device memory.
func (c card) read(address uintptr) byte {
	values, host := c.pinned(1)
	succeed(c.t, c.Stream().Copy(host, address, 1), c.Stream().Sync())
	return values[0]
}
