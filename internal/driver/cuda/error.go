package cuda

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

// Values of CUresult.
const (
	codeOutOfMemory    = 2
	codeStubLibrary    = 34
	codeNoDevice       = 100
	codeInvalidDevice  = 101
	codeNoBinaryForGPU = 209
	codeInvalidPTX     = 218
	codeNoCompiler     = 221
	codePTXVersion     = 222
	codeNotReady       = 600
	codeSystemNotReady = 802
	codeDriverMismatch = 803
	codeCompatibility  = 804
)

// An Error is a driver call that failed.
type Error struct {
	Call string
	Code int // a CUresult
}

func (e *Error) Error() string {
	name, meaning := describe(cuGetErrorName, e.Code), describe(cuGetErrorString, e.Code)
	if name == "" {
		return fmt.Sprintf("%s: CUDA error %d", e.Call, e.Code)
	}
	return fmt.Sprintf("%s: %s (%s)", e.Call, meaning, name)
}

// IsOutOfMemory reports whether err is the driver's refusal for lack of memory.
func IsOutOfMemory(err error) bool { return hasCode(err, codeOutOfMemory) }

func failure(call string, code int) error {
	if code == 0 {
		return nil
	}
	return &Error{Call: call, Code: code}
}

func hasCode(err error, code int) bool {
	failed, ok := errors.AsType[*Error](err)
	return ok && failed.Code == code
}

func describe(f native.Function, code int) string {
	var text uintptr
	if f.Address != 0 {
		f.CallWithPointers(uintptr(code), uintptr(unsafe.Pointer(&text)))
	}
	return native.GoString(text)
}
