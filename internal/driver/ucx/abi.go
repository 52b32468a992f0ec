package ucx

import "structs"

// This file mirrors UCX's headers, and a test compiles it against them. UCX
// reads only the fields that a struct's mask names, so each struct here stops
// after the last field in use. A tag gives the field's name in C.

const (
	// The version of the interface that these declarations come from.
	apiMajor, apiMinor = 1, 13

	statusOK         status = 0
	statusInProgress status = 1
	statusIOError    status = -3
	statusTruncated  status = -9
	statusBusy       status = -15
	statusLast       status = -100

	eventUnmapped   = 1 << 17
	eventDeviceFree = 1 << 21

	featureTag    = 1 << 0
	featureWakeup = 1 << 4
	featureAM     = 1 << 6

	threadsSerialized = 1
	ignoreRequestLeak = 1 << 0
	handlePeerFailure = 1

	amWholeMessage   = 1 << 0
	amPersistentData = 1 << 1
	amRendezvous     = 1 << 17
)

// A Memory is a kind of memory, as UCX numbers them.
type Memory int32

// The kinds of memory that a Worker can send and receive.
const (
	Host        Memory = 0
	CUDA        Memory = 1
	CUDAManaged Memory = 2
)

const (
	contextFeatures  = 1 << 0
	contextEndpoints = 1 << 6
)

type contextParameters struct {
	_         structs.HostLayout
	mask      uint64 `c:"field_mask"`
	features  uint64 `c:"features"`
	_         [5]uint64
	endpoints uint64 `c:"estimated_num_eps"`
}

const contextMemoryTypes = 1 << 2

type contextAttributes struct {
	_           structs.HostLayout
	mask        uint64 `c:"field_mask"`
	_           [2]uint64
	memoryTypes uint64 `c:"memory_types"`
}

const (
	workerThreadMode = 1 << 0
	workerFlags      = 1 << 5
)

type workerParameters struct {
	_          structs.HostLayout
	mask       uint64 `c:"field_mask"`
	threadMode int32  `c:"thread_mode"`
	_          [19]uint64
	flags      uint64 `c:"flags"`
}

const workerAddress = 1 << 1

type workerAttributes struct {
	_       structs.HostLayout
	mask    uint64 `c:"field_mask"`
	_       uint64
	address uintptr `c:"address"`
	length  uint64  `c:"address_length"`
}

const (
	endpointAddress   = 1 << 0
	endpointErrorMode = 1 << 1
	endpointHandler   = 1 << 2
)

type endpointParameters struct {
	_         structs.HostLayout
	mask      uint64  `c:"field_mask"`
	address   *byte   `c:"address"`
	errorMode int32   `c:"err_mode"`
	handler   uintptr `c:"err_handler.cb"`
	argument  *int32  `c:"err_handler.arg"`
}

const (
	requestCallback     = 1 << 1
	requestArgument     = 1 << 2
	requestMemory       = 1 << 6
	requestRegistration = 1 << 8
	requestNoImmediate  = 1 << 16
)

type requestParameters struct {
	_            structs.HostLayout
	mask         uint32 `c:"op_attr_mask"`
	_            uint64
	callback     uintptr `c:"cb.recv"`
	_            uint64
	argument     *receipt `c:"user_data"`
	_            uint64
	memory       Memory `c:"memory_type"`
	_            uint64
	registration uintptr   `c:"memh"`
	_            [6]uint64 // UCX copies the whole struct in places
}

const (
	mapAddress = 1 << 0
	mapLength  = 1 << 1
	mapMemory  = 1 << 4
)

type mapParameters struct {
	_       structs.HostLayout
	mask    uint64  `c:"field_mask"`
	address uintptr `c:"address"`
	length  int64   `c:"length"`
	_       uint64
	memory  Memory `c:"memory_type"`
}

type receiveInfo struct {
	_      structs.HostLayout
	_      uint64
	length uint64 `c:"length"`
}

const (
	handlerID       = 1 << 0
	handlerFlags    = 1 << 1
	handlerCallback = 1 << 2
	handlerArgument = 1 << 3
)

type handlerParameters struct {
	_        structs.HostLayout
	mask     uint64        `c:"field_mask"`
	id       uint32        `c:"id"`
	flags    uint32        `c:"flags"`
	callback uintptr       `c:"cb"`
	argument *receiveQueue `c:"arg"`
}
