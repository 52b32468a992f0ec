//go:build amd64 || arm64

package ucx

import (
	"runtime"
	"testing"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/driver/native"
)

func TestCallbackNotesArrivalsAndDropsWhatItCannotHold(t *testing.T) {
	in, tag, attributes := new(receiveQueue), new(uint64), uint64(amRendezvous)
	deliver := func(value uint64, headerBytes uintptr) status {
		*tag = value
		callback := native.Function{Address: onArrival}
		return status(callback.CallWithPointers(uintptr(unsafe.Pointer(in)), uintptr(unsafe.Pointer(tag)), headerBytes,
			uintptr(value+1), 1<<33, uintptr(unsafe.Pointer(&attributes))))
	}
	if deliver(10, 8) != statusInProgress || deliver(20, 4) != statusOK || deliver(30, 8) != statusInProgress {
		t.Error("the wrong messages were held")
	}
	want := [3]arrival{{10, 11, 1 << 33, amRendezvous}, {30, 31, 1 << 33, amRendezvous}}
	if in.count != 2 || [3]arrival(in.arrivals[:]) != want {
		t.Errorf("on %s the queue has %d: %v", runtime.GOARCH, in.count, in.arrivals[:3])
	}
	in.count = queueCapacity - 1
	if deliver(40, 8) != statusInProgress || deliver(50, 8) != statusOK || in.count != queueCapacity ||
		in.arrivals[queueCapacity-1].tag != 40 {
		t.Errorf("a full queue has %d", in.count)
	}
}
