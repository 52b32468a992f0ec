// Package memory provides buffers that know where they live, in host or GPU
// memory, and pools to allocate them from.
package memory

import (
	"fmt"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
)

// A Kind says where memory lives.
type Kind uint8

const (
	// Host is ordinary memory.
	Host = Kind(slab.Host)
	// Pinned is page-locked host memory, which a GPU reaches at the same address.
	Pinned = Kind(slab.Pinned)
	// GPU is a device's own memory.
	GPU = Kind(slab.GPU)
	// Managed is CUDA managed memory. It is treated as device memory, and a pool
	// never takes more of it than the GPU has free.
	Managed = Kind(slab.Managed)
)

// String returns "host", "pinned", "GPU" or "managed".
func (k Kind) String() string {
	if k > Managed {
		return fmt.Sprintf("Kind(%d)", uint8(k))
	}
	return [...]string{Host: "host", Pinned: "pinned", GPU: "GPU", Managed: "managed"}[k]
}

func (k Kind) onDevice() bool { return k == GPU || k == Managed }

// check reports whether memory of this kind can be had from d.
func (k Kind) check(d *Device) error {
	if k > Managed {
		return fmt.Errorf("unknown kind of memory %d", uint8(k))
	}
	if k != Host && d == nil {
		return fmt.Errorf("%s memory needs a device; get one from OpenDevice", k)
	}
	return nil
}

// A Device is an open GPU. It uses the primary context, so it shares addresses
// with the CUDA runtime and other libraries in the process. All work on its
// buffers is ordered on one stream of its own, the main stream.
type Device cuda.Device

// OpenDevice opens a GPU. The index counts those that CUDA_VISIBLE_DEVICES
// leaves visible. When there is none, the error says why.
func OpenDevice(index int) (*Device, error) {
	d, err := cuda.Open(index)
	return (*Device)(d), err
}

// Close waits for the device's work and releases it. Close its pools first.
func (d *Device) Close() error { return (*cuda.Device)(d).Close() }

func (d *Device) stream() *cuda.Stream { return (*cuda.Device)(d).Stream() }

// Available returns how many more bytes of a kind could be allocated now: the
// GPU's free memory, or the host's within the limits of this process's control
// groups. The device may be nil for Host and Pinned.
func Available(kind Kind, d *Device) (int64, error) {
	if kind == Pinned {
		kind = Host
	}
	if err := kind.check(d); err != nil {
		return 0, err
	}
	return slab.Available(slab.Kind(kind), (*cuda.Device)(d))
}
