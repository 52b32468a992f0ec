package native

import "unsafe"

// A Caller calls C functions for one goroutine at a time, at a third of the
// price of [Function.Call]. It is for calls that take less time than getting
// to C does.
//
// It enters C as purego and cgo do, so the scheduler, the garbage collector and
// signal handlers see an ordinary foreign call, which may block or call back.
// What it saves is purego's argument block, which has room for 32 integers and
// 8 floats, comes from a pool, and is filled three times over.
type Caller struct {
	function  uintptr
	arguments [7]uintptr
	result    uintptr
}

// trampoline is the address of a C function that makes the call that a *Caller
// describes. The assembly file defines it.
var trampoline uintptr

// cgocall is the runtime's way into C, which Go keeps for purego's sake
// (go.dev/issue/67401). The missing go:noescape puts every Caller in the heap,
// as it must be: a callback can move the stack before the result is stored.
//
//go:linkname cgocall runtime.cgocall
func cgocall(function uintptr, argument unsafe.Pointer) int32

// Call is [Function.Call] for at most seven arguments.
func (c *Caller) Call(f *Function, args ...uintptr) uintptr {
	c.function = f.Address
	copy(c.arguments[:len(args)], args)
	cgocall(trampoline, unsafe.Pointer(c))
	return c.result
}
