package ucx

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/native"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
)

// Config holds what the UCX_* environment variables do not decide.
type Config struct {
	NetDevices     string // overrides UCX_NET_DEVICES unless empty
	Endpoints      int    // how many peers to expect
	ActiveMessages bool   // in place of tag matching
	ErrorHandling  bool   // report failed peers, and use only lanes that can
	Wakeup         bool   // let Wait end early, and use only lanes that can end it

	// Stream copies small active messages to device memory. It may be nil otherwise.
	Stream *cuda.Stream
}

// A Worker is a UCP context with one worker in it. It is for one goroutine at a
// time, and that goroutine's thread needs a current CUDA context whenever device
// memory is in flight. Nothing moves except during calls to it.
type Worker struct {
	config          Config
	context, handle uintptr
	memoryTypes     uint64
	events          [1]unix.PollFd // ignored by poll while its descriptor is -1
	endpoints       []*Endpoint    // kept alive for UCX's error handler
	matcher         *matcher       // nil with tag matching
	registrations   map[*slab.Slab]uintptr
	abandoned       bool // an operation that UCX had not finished

	// The next call and its arguments, which must lie in the heap.
	request  requestParameters
	received receiveInfo
	caller   native.Caller
}

// NewWorker starts UCX.
func NewWorker(config Config) (*Worker, error) {
	if err := load(); err != nil {
		return nil, err
	}
	w := &Worker{
		config: config, registrations: map[*slab.Slab]uintptr{},
		events: [1]unix.PollFd{{Fd: -1, Events: unix.POLLIN}},
	}
	w.request.callback = onReceived
	if err := w.createContext(); err != nil {
		return nil, err
	}
	if err := w.createWorker(); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Worker) createContext() error {
	var settings uintptr
	if err := call(ucpConfigRead, 0, 0, uintptr(unsafe.Pointer(&settings))); err != nil {
		return fmt.Errorf("a UCX_* variable has a value that UCX rejects: %w", err)
	}
	defer ucpConfigRelease.Call(settings)
	set := func(name, value string) error {
		return call(ucpConfigModify, settings,
			uintptr(unsafe.Pointer(native.CString(name))), uintptr(unsafe.Pointer(native.CString(value))))
	}
	if devices := w.config.NetDevices; devices != "" {
		if err := set("NET_DEVICES", devices); err != nil {
			return fmt.Errorf("network devices %q: %w", devices, err)
		}
	}
	// A process killed while UCX sets up a POSIX segment leaves its file in
	// /dev/shm. System V segments serve the same lanes.
	if os.Getenv("UCX_TLS") == "" {
		if err := set("TLS", "^posix"); err != nil {
			return fmt.Errorf("leaving out the posix transport: %w", err)
		}
	}
	parameters := contextParameters{
		mask: contextFeatures | contextEndpoints, features: featureTag,
		endpoints: uint64(max(w.config.Endpoints, 1)),
	}
	if w.config.ActiveMessages {
		parameters.features = featureAM
	}
	if w.config.Wakeup {
		parameters.features |= featureWakeup
	}
	return call(ucpInitVersion, apiMajor, apiMinor,
		uintptr(unsafe.Pointer(&parameters)), settings, uintptr(unsafe.Pointer(&w.context)))
}

func (w *Worker) createWorker() error {
	attributes := contextAttributes{mask: contextMemoryTypes}
	if err := call(ucpContextQuery, w.context, uintptr(unsafe.Pointer(&attributes))); err != nil {
		return err
	}
	w.memoryTypes = attributes.memoryTypes
	parameters := workerParameters{
		mask: workerThreadMode | workerFlags, threadMode: threadsSerialized, flags: ignoreRequestLeak,
	}
	err := call(ucpWorkerCreate, w.context, uintptr(unsafe.Pointer(&parameters)), uintptr(unsafe.Pointer(&w.handle)))
	if err != nil {
		return err
	}
	if w.config.Wakeup {
		if err := call(ucpWorkerGetEFD, w.handle, uintptr(unsafe.Pointer(&w.events[0].Fd))); err != nil {
			return err
		}
	}
	if w.config.ActiveMessages {
		return w.listen()
	}
	return nil
}

// Supports reports whether this UCX, with its settings, can move a kind of memory.
func (w *Worker) Supports(m Memory) bool { return w.memoryTypes&(1<<m) != 0 }

// Address returns what a peer passes to Connect.
func (w *Worker) Address() ([]byte, error) {
	attributes := workerAttributes{mask: workerAddress}
	if err := call(ucpWorkerQuery, w.handle, uintptr(unsafe.Pointer(&attributes))); err != nil {
		return nil, err
	}
	defer ucpWorkerReleaseAddress.Call(w.handle, attributes.address)
	return bytes.Clone(unsafe.Slice((*byte)(native.Pointer(attributes.address)), attributes.length)), nil
}

// Progress advances all communication without waiting, and reports whether
// anything happened.
func (w *Worker) Progress() bool {
	moved := uint32(w.caller.Call(&ucpWorkerProgress, w.handle)) != 0
	if w.matcher != nil {
		moved = w.match() || moved
	}
	return moved
}

// Wait sleeps for limit or, with Config.Wakeup, until there is something for
// Progress to do.
func (w *Worker) Wait(limit time.Duration) error {
	if w.config.Wakeup {
		if s := status(ucpWorkerArm.Call(w.handle)); s == statusBusy {
			_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
			return nil
		} else if s != statusOK {
			return fmt.Errorf("%s: %w", ucpWorkerArm.Name, s)
		}
	}
	timeout := unix.NsecToTimespec(int64(limit))
	if _, err := unix.Ppoll(w.events[:], &timeout, nil); err != nil && !errors.Is(err, unix.EINTR) {
		return err
	}
	return nil
}

// Close ends every endpoint and operation at once. Flush first what must arrive.
func (w *Worker) Close() {
	if w.matcher != nil {
		w.dropArrivals()
	}
	if w.handle != 0 {
		ucpWorkerDestroy.Call(w.handle)
	}
	for s := range w.registrations {
		w.unregister(s)
	}
	// An unfinished send never lets go of its registration. A UCX 1.16 that is built with
	// assertions aborts the process on finding that here, so the context is left instead.
	if !w.abandoned {
		ucpCleanup.Call(w.context)
	}
	if w.matcher != nil {
		w.matcher.close()
	}
	*w = Worker{}
}
