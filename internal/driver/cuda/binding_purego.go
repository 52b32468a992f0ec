//go:build !cu

package cuda

import (
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

// Binding names the way this build reaches the driver.
const Binding = "purego"

type selectedBinding struct{}

func (selectedBinding) deviceCount() (int, error) {
	var count int32
	err := callWithPointers(cuDeviceGetCount, uintptr(unsafe.Pointer(&count)))
	return int(count), err
}

func (selectedBinding) attribute(device, attribute int) (int, error) {
	var value int32
	err := callWithPointers(cuDeviceGetAttribute, uintptr(unsafe.Pointer(&value)), uintptr(attribute), uintptr(device))
	return int(value), err
}

func (selectedBinding) retainContext(device int) (c contextHandle, err error) {
	err = callWithPointers(cuDevicePrimaryCtxRetain, uintptr(unsafe.Pointer(&c)), uintptr(device))
	return c, err
}

func (selectedBinding) releaseContext(device int) error {
	return call(cuDevicePrimaryCtxRelease, uintptr(device))
}

func (selectedBinding) setContext(c contextHandle) error {
	return call(cuCtxSetCurrent, uintptr(c))
}

func (selectedBinding) allocate(n int64) (address uintptr, err error) {
	err = callWithPointers(cuMemAlloc, uintptr(unsafe.Pointer(&address)), uintptr(n))
	return address, err
}

func (selectedBinding) free(address uintptr) error {
	return call(cuMemFree, address)
}

func (selectedBinding) loadModule(ptx string) (m moduleHandle, err error) {
	err = callWithPointers(cuModuleLoadData, uintptr(unsafe.Pointer(&m)), uintptr(unsafe.Pointer(native.CString(ptx))))
	return m, err
}

func (selectedBinding) unloadModule(m moduleHandle) error {
	return call(cuModuleUnload, uintptr(m))
}

func (selectedBinding) function(m moduleHandle, name string) (f functionHandle, err error) {
	err = callWithPointers(cuModuleGetFunction,
		uintptr(unsafe.Pointer(&f)), uintptr(m), uintptr(unsafe.Pointer(native.CString(name))))
	return f, err
}

func (selectedBinding) launch(
	s streamHandle, f functionHandle, blocks, threads, sharedBytes int, parameters []unsafe.Pointer,
) error {
	return call(cuLaunchKernel, uintptr(f), uintptr(blocks), 1, 1, uintptr(threads), 1, 1,
		uintptr(sharedBytes), uintptr(s), uintptr(unsafe.Pointer(unsafe.SliceData(parameters))), 0)
}

func (selectedBinding) createStream() (s streamHandle, err error) {
	err = callWithPointers(cuStreamCreate, uintptr(unsafe.Pointer(&s)), streamNonBlocking)
	return s, err
}

func (selectedBinding) destroyStream(s streamHandle) error {
	return call(cuStreamDestroy, uintptr(s))
}

func (selectedBinding) copy(s streamHandle, dst, src uintptr, n int64) error {
	return call(cuMemcpyAsync, dst, src, uintptr(n), uintptr(s))
}

func (selectedBinding) fill(s streamHandle, dst uintptr, b byte, n int64) error {
	return call(cuMemsetD8Async, dst, uintptr(b), uintptr(n), uintptr(s))
}

func (selectedBinding) syncStream(s streamHandle) error {
	return call(cuStreamSynchronize, uintptr(s))
}

func (selectedBinding) createEvent() (e eventHandle, err error) {
	err = callWithPointers(cuEventCreate, uintptr(unsafe.Pointer(&e)), 0)
	return e, err
}

func (selectedBinding) destroyEvent(e eventHandle) error {
	return call(cuEventDestroy, uintptr(e))
}

func (selectedBinding) record(s streamHandle, e eventHandle) error {
	return call(cuEventRecord, uintptr(e), uintptr(s))
}

func (selectedBinding) wait(s streamHandle, e eventHandle) error {
	return call(cuStreamWaitEvent, uintptr(s), uintptr(e), 0)
}

func (selectedBinding) syncEvent(e eventHandle) error {
	return call(cuEventSynchronize, uintptr(e))
}
