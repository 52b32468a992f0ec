package cuda

import (
	"maps"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

// The driver's functions, set by bind.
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

// firstVersions maps the names that came after oldestDriver to those that they
// replaced, which take the same arguments.
var firstVersions = map[string]string{
	"cuDevicePrimaryCtxRelease_v2": "cuDevicePrimaryCtxRelease", // CUDA 11.0
	"cuIpcOpenMemHandle_v2":        "cuIpcOpenMemHandle",        // CUDA 11.1
	"cuDeviceGetUuid_v2":           "cuDeviceGetUuid",           // CUDA 11.4
}

// bind sets the driver's functions. Its error names those that the library lacks.
func bind(library *native.Library) error {
	has := func(name string, function *native.Function) bool {
		return library.Bind(map[string]*native.Function{name: function}) == nil
	}
	wanted := maps.Clone(symbols)
	for name, first := range firstVersions {
		function := wanted[name]
		delete(wanted, name)
		if !has(name, function) && !has(first, function) {
			wanted[first] = function // so that the error names it
		}
	}
	return library.Bind(wanted)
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
