//go:build !amd64

package native

import "github.com/ebitengine/purego"

// A Caller calls C functions for one goroutine at a time. On this processor it
// goes through purego, and saves only the pool that [Function.Call] needs.
type Caller struct {
	arguments [7]uintptr
}

// Call is [Function.Call] for at most seven arguments.
func (c *Caller) Call(f *Function, args ...uintptr) uintptr {
	copy(c.arguments[:], args)
	result, _, _ := purego.SyscallN(f.Address, c.arguments[:len(args)]...)
	return result
}
