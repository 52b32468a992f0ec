package ucx

import "unsafe"

// A receipt is where UCX's callback notes the end of a tagged receive. The
// callback also frees the request. Without it, two calls into C would lie between
// a message's arrival and its use: one to ask about the request, one to free it.
type receipt struct {
	free   uintptr // the address of ucp_request_free
	length int64   // of the message
	status status  // statusInProgress until the callback runs
}

// askForReceipt does the callback's work on a processor that has none.
func (w *Worker) askForReceipt(op *Operation) {
	s := status(w.caller.Call(&ucpTagRecvRequestTest, op.request, uintptr(unsafe.Pointer(&w.received))))
	if s != statusInProgress {
		op.receipt.status, op.receipt.length = s, int64(w.received.length)
		w.caller.Call(&ucpRequestFree, op.request)
	}
}
