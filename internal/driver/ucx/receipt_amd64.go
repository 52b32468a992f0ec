package ucx

// onReceived is the address of a ucp_tag_recv_nbx_callback_t whose argument is
// a *receipt. The assembly file defines it.
var onReceived uintptr
