package ucx

import "unsafe"

// An Operation is a send, a receive or a flush. The caller fills in the
// exported fields, starts it, and calls Test until it is done. Meanwhile it must
// stay where it is, and its memory must stay alive.
type Operation struct {
	// Tag pairs a send with a receive. No two messages in flight to one worker
	// may share it.
	Tag     uint64
	Address uintptr
	Memory  Memory
	// Length is the size of the memory. When a receive is done it becomes that
	// of the message, which may be more: IsTruncated then holds for the error.
	Length int64

	request uintptr // UCX's, or 0 when it holds none
	status  status
	tagged  bool    // a receive by tag matching
	receipt receipt // of a tagged receive
}

// begin takes the ucs_status_ptr_t that started op.
func (op *Operation) begin(result uintptr) {
	op.request, op.status = result, statusInProgress
	if code := int64(result); code <= 0 && code >= int64(statusLast) {
		op.request, op.status = 0, status(code)
	}
}

// parameters returns the address of a ucp_request_param_t. Naming the kind of
// memory saves UCX from asking CUDA about every host buffer.
func (w *Worker) parameters(op *Operation, flags uint32) uintptr {
	w.request.mask, w.request.memory = requestMemory|flags, op.Memory
	if op.Memory != Host {
		if w.request.registration = w.register(op); w.request.registration != 0 {
			w.request.mask |= requestRegistration
		}
	}
	return uintptr(unsafe.Pointer(&w.request))
}

// Send starts to send op's memory. It is done when the memory may be reused.
// With active messages, op must lie in the heap.
func (w *Worker) Send(to *Endpoint, op *Operation) {
	op.tagged = false
	if w.matcher != nil {
		w.sendActive(to, op)
		return
	}
	op.begin(w.caller.Call(&ucpTagSend,
		to.handle, op.Address, uintptr(op.Length), uintptr(op.Tag), w.parameters(op, 0)))
}

// Receive starts to receive the message with op's tag, from any peer. Until op
// is done or abandoned, UCX may write to op itself during any call to w.
func (w *Worker) Receive(op *Operation) {
	op.tagged = w.matcher == nil
	if w.matcher != nil {
		w.receiveActive(op)
		return
	}
	// Older versions do not give the length of a receive that completes at once.
	flags := uint32(requestNoImmediate)
	op.receipt = receipt{free: ucpRequestFree.Address, status: statusInProgress}
	if w.request.callback != 0 { // this processor has onReceived
		w.request.argument = &op.receipt
		flags |= requestCallback | requestArgument
	}
	const wholeTag = ^uintptr(0)
	op.begin(w.caller.Call(&ucpTagRecv, w.handle, op.Address, uintptr(op.Length), uintptr(op.Tag), wholeTag,
		w.parameters(op, flags)))
}

// Flush starts an operation that is done when all that was sent to the peer has
// left this process.
func (w *Worker) Flush(to *Endpoint, op *Operation) {
	*op = Operation{}
	op.begin(w.caller.Call(&ucpEPFlush, to.handle, w.parameters(op, 0)))
}

// Test reports whether op is done and, if so, how it ended.
func (w *Worker) Test(op *Operation) (done bool, err error) {
	switch {
	case op.request == 0:
	case op.tagged:
		if w.request.callback == 0 {
			w.askForReceipt(op)
		}
		if op.status = op.receipt.status; op.status != statusInProgress {
			op.request = 0
		}
		if op.status == statusOK || op.status == statusTruncated {
			op.Length = op.receipt.length
		}
	default:
		if op.status = status(w.caller.Call(&ucpRequestCheckStatus, op.request)); op.status != statusInProgress {
			w.caller.Call(&ucpRequestFree, op.request)
			op.request = 0
		}
	}
	return op.status != statusInProgress, op.status.err()
}

// Abandon gives up on op. UCX may use its memory until Close, unless it is a
// receive that no message has matched.
func (w *Worker) Abandon(op *Operation) {
	if w.matcher != nil {
		w.matcher.withdraw(op)
	}
	// The callback frees the request, and may do so before or during the cancel.
	// Once we have freed it, UCX no longer calls back.
	held := func() bool { return op.request != 0 && (!op.tagged || op.receipt.status == statusInProgress) }
	if op.tagged && held() {
		w.caller.Call(&ucpRequestCancel, w.handle, op.request)
	}
	if held() {
		w.caller.Call(&ucpRequestFree, op.request)
		w.abandoned = true
	}
	op.request = 0
}
