package ucx

import (
	"errors"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

// An Endpoint is a connection to a peer. It lives as long as its Worker.
type Endpoint struct {
	handle  uintptr
	failure int32 // a status, stored by onFailure
}

// onFailure is a ucp_err_handler_cb_t whose argument is an Endpoint's failure.
var onFailure = sync.OnceValue(func() uintptr {
	return purego.NewCallback(func(argument, _, s uintptr) {
		atomic.StoreInt32((*int32)(native.Pointer(argument)), int32(status(s)))
	})
})

// Connect starts to connect to the worker with the given address. Both sides
// must then call Progress.
func (w *Worker) Connect(address []byte) (*Endpoint, error) {
	if len(address) == 0 {
		return nil, errors.New("the peer has no UCX address")
	}
	e := &Endpoint{}
	parameters := endpointParameters{
		mask: endpointAddress | endpointErrorMode | endpointHandler, address: &address[0],
		handler: onFailure(), argument: &e.failure,
	}
	if w.config.ErrorHandling {
		parameters.errorMode = handlePeerFailure
	}
	err := call(ucpEPCreate, w.handle, uintptr(unsafe.Pointer(&parameters)), uintptr(unsafe.Pointer(&e.handle)))
	if err != nil {
		return nil, err
	}
	w.endpoints = append(w.endpoints, e)
	return e, nil
}

// Err returns why the connection ended, if UCX noticed. Without
// Config.ErrorHandling it may not.
func (e *Endpoint) Err() error { return status(atomic.LoadInt32(&e.failure)).err() }

// Lanes returns the transports and devices that UCX chose for the peer, such as
// "rc_mlx5/mlx5_0:1". They are final once a message has arrived.
func (e *Endpoint) Lanes() []string {
	// Before UCX 1.14 the lanes are to be had only in print.
	var text struct{ address, length uintptr }
	stream := openMemstream.CallWithPointers(
		uintptr(unsafe.Pointer(&text.address)), uintptr(unsafe.Pointer(&text.length)))
	if stream == 0 {
		return nil
	}
	ucpEPPrintInfo.Call(e.handle, stream)
	fclose.Call(stream)
	defer free.Call(text.address)
	return parseLanes(native.GoString(text.address))
}

// laneLine matches "lane[0]:  2:posix/memory.0 md[2] -> …". The number after
// the dot counts the paths through one device.
var laneLine = regexp.MustCompile(`lane\[\d+\]: +\d+:(\S+)\.\d+ `)

func parseLanes(info string) []string {
	var lanes []string
	for _, match := range laneLine.FindAllStringSubmatch(info, -1) {
		if !slices.Contains(lanes, match[1]) {
			lanes = append(lanes, match[1])
		}
	}
	return lanes
}
