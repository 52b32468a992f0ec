//go:build simgpu

package simgpu

import (
	"runtime/debug"
	"syscall"
	"testing"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

func hostReads(address uintptr) (value byte, ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil }()
	return *(*byte)(native.Pointer(address)), true
}

func TestTheHostCannotReadDeviceMemory(t *testing.T) {
	if !inside(t, "") {
		return
	}
	c := openCard(t, 0)
	device := c.memory(8)
	if _, ok := hostReads(device); ok {
		t.Error("the host read new device memory")
	}
	c.write(device, 1, 7)
	if got := c.read(device); got != 7 {
		t.Errorf("a copy found %d where a kernel wrote 7", got)
	}
	if _, ok := hostReads(device); ok {
		t.Error("the host read device memory after a kernel")
	}
	managed, err := c.AllocateManaged(8)
	succeed(t, err)
	c.write(managed, 1, 9)
	succeed(t, c.Stream().Sync())
	if got, ok := hostReads(managed); got != 9 || !ok {
		t.Errorf("managed memory: %d, %v", got, ok)
	}
}

func TestWorkWithAWrongPointerFails(t *testing.T) {
	pageable := func(c card) uintptr {
		bytes, err := syscall.Mmap(-1, 0, 8, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
		succeed(c.t, err)
		return uintptr(unsafe.Pointer(&bytes[0]))
	}
	for name, test := range map[string]struct {
		want  string
		queue func(c card) error
	}{
		"kernel past the end": {"ILLEGAL_ADDRESS", func(c card) error { c.write(c.memory(80), 11, 1); return nil }},
		"kernel at null":      {"ILLEGAL_ADDRESS", func(c card) error { c.write(0, 1, 1); return nil }},
		"kernel in pageable":  {"ILLEGAL_ADDRESS", func(c card) error { c.write(pageable(c), 1, 1); return nil }},
		"kernel misaligned":   {"MISALIGNED_ADDRESS", func(c card) error { c.write(c.memory(80)+4, 1, 1); return nil }},
		"kernel on another device": {"ILLEGAL_ADDRESS", func(c card) error {
			c.write(openCard(c.t, 1).memory(8), 1, 1)
			return nil
		}},
		"kernel past its shared memory": {"ILLEGAL_ADDRESS", func(c card) error {
			kernel, err := c.Kernel(probePTX(c.t), "reverse")
			succeed(c.t, err)
			return c.Stream().Launch(kernel, 1, 32, 4*31, uint64(c.memory(4*32)), 32)
		}},
		"copy past the end": {"INVALID_VALUE", func(c card) error {
			return c.Stream().Copy(c.memory(8), c.memory(9), 9)
		}},
		"copy from nowhere": {"INVALID_VALUE", func(c card) error { return c.Stream().Copy(c.memory(8), 4096, 8) }},
		"copy from no peer": {"PEER_ACCESS_UNSUPPORTED", func(c card) error {
			return c.Stream().Copy(c.memory(8), openCard(c.t, 1).memory(8), 8)
		}},
		"copy from what is then freed": {"ILLEGAL_ADDRESS", func(c card) error {
			source := c.memory(8)
			succeed(c.t, c.Stream().Copy(c.memory(8), source, 8), c.Free(source))
			return nil
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if !inside(t, "--no-peer") {
				return
			}
			c := openCard(t, 0)
			err := test.queue(c)
			if err == nil {
				err = c.Stream().Sync()
				_, later := c.Allocate(8)
				failWith(t, test.want, later) // a fault in queued work spoils the context
			}
			failWith(t, test.want, err)
		})
	}
}
