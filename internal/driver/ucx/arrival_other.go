//go:build !amd64 && !arm64

package ucx

// onArrival is not written for this processor, which leaves only tag matching.
var onArrival uintptr
