package ucx

import (
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/driver/slab"
)

// register returns the ucp_mem_h of the slab that holds op's memory, or 0 if
// there is no such slab or UCX refuses it. Without one, UCX asks the driver
// about a device address for every message, which takes tens of microseconds.
func (w *Worker) register(op *Operation) uintptr {
	s, _ := slab.Find(op.Address, op.Length)
	if s == nil {
		return 0
	}
	handle, known := w.registrations[s]
	if !known {
		handle = w.registerNew(s, op.Memory)
	}
	return handle
}

func (w *Worker) registerNew(s *slab.Slab, memory Memory) (handle uintptr) {
	for old := range w.registrations {
		if old.Freed() {
			w.unregister(old)
		}
	}
	parameters := mapParameters{
		mask: mapAddress | mapLength | mapMemory, address: s.Address(), length: s.Size(), memory: memory,
	}
	if call(ucpMemMap, w.context, uintptr(unsafe.Pointer(&parameters)), uintptr(unsafe.Pointer(&handle))) != nil {
		handle = 0
	}
	w.registrations[s] = handle
	return handle
}

func (w *Worker) unregister(s *slab.Slab) {
	if handle := w.registrations[s]; handle != 0 {
		ucpMemUnmap.Call(w.context, handle)
	}
	delete(w.registrations, s)
}
