// Package cuda is a thin binding of the CUDA driver API.
//
// The driver keeps its current context per thread, and goroutines move between
// threads. So every call here locks the goroutine to its thread and makes the
// device's context current first, and any goroutine may make any call.
//
// The calls of the binding interface have two implementations. The default
// opens libcuda at run time and needs no C compiler. The build tag cu selects
// gorgonia.org/cu, which links libcuda and ends the process at start when there
// is no GPU. Calls that gorgonia.org/cu lacks go through the loader in both.
package cuda

import "unsafe"

// The driver's opaque handles.
type (
	contextHandle  uintptr
	moduleHandle   uintptr
	functionHandle uintptr
	streamHandle   uintptr
	eventHandle    uintptr
)

// binding is the seam between this package and the two ways to reach the
// driver. Methods after setContext need a current context. Driver failures are
// of type *Error.
type binding interface {
	deviceCount() (int, error)
	attribute(device, attribute int) (int, error)
	retainContext(device int) (contextHandle, error)
	releaseContext(device int) error
	setContext(contextHandle) error

	allocate(n int64) (uintptr, error)
	free(address uintptr) error

	loadModule(ptx string) (moduleHandle, error)
	unloadModule(moduleHandle) error
	function(m moduleHandle, name string) (functionHandle, error)
	// launch takes a slice that lies in the heap, as do the values it points at.
	launch(s streamHandle, f functionHandle, blocks, threads, sharedBytes int, parameters []unsafe.Pointer) error

	createStream() (streamHandle, error)
	destroyStream(streamHandle) error
	copy(s streamHandle, dst, src uintptr, n int64) error
	fill(s streamHandle, dst uintptr, b byte, n int64) error
	syncStream(streamHandle) error

	createEvent() (eventHandle, error)
	destroyEvent(eventHandle) error
	record(streamHandle, eventHandle) error
	wait(streamHandle, eventHandle) error
	syncEvent(eventHandle) error
}

var driver binding = selectedBinding{}
