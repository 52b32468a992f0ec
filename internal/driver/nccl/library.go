// Package nccl is a thin binding of NCCL's point-to-point calls. It opens
// libnccl at run time and works with NCCL 2.13 and later.
package nccl

import (
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

// The functions in use, set by load.
var (
	ncclGetVersion, ncclGetErrorString, ncclGetLastError, ncclGetUniqueID   native.Function
	ncclCommInitRank, ncclCommGetAsyncError, ncclCommDestroy, ncclCommAbort native.Function
	ncclGroupStart, ncclGroupEnd, ncclSend, ncclRecv                        native.Function

	// initRank is ncclCommInitRank, which takes the ID by value.
	initRank func(communicator *uintptr, size int32, id struct{ bytes ID }, rank int32) int32
)

var symbols = map[string]*native.Function{
	"ncclGetVersion":        &ncclGetVersion,
	"ncclGetErrorString":    &ncclGetErrorString,
	"ncclGetLastError":      &ncclGetLastError,
	"ncclGetUniqueId":       &ncclGetUniqueID,
	"ncclCommInitRank":      &ncclCommInitRank,
	"ncclCommGetAsyncError": &ncclCommGetAsyncError,
	"ncclCommDestroy":       &ncclCommDestroy,
	"ncclCommAbort":         &ncclCommAbort,
	"ncclGroupStart":        &ncclGroupStart,
	"ncclGroupEnd":          &ncclGroupEnd,
	"ncclSend":              &ncclSend,
	"ncclRecv":              &ncclRecv,
}

var load = sync.OnceValue(func() error { return loadFrom("libnccl.so.2") })

func loadFrom(name string) error {
	library, err := native.Open(name)
	if err != nil {
		return fmt.Errorf(
			"NCCL is not installed: get NVIDIA's libnccl2, "+
				"or conda-forge's nccl or pip's nvidia-nccl with its lib folder on LD_LIBRARY_PATH (%w)",
			err)
	}
	if err := library.Bind(symbols); err != nil {
		return fmt.Errorf("install NCCL 2.13 or later: %w", err)
	}
	purego.RegisterFunc(&initRank, ncclCommInitRank.Address)
	return nil
}

// Version loads NCCL and returns its version, such as "2.28.9". When NCCL is
// missing, the error is one line that says what to install.
func Version() (string, error) {
	if err := load(); err != nil {
		return "", err
	}
	var code int32
	if err := failure(ncclGetVersion, ncclGetVersion.CallWithPointers(uintptr(unsafe.Pointer(&code)))); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d.%d.%d", code/10000, code/100%100, code%100), nil
}

// failure turns the ncclResult_t of f into an error. The result says little, so
// the error also has NCCL's last warning.
func failure(f native.Function, result uintptr) error {
	if int32(result) == 0 {
		return nil
	}
	meaning := native.GoString(ncclGetErrorString.Call(result))
	if warning := strings.Fields(native.GoString(ncclGetLastError.Call(0))); len(warning) > 0 {
		meaning += ": " + strings.Join(warning, " ")
	}
	return fmt.Errorf("%s: %s", f.Name, meaning)
}
