package cuda

import (
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// lazyPeerAccess is CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS.
const lazyPeerAccess = 1

// An IPCHandle lets another process on the machine map a device allocation.
type IPCHandle [64]byte

// handleByValue is CUipcMemHandle, which the driver takes by value.
type handleByValue struct{ bytes IPCHandle }

var openHandle = sync.OnceValue(func() (open func(*uintptr, handleByValue, uint32) int32) {
	purego.RegisterFunc(&open, cuIpcOpenMemHandle.Address)
	return open
})

// Export returns the handle of an address that Allocate returned.
func (d *Device) Export(address uintptr) (handle IPCHandle, err error) {
	err = d.call(cuIpcGetMemHandle, uintptr(unsafe.Pointer(&handle)), address)
	return handle, err
}

// Import maps the allocation of another process, turning on peer access if it
// lies on another GPU. The driver refuses a handle from this process.
func (d *Device) Import(handle IPCHandle) (uintptr, error) {
	if err := d.Enter(); err != nil {
		return 0, err
	}
	defer d.Leave()
	address := new(uintptr)
	code := openHandle()(address, handleByValue{handle}, lazyPeerAccess)
	return *address, failure(cuIpcOpenMemHandle.Name, int(code))
}

// Unmap undoes Import.
func (d *Device) Unmap(address uintptr) error { return d.call(cuIpcCloseMemHandle, address) }
