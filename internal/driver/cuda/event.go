package cuda

import (
	"sync"
	"time"
	"unsafe"
)

// An Event marks a point in a stream's work. One that was never recorded counts as done.
type Event struct {
	device *Device
	handle eventHandle

	mutex        sync.Mutex
	milliseconds float32 // where the driver puts the result of Since
}

// NewEvent makes an event.
func (d *Device) NewEvent() (*Event, error) {
	if err := d.Enter(); err != nil {
		return nil, err
	}
	defer d.Leave()
	handle, err := driver.createEvent()
	if err != nil {
		return nil, err
	}
	return &Event{device: d, handle: handle}, nil
}

// Close destroys the event.
func (e *Event) Close() error {
	if err := e.device.Enter(); err != nil {
		return err
	}
	defer e.device.Leave()
	return driver.destroyEvent(e.handle)
}

// Sync waits until the work before the event is done.
func (e *Event) Sync() error {
	if err := e.device.Enter(); err != nil {
		return err
	}
	defer e.device.Leave()
	return driver.syncEvent(e.handle)
}

// Done reports, without waiting, whether the work before the event is done.
func (e *Event) Done() (bool, error) {
	return e.device.poll(cuEventQuery, uintptr(e.handle))
}

// Since returns the time on the GPU's clock from start to e. Both must have
// been recorded and be done.
func (e *Event) Since(start *Event) (time.Duration, error) {
	if err := e.device.Enter(); err != nil {
		return 0, err
	}
	defer e.device.Leave()
	e.mutex.Lock()
	defer e.mutex.Unlock()
	err := call(cuEventElapsedTime, uintptr(unsafe.Pointer(&e.milliseconds)), uintptr(start.handle), uintptr(e.handle))
	return time.Duration(float64(e.milliseconds) * float64(time.Millisecond)), err
}
