package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

var errClosed = errors.New("the GPU was used after Close")

// A Device is a hold on a GPU's primary context, the one that the CUDA runtime
// and other libraries in the process use too. Several Devices may be open on
// one GPU: they share addresses, and each has its own main stream.
type Device struct {
	info    Info
	context contextHandle
	stream  *Stream
	closed  atomic.Bool

	mutex   sync.Mutex // guards the caches
	modules map[source]moduleHandle
	kernels map[kernelKey]*Kernel
}

// Open opens the visible GPU with the given index.
func Open(index int) (*Device, error) {
	info, err := Resolve(strconv.Itoa(index))
	if err != nil {
		return nil, err
	}
	context, err := driver.retainContext(index)
	if err != nil {
		return nil, explainRefusal(info, err)
	}
	d := &Device{info: info, context: context, modules: map[source]moduleHandle{}, kernels: map[kernelKey]*Kernel{}}
	if d.stream, err = d.NewStream(); err != nil {
		return nil, errors.Join(err, driver.releaseContext(index))
	}
	return d, nil
}

// explainRefusal words the failure to make a context. The code for a compute mode's
// refusal differs between drivers, so it goes by the mode itself.
func explainRefusal(gpu Info, err error) error {
	why := "could not be opened"
	switch {
	case IsOutOfMemory(err):
		why = "has no room for another process's context; use fewer workers on it or free some of its memory"
	case gpu.Exclusive:
		why = "is in exclusive mode, which admits one process at a time; run one worker on each GPU " +
			"and nothing else, or have root run `nvidia-smi -c DEFAULT`"
	case gpu.Prohibited:
		why = "is in prohibited mode, which admits no process; have root run `nvidia-smi -c DEFAULT`"
	}
	return fmt.Errorf("GPU %d (%s) %s: %w", gpu.Index, gpu.Name, why, err)
}

// Close waits for the main stream and gives up the context. Memory, streams and
// events must be freed first. A second Close does nothing.
func (d *Device) Close() error {
	if d.closed.Load() {
		return nil
	}
	err := errors.Join(d.stream.Sync(), d.stream.Close(), d.unloadModules())
	d.closed.Store(true)
	return errors.Join(err, driver.releaseContext(d.info.Index))
}

// Info describes the GPU.
func (d *Device) Info() Info { return d.info }

// Stream returns the main stream.
func (d *Device) Stream() *Stream { return d.stream }

// Enter locks the goroutine to its thread and makes the context current there,
// which other libraries need before they touch device memory. When it succeeds,
// the goroutine must call Leave. Pairs may nest.
func (d *Device) Enter() error {
	if d.closed.Load() {
		return errClosed
	}
	runtime.LockOSThread()
	if err := driver.setContext(d.context); err != nil {
		runtime.UnlockOSThread()
		return err
	}
	return nil
}

// Leave ends what Enter began.
func (d *Device) Leave() { runtime.UnlockOSThread() }

// call calls f in the device's context. Its arguments may be pointers to Go memory.
//
//go:uintptrescapes
func (d *Device) call(f native.Function, args ...uintptr) error {
	if err := d.Enter(); err != nil {
		return err
	}
	defer d.Leave()
	return call(f, args...)
}

// poll calls one of the driver's query functions.
func (d *Device) poll(query native.Function, handle uintptr) (done bool, err error) {
	if err := d.Enter(); err != nil {
		return false, err
	}
	defer d.Leave()
	code := int(int32(query.Call(handle)))
	if code == codeNotReady {
		return false, nil
	}
	return code == 0, failure(query.Name, code)
}

// StartProfiler tells an attached profiler to begin recording.
func (d *Device) StartProfiler() error { return d.call(cuProfilerStart) }

// StopProfiler tells an attached profiler to stop recording.
func (d *Device) StopProfiler() error { return d.call(cuProfilerStop) }
