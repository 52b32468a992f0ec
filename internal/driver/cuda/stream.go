package cuda

import (
	"sync"
	"unsafe"
)

// streamNonBlocking is CU_STREAM_NON_BLOCKING.
const streamNonBlocking = 1

// A Stream runs its work in order, and does not wait for the default stream.
// Its methods queue work and return, except Sync, and none allocates.
type Stream struct {
	device *Device
	handle streamHandle

	mutex      sync.Mutex // guards arguments
	arguments  [MaximumArguments]uint64
	parameters [MaximumArguments]unsafe.Pointer // the address of each argument
}

// NewStream makes a stream whose work can overlap the main stream's.
func (d *Device) NewStream() (*Stream, error) {
	if err := d.Enter(); err != nil {
		return nil, err
	}
	defer d.Leave()
	handle, err := driver.createStream()
	if err != nil {
		return nil, err
	}
	s := &Stream{device: d, handle: handle}
	for i := range s.parameters {
		s.parameters[i] = unsafe.Pointer(&s.arguments[i])
	}
	return s, nil
}

// Handle returns the CUstream, for other libraries.
func (s *Stream) Handle() uintptr { return uintptr(s.handle) }

// Close destroys the stream. Work already queued still runs.
func (s *Stream) Close() error {
	if err := s.device.Enter(); err != nil {
		return err
	}
	defer s.device.Leave()
	return driver.destroyStream(s.handle)
}

// Copy queues a copy of n bytes between any two kinds of memory. Go memory must
// lie in the heap and stay alive until the copy is done. A copy from or to host
// memory that is not pinned may block.
func (s *Stream) Copy(dst, src uintptr, n int64) error {
	if n == 0 {
		return nil
	}
	if err := s.device.Enter(); err != nil {
		return err
	}
	defer s.device.Leave()
	return driver.copy(s.handle, dst, src, n)
}

// Fill queues the setting of n bytes of device memory to b.
func (s *Stream) Fill(dst uintptr, b byte, n int64) error {
	if n == 0 {
		return nil
	}
	if err := s.device.Enter(); err != nil {
		return err
	}
	defer s.device.Leave()
	return driver.fill(s.handle, dst, b, n)
}

// Sync waits for all queued work, and reports a fault in any of it.
func (s *Stream) Sync() error {
	if err := s.device.Enter(); err != nil {
		return err
	}
	defer s.device.Leave()
	return driver.syncStream(s.handle)
}

// Done reports, without waiting, whether all queued work has finished.
func (s *Stream) Done() (bool, error) {
	return s.device.poll(cuStreamQuery, uintptr(s.handle))
}

// Record makes e stand for the work queued so far.
func (s *Stream) Record(e *Event) error {
	if err := s.device.Enter(); err != nil {
		return err
	}
	defer s.device.Leave()
	return driver.record(s.handle, e.handle)
}

// Wait holds back later work until the work that e now stands for is done.
func (s *Stream) Wait(e *Event) error {
	if err := s.device.Enter(); err != nil {
		return err
	}
	defer s.device.Leave()
	return driver.wait(s.handle, e.handle)
}
