//go:build amd64 || arm64

package ucx

// onArrival is the address of a ucp_am_recv_callback_t whose argument is an
// *receiveQueue. It appends the message and tells UCX to hold on to it. A message whose
// header is not a tag, or that finds the queue full, is dropped.
//
// The assembly files define it.
var onArrival uintptr
