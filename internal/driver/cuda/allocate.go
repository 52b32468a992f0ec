package cuda

import (
	"errors"
	"unsafe"
)

const (
	attachGlobal = 1 // CU_MEM_ATTACH_GLOBAL
	// Portable and device-mapped have these values in both cuMemHostAlloc and cuMemHostRegister.
	hostPortableAndMapped = 1 | 2
)

// MemInfo returns the GPU's free and total bytes. Other processes take from the free ones too.
func (d *Device) MemInfo() (free, total int64, err error) {
	err = d.call(cuMemGetInfo, uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	return free, total, err
}

// Allocate returns n > 0 bytes of device memory on a 256-byte boundary.
func (d *Device) Allocate(n int64) (uintptr, error) {
	if err := d.Enter(); err != nil {
		return 0, err
	}
	defer d.Leave()
	return driver.allocate(n)
}

// AllocateManaged returns n > 0 bytes of managed memory. The driver grants more
// than the GPU holds, and using that much can hang the GPU: the caller must
// keep within MemInfo.
func (d *Device) AllocateManaged(n int64) (address uintptr, err error) {
	err = d.call(cuMemAllocManaged, uintptr(unsafe.Pointer(&address)), uintptr(n), attachGlobal)
	return address, err
}

// Prefetch queues the move of managed memory to the stream's GPU.
func (s *Stream) Prefetch(address uintptr, n int64) error {
	return s.device.call(cuMemPrefetchAsync, address, uintptr(n), uintptr(s.device.info.Index), uintptr(s.handle))
}

// Free frees what Allocate or AllocateManaged returned. No queued work may still use it.
func (d *Device) Free(address uintptr) error {
	if err := d.Enter(); err != nil {
		return err
	}
	defer d.Leave()
	return driver.free(address)
}

// AllocatePinned returns n > 0 bytes of page-locked host memory, which kernels
// reach at the same address.
func (d *Device) AllocatePinned(n int64) (address uintptr, err error) {
	err = d.call(cuMemHostAlloc, uintptr(unsafe.Pointer(&address)), uintptr(n), hostPortableAndMapped)
	return address, err
}

// FreePinned frees what AllocatePinned returned.
func (d *Device) FreePinned(address uintptr) error { return d.call(cuMemFreeHost, address) }

// Register page-locks mapped host memory so that kernels reach it at the same
// address. It fails on systems where they would need another address.
func (d *Device) Register(address uintptr, n int64) error {
	if err := d.call(cuMemHostRegister, address, uintptr(n), hostPortableAndMapped); err != nil {
		return err
	}
	var onDevice uintptr
	err := d.call(cuMemHostGetDevicePointer, uintptr(unsafe.Pointer(&onDevice)), address, 0)
	if err == nil && onDevice != address {
		err = errors.New("this GPU sees registered host memory at another address")
	}
	if err != nil {
		return errors.Join(err, d.Unregister(address))
	}
	return nil
}

// Unregister undoes Register.
func (d *Device) Unregister(address uintptr) error { return d.call(cuMemHostUnregister, address) }
