// Package native opens C libraries at run time and calls their functions,
// with or without cgo.
package native

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// A Library is an open shared library. It stays loaded until the process
// ends, since the libraries in use start threads of their own.
type Library struct {
	name   string
	handle uintptr
}

// Open loads the library that the dynamic loader finds under name.
func Open(name string) (*Library, error) {
	// purego asks for the error in a second call, and the loader keeps one for each thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return nil, err
	}
	return &Library{name: name, handle: handle}, nil
}

// Bind looks up each name and stores its function. The error names every
// function that the library lacks.
func (l *Library) Bind(functions map[string]*Function) error {
	runtime.LockOSThread() // as in Open
	defer runtime.UnlockOSThread()
	var missing []string
	for name, function := range functions {
		address, err := purego.Dlsym(l.handle, name)
		if err != nil {
			missing = append(missing, name)
		}
		*function = Function{Name: name, Address: address}
	}
	if len(missing) > 0 {
		slices.Sort(missing)
		return fmt.Errorf("%s is too old: it lacks %s", l.name, strings.Join(missing, ", "))
	}
	return nil
}

// A Function is a C function whose parameters and result are integers or
// pointers. A result narrower than 64 bits has undefined upper bits.
type Function struct {
	Name    string
	Address uintptr
}

const maximumArguments = 16

var frames = sync.Pool{New: func() any { return new([maximumArguments]uintptr) }}

// Call calls f without allocating. An argument that is the address of Go
// memory must point into the heap, and the caller must keep that memory alive.
func (f Function) Call(args ...uintptr) uintptr {
	// purego moves its argument list to the heap, so it gets one that is there already.
	frame := frames.Get().(*[maximumArguments]uintptr)
	copy(frame[:], args)
	result, _, _ := purego.SyscallN(f.Address, frame[:len(args)]...)
	frames.Put(frame)
	return result
}

// CallWithPointers is Call for arguments written uintptr(unsafe.Pointer(p)):
// it moves what they point at to the heap and keeps it alive for the call.
//
//go:uintptrescapes
func (f Function) CallWithPointers(args ...uintptr) uintptr {
	return f.Call(args...)
}

// Pointer converts the address of memory that Go does not manage.
func Pointer(address uintptr) unsafe.Pointer {
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}

// CString returns a copy of s that ends in a zero byte.
func CString(s string) *byte {
	return &append([]byte(s), 0)[0]
}

// GoString copies the C string at address, which may be zero.
func GoString(address uintptr) string {
	return unix.BytePtrToString((*byte)(Pointer(address)))
}

// SetDefaults sets those environment variables that are not set, for Go and for
// C alike, and returns their names.
func SetDefaults(values map[string]string) (added []string) {
	for name, value := range values {
		if _, set := os.LookupEnv(name); !set && os.Setenv(name, value) == nil {
			added = append(added, name)
		}
	}
	return added
}
