//go:build cu

package cuda

import (
	"fmt"
	"reflect"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

// Binding names the way this build reaches the driver.
const Binding = "gorgonia.org/cu"

type selectedBinding struct{}

// gorgonia.org/cu wraps each driver handle in a struct with one unexported
// pointer. These lines stop compiling if that changes.
var (
	_ [unsafe.Sizeof(uintptr(0))]byte = [unsafe.Sizeof(cu.CUContext{})]byte{}
	_ [unsafe.Sizeof(uintptr(0))]byte = [unsafe.Sizeof(cu.Module{})]byte{}
	_ [unsafe.Sizeof(uintptr(0))]byte = [unsafe.Sizeof(cu.Function{})]byte{}
	_ [unsafe.Sizeof(uintptr(0))]byte = [unsafe.Sizeof(cu.Stream{})]byte{}
	_ [unsafe.Sizeof(uintptr(0))]byte = [unsafe.Sizeof(cu.Event{})]byte{}
)

// as converts between a handle and the struct that wraps it.
func as[To, From any](handle From) To {
	return *(*To)(unsafe.Pointer(&handle))
}

// translate turns gorgonia's unexported integer error into an *Error.
func translate(f native.Function, err error) error {
	if err == nil {
		return nil
	}
	if code := reflect.ValueOf(err); code.CanInt() {
		return failure(f.Name, int(code.Int()))
	}
	return fmt.Errorf("%s: %w", f.Name, err)
}

func (selectedBinding) deviceCount() (int, error) {
	count, err := cu.NumDevices()
	return count, translate(cuDeviceGetCount, err)
}

func (selectedBinding) attribute(device, attribute int) (int, error) {
	value, err := cu.Device(device).Attribute(cu.DeviceAttribute(attribute))
	return value, translate(cuDeviceGetAttribute, err)
}

func (selectedBinding) retainContext(device int) (contextHandle, error) {
	c, err := cu.Device(device).RetainPrimaryCtx()
	return as[contextHandle](c), translate(cuDevicePrimaryCtxRetain, err)
}

func (selectedBinding) releaseContext(device int) error {
	return translate(cuDevicePrimaryCtxRelease, cu.Device(device).ReleasePrimaryCtx())
}

func (selectedBinding) setContext(c contextHandle) error {
	return translate(cuCtxSetCurrent, cu.SetCurrentContext(as[cu.CUContext](c)))
}

func (selectedBinding) allocate(n int64) (uintptr, error) {
	address, err := cu.MemAlloc(n)
	return uintptr(address), translate(cuMemAlloc, err)
}

func (selectedBinding) free(address uintptr) error {
	return translate(cuMemFree, cu.MemFree(cu.DevicePtr(address)))
}

func (selectedBinding) loadModule(ptx string) (moduleHandle, error) {
	m, err := cu.LoadData(ptx)
	return as[moduleHandle](m), translate(cuModuleLoadData, err)
}

func (selectedBinding) unloadModule(m moduleHandle) error {
	return translate(cuModuleUnload, as[cu.Module](m).Unload())
}

func (selectedBinding) function(m moduleHandle, name string) (functionHandle, error) {
	f, err := as[cu.Module](m).Function(name)
	return as[functionHandle](f), translate(cuModuleGetFunction, err)
}

func (selectedBinding) launch(
	s streamHandle, f functionHandle, blocks, threads, sharedBytes int, parameters []unsafe.Pointer,
) error {
	return translate(cuLaunchKernel,
		as[cu.Function](f).Launch(blocks, 1, 1, threads, 1, 1, sharedBytes, as[cu.Stream](s), parameters))
}

func (selectedBinding) createStream() (streamHandle, error) {
	s, err := cu.MakeStream(streamNonBlocking)
	return as[streamHandle](s), translate(cuStreamCreate, err)
}

func (selectedBinding) destroyStream(s streamHandle) error {
	stream := as[cu.Stream](s)
	return translate(cuStreamDestroy, stream.Destroy())
}

func (selectedBinding) copy(s streamHandle, dst, src uintptr, n int64) error {
	return translate(cuMemcpyAsync, cu.MemcpyAsync(cu.DevicePtr(dst), cu.DevicePtr(src), n, as[cu.Stream](s)))
}

func (selectedBinding) fill(s streamHandle, dst uintptr, b byte, n int64) error {
	return translate(cuMemsetD8Async, cu.MemsetD8Async(cu.DevicePtr(dst), b, n, as[cu.Stream](s)))
}

func (selectedBinding) syncStream(s streamHandle) error {
	return translate(cuStreamSynchronize, as[cu.Stream](s).Synchronize())
}

func (selectedBinding) createEvent() (eventHandle, error) {
	e, err := cu.MakeEvent(0)
	return as[eventHandle](e), translate(cuEventCreate, err)
}

func (selectedBinding) destroyEvent(e eventHandle) error {
	event := as[cu.Event](e)
	return translate(cuEventDestroy, cu.DestroyEvent(&event))
}

func (selectedBinding) record(s streamHandle, e eventHandle) error {
	return translate(cuEventRecord, as[cu.Event](e).Record(as[cu.Stream](s)))
}

func (selectedBinding) wait(s streamHandle, e eventHandle) error {
	return translate(cuStreamWaitEvent, as[cu.Stream](s).Wait(as[cu.Event](e), 0))
}

func (selectedBinding) syncEvent(e eventHandle) error {
	return translate(cuEventSynchronize, as[cu.Event](e).Synchronize())
}
