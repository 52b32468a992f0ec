// Package ucx is a thin binding of UCP, the high-level interface of UCX. It
// opens libucp at run time and works with UCX 1.13 and later.
//
// Left to itself UCX takes over two things that the Go runtime needs. It
// installs handlers for SIGSEGV and others, which would turn a Go panic into a
// crash. And it patches munmap in the C library to learn when a page that it
// has registered with a network card goes away; Go unmaps with direct system
// calls, so UCX would go on sending from the old page. This package loads it
// with both turned off, and reports memory that goes away through [Forget].
package ucx

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/shufflebench/shufflebench/internal/driver/native"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
)

// The functions in use, set by load.
var (
	ucpGetVersionString, ucsStatusString, ucmSetExternalEvent, ucmVMMunmap native.Function

	ucpConfigRead, ucpConfigModify, ucpConfigRelease native.Function
	ucpInitVersion, ucpContextQuery, ucpCleanup      native.Function

	ucpMemMap, ucpMemUnmap native.Function

	ucpWorkerCreate, ucpWorkerDestroy, ucpWorkerQuery, ucpWorkerReleaseAddress native.Function
	ucpWorkerProgress, ucpWorkerGetEFD, ucpWorkerArm                           native.Function

	ucpEPCreate, ucpEPFlush, ucpEPPrintInfo native.Function

	ucpTagSend, ucpTagRecv, ucpTagRecvRequestTest           native.Function
	ucpRequestCheckStatus, ucpRequestCancel, ucpRequestFree native.Function

	ucpWorkerSetAMRecvHandler, ucpAMSend, ucpAMRecvData, ucpAMDataRelease native.Function

	openMemstream, fclose, free native.Function
)

// symbols are found in libucp or in the libraries that it loads.
var symbols = map[string]*native.Function{
	"ucp_get_version_string":         &ucpGetVersionString,
	"ucs_status_string":              &ucsStatusString,
	"ucm_set_external_event":         &ucmSetExternalEvent,
	"ucm_vm_munmap":                  &ucmVMMunmap,
	"ucp_config_read":                &ucpConfigRead,
	"ucp_config_modify":              &ucpConfigModify,
	"ucp_config_release":             &ucpConfigRelease,
	"ucp_init_version":               &ucpInitVersion,
	"ucp_context_query":              &ucpContextQuery,
	"ucp_cleanup":                    &ucpCleanup,
	"ucp_mem_map":                    &ucpMemMap,
	"ucp_mem_unmap":                  &ucpMemUnmap,
	"ucp_worker_create":              &ucpWorkerCreate,
	"ucp_worker_destroy":             &ucpWorkerDestroy,
	"ucp_worker_query":               &ucpWorkerQuery,
	"ucp_worker_release_address":     &ucpWorkerReleaseAddress,
	"ucp_worker_progress":            &ucpWorkerProgress,
	"ucp_worker_get_efd":             &ucpWorkerGetEFD,
	"ucp_worker_arm":                 &ucpWorkerArm,
	"ucp_ep_create":                  &ucpEPCreate,
	"ucp_ep_flush_nbx":               &ucpEPFlush,
	"ucp_ep_print_info":              &ucpEPPrintInfo,
	"ucp_tag_send_nbx":               &ucpTagSend,
	"ucp_tag_recv_nbx":               &ucpTagRecv,
	"ucp_tag_recv_request_test":      &ucpTagRecvRequestTest,
	"ucp_request_check_status":       &ucpRequestCheckStatus,
	"ucp_request_cancel":             &ucpRequestCancel,
	"ucp_request_free":               &ucpRequestFree,
	"ucp_worker_set_am_recv_handler": &ucpWorkerSetAMRecvHandler,
	"ucp_am_send_nbx":                &ucpAMSend,
	"ucp_am_recv_data_nbx":           &ucpAMRecvData,
	"ucp_am_data_release":            &ucpAMDataRelease,
	"open_memstream":                 &openMemstream,
	"fclose":                         &fclose,
	"free":                           &free,
}

// defaults are the settings that UCX reads as it loads, where the user gives none.
var defaults = map[string]string{
	"UCX_HANDLE_ERRORS":      "none",
	"UCX_ERROR_SIGNALS":      "",
	"UCX_DEBUG_SIGNO":        "0",
	"UCX_MEM_MMAP_HOOK_MODE": "none",
	// Without hooks in CUDA, the cache would take device memory for host memory.
	"UCX_MEMTYPE_CACHE": "n",
	// Standard output may hold a result file.
	"UCX_LOG_FILE": "stderr",
}

var load = sync.OnceValue(func() error { return loadFrom("libucp.so.0") })

func loadFrom(name string) error {
	added := native.SetDefaults(defaults)
	// Child processes and reports should see only the user's settings.
	defer func() {
		for _, variable := range added {
			_ = os.Unsetenv(variable)
		}
	}()
	library, err := native.Open(name)
	if err != nil {
		return fmt.Errorf(
			"UCX is not installed: get Debian's libucx0 or, for GPU buffers, "+
				"conda-forge's ucx with its lib folder on LD_LIBRARY_PATH (%w)",
			err)
	}
	if err := library.Bind(symbols); err != nil {
		return fmt.Errorf("install UCX 1.13 or later: %w", err)
	}
	if os.Getenv("UCX_MEM_MMAP_HOOK_MODE") == "none" {
		ucmSetExternalEvent.Call(eventUnmapped | eventDeviceFree)
	}
	slab.BeforeFree(Forget)
	return nil
}

// Version loads UCX and returns its version, such as "1.22.0". When UCX is
// missing, the error is one line that says what to install.
func Version() (string, error) {
	if err := load(); err != nil {
		return "", err
	}
	return native.GoString(ucpGetVersionString.Call()), nil
}

// Forget drops UCX's cached registrations of a range of host or device memory.
// Freeing a slab does so by itself. For any other memory that a Worker sent or
// received, call it before the memory can be freed or collected.
func Forget(address uintptr, n int64) { ucmVMMunmap.Call(address, uintptr(n)) }

// A status is a ucs_status_t, which is one byte.
type status int8

func (s status) Error() string { return native.GoString(ucsStatusString.Call(uintptr(s))) }

// err returns nil for a status that is not a failure.
func (s status) err() error {
	if s >= 0 {
		return nil
	}
	return s
}

// IsTruncated reports whether err is about a message longer than its receive buffer.
func IsTruncated(err error) bool { return errors.Is(err, statusTruncated) }

// call calls a function that returns a status. Its arguments may be pointers to Go memory.
//
//go:uintptrescapes
func call(f native.Function, args ...uintptr) error {
	if err := status(f.Call(args...)).err(); err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return nil
}
