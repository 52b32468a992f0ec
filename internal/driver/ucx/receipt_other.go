//go:build !amd64

package ucx

// onReceived is not written for this processor, so Test asks UCX instead.
var onReceived uintptr
