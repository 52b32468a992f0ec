package cuda

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/native"
)

// The driver's functions, set by load.
var (
	cuInit, cuDriverGetVersion, cuGetErrorName, cuGetErrorString native.Function

	cuDeviceGetCount, cuDeviceGetAttribute, cuDeviceGetName, cuDeviceGetPCIBusID native.Function
	cuDeviceGetParentUUID, cuDeviceGetUUID, cuDeviceTotalMem                     native.Function
	cuDeviceCanAccessPeer                                                        native.Function

	cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRelease, cuCtxSetCurrent native.Function

	cuMemGetInfo, cuMemAlloc, cuMemAllocManaged, cuMemPrefetchAsync, cuMemFree native.Function
	cuMemHostAlloc, cuMemFreeHost, cuMemHostRegister, cuMemHostUnregister      native.Function
	cuMemHostGetDevicePointer, cuMemcpyAsync, cuMemsetD8Async                  native.Function
	cuIpcGetMemHandle, cuIpcOpenMemHandle, cuIpcCloseMemHandle                 native.Function

	cuModuleLoadData, cuModuleUnload, cuModuleGetFunction native.Function
	cuFuncSetAttribute, cuLaunchKernel                    native.Function

	cuStreamCreate, cuStreamDestroy, cuStreamSynchronize, cuStreamQuery, cuStreamWaitEvent native.Function
	cuEventCreate, cuEventDestroy, cuEventRecord, cuEventSynchronize, cuEventQuery         native.Function
	cuEventElapsedTime, cuProfilerStart, cuProfilerStop                                    native.Function
)

// symbols holds the versioned names that cuda.h of CUDA 12 gives its functions.
// Later drivers keep them.
var symbols = map[string]*native.Function{
	"cuInit":                       &cuInit,
	"cuDriverGetVersion":           &cuDriverGetVersion,
	"cuGetErrorName":               &cuGetErrorName,
	"cuGetErrorString":             &cuGetErrorString,
	"cuDeviceGetCount":             &cuDeviceGetCount,
	"cuDeviceGetAttribute":         &cuDeviceGetAttribute,
	"cuDeviceGetName":              &cuDeviceGetName,
	"cuDeviceGetPCIBusId":          &cuDeviceGetPCIBusID,
	"cuDeviceGetUuid":              &cuDeviceGetParentUUID,
	"cuDeviceGetUuid_v2":           &cuDeviceGetUUID,
	"cuDeviceTotalMem_v2":          &cuDeviceTotalMem,
	"cuDeviceCanAccessPeer":        &cuDeviceCanAccessPeer,
	"cuDevicePrimaryCtxRetain":     &cuDevicePrimaryCtxRetain,
	"cuDevicePrimaryCtxRelease_v2": &cuDevicePrimaryCtxRelease,
	"cuCtxSetCurrent":              &cuCtxSetCurrent,
	"cuMemGetInfo_v2":              &cuMemGetInfo,
	"cuMemAlloc_v2":                &cuMemAlloc,
	"cuMemAllocManaged":            &cuMemAllocManaged,
	"cuMemPrefetchAsync":           &cuMemPrefetchAsync,
	"cuMemFree_v2":                 &cuMemFree,
	"cuMemHostAlloc":               &cuMemHostAlloc,
	"cuMemFreeHost":                &cuMemFreeHost,
	"cuMemHostRegister_v2":         &cuMemHostRegister,
	"cuMemHostUnregister":          &cuMemHostUnregister,
	"cuMemHostGetDevicePointer_v2": &cuMemHostGetDevicePointer,
	"cuMemcpyAsync":                &cuMemcpyAsync,
	"cuMemsetD8Async":              &cuMemsetD8Async,
	"cuIpcGetMemHandle":            &cuIpcGetMemHandle,
	"cuIpcOpenMemHandle_v2":        &cuIpcOpenMemHandle,
	"cuIpcCloseMemHandle":          &cuIpcCloseMemHandle,
	"cuModuleLoadData":             &cuModuleLoadData,
	"cuModuleUnload":               &cuModuleUnload,
	"cuModuleGetFunction":          &cuModuleGetFunction,
	"cuFuncSetAttribute":           &cuFuncSetAttribute,
	"cuLaunchKernel":               &cuLaunchKernel,
	"cuStreamCreate":               &cuStreamCreate,
	"cuStreamDestroy_v2":           &cuStreamDestroy,
	"cuStreamSynchronize":          &cuStreamSynchronize,
	"cuStreamQuery":                &cuStreamQuery,
	"cuStreamWaitEvent":            &cuStreamWaitEvent,
	"cuEventCreate":                &cuEventCreate,
	"cuEventDestroy_v2":            &cuEventDestroy,
	"cuEventRecord":                &cuEventRecord,
	"cuEventSynchronize":           &cuEventSynchronize,
	"cuEventQuery":                 &cuEventQuery,
	"cuEventElapsedTime":           &cuEventElapsedTime,
	"cuProfilerStart":              &cuProfilerStart,
	"cuProfilerStop":               &cuProfilerStop,
}

// load opens and initialises the driver. Its error says why there is no GPU.
var load = sync.OnceValue(func() error {
	library, err := native.Open("libcuda.so.1")
	if err != nil {
		return fmt.Errorf("no NVIDIA driver: %w", err)
	}
	if err := library.Bind(symbols); err != nil {
		return fmt.Errorf("update the NVIDIA driver: %w", err)
	}
	err = call(cuInit, 0)
	if hasCode(err, codeNoDevice) || hasCode(err, codeInvalidDevice) {
		return noDevice()
	}
	if err != nil {
		return fmt.Errorf("the NVIDIA driver did not start: %w", err)
	}
	return nil
})

func noDevice() error {
	if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
		return fmt.Errorf("the NVIDIA driver sees no GPU with CUDA_VISIBLE_DEVICES=%q", visible)
	}
	return errors.New("the NVIDIA driver sees no GPU")
}

// call is native.Function.Call for a function that returns a CUresult.
func call(f native.Function, args ...uintptr) error {
	return failure(f.Name, int(int32(f.Call(args...))))
}

// callWithPointers is native.Function.CallWithPointers for a function that
// returns a CUresult.
//
//go:uintptrescapes
func callWithPointers(f native.Function, args ...uintptr) error {
	return call(f, args...)
}

// DriverVersion returns the newest CUDA version that the driver runs, such as "13.0".
func DriverVersion() (string, error) {
	if err := load(); err != nil {
		return "", err
	}
	var version int32
	if err := callWithPointers(cuDriverGetVersion, uintptr(unsafe.Pointer(&version))); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d.%d", version/1000, version%1000/10), nil
}
