package slab

import (
	"errors"
	"sync"
)

func (s *Slab) allocateGPU() (err error) {
	s.address, err = s.device.Allocate(s.size)
	s.release = s.freeOnDevice
	return err
}

// freeOnDevice waits for the main stream first: pools take a buffer back while
// kernels that use it are still queued.
func (s *Slab) freeOnDevice() error {
	return errors.Join(s.device.Stream().Sync(), s.device.Free(s.address))
}

// allocatePinned page-locks a host slab, so that peers can still map it. Where
// the driver refuses that, it takes the driver's own pinned memory.
func (s *Slab) allocatePinned() (err error) {
	if err := s.allocateHost(); err != nil {
		return err
	}
	releaseHost := s.release
	if s.device.Register(s.address, s.size) == nil {
		s.release = func() error {
			return errors.Join(s.device.Stream().Sync(), s.device.Unregister(s.address), releaseHost())
		}
		return nil
	}
	if err := releaseHost(); err != nil {
		return err
	}
	s.file = -1
	s.address, err = s.device.AllocatePinned(s.size)
	s.release = func() error { return errors.Join(s.device.Stream().Sync(), s.device.FreePinned(s.address)) }
	return err
}

const (
	// managedStep is how much managed memory moves to the GPU between two looks
	// at its free memory.
	managedStep = 64 << 20
	// managedMargin stays free, for the steps that other processes take meanwhile.
	managedMargin = 4 * managedStep
)

// managed serialises this process's managed allocations.
var managed sync.Mutex

// allocateManaged never takes more than the GPU has free. The driver would grant
// it, and the paging that follows can hang the GPU for every program on it.
// Managed memory counts as used only once it is on the GPU, so it is moved there
// at once, in steps, in case another process is doing the same.
func (s *Slab) allocateManaged() (err error) {
	managed.Lock()
	defer managed.Unlock()
	if err := s.checkRoom(s.size); err != nil {
		return err
	}
	if s.address, err = s.device.AllocateManaged(s.size); err != nil {
		return err
	}
	s.release = s.freeOnDevice
	for offset := int64(0); offset < s.size; offset += managedStep {
		if err := s.makeResident(offset); err != nil {
			return errors.Join(err, s.release())
		}
	}
	return nil
}

func (s *Slab) makeResident(offset int64) error {
	if err := s.checkRoom(s.size - offset); err != nil {
		return err
	}
	stream, address, n := s.device.Stream(), s.address+uintptr(offset), min(managedStep, s.size-offset)
	if stream.Prefetch(address, n) != nil {
		// Not every system can prefetch, but a write moves the pages too.
		if err := stream.Fill(address, 0, n); err != nil {
			return err
		}
	}
	return stream.Sync()
}

func (s *Slab) checkRoom(n int64) error {
	room, err := Available(Managed, s.device)
	if err == nil && n > room {
		return ErrNoMemory
	}
	return err
}
