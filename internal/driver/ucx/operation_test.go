package ucx

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
)

// A loop is a worker that is connected to itself.
type loop struct {
	*Worker
	t    *testing.T
	self *Endpoint
}

// inBothWays runs body with the receive callback, where there is one, and as on
// a processor that has none.
func inBothWays(t *testing.T, body func(loop)) {
	t.Setenv("UCX_TLS", "sysv")
	for _, callback := range slices.Compact([]uintptr{onReceived, 0}) {
		t.Run(fmt.Sprint("callback=", callback != 0), func(t *testing.T) {
			l := loop{Worker: newWorker(t, Config{}), t: t}
			l.request.callback = callback
			address, err := l.Address()
			if err == nil {
				l.self, err = l.Connect(address)
			}
			if err != nil {
				t.Fatal(err)
			}
			body(l)
		})
	}
}

func (l loop) operation(tag uint64, b []byte) *Operation {
	l.t.Cleanup(func() { runtime.KeepAlive(b) })
	return &Operation{Tag: tag, Address: uintptr(unsafe.Pointer(&b[0])), Length: int64(len(b))}
}

func (l loop) wait(op *Operation) error {
	for start := time.Now(); time.Since(start) < time.Minute; l.Progress() {
		if done, err := l.Test(op); done {
			return err
		}
	}
	l.t.Fatalf("the operation with tag %d never ended", op.Tag)
	return nil
}

func (l loop) drain() {
	for range 100 {
		l.Progress()
	}
}

func TestAReceiveLearnsTheLengthWhetherItIsEarlyOrLate(t *testing.T) {
	inBothWays(t, func(l loop) {
		// One fragment, several, and a rendezvous.
		for _, sent := range []int{8, 20_000, 1 << 20} {
			for _, room := range []int{sent - 1, sent, sent + 1} {
				for _, late := range []bool{false, true} {
					source, target := bytes.Repeat([]byte{7}, sent), make([]byte, room)
					send, receive := l.operation(1, source), l.operation(1, target)
					if l.Send(l.self, send); late {
						l.drain()
					}
					l.Receive(receive)
					err, sendErr := l.wait(receive), l.wait(send)
					right := IsTruncated(err)
					if room >= sent {
						right = err == nil && bytes.Equal(target[:sent], source)
					}
					if n := receive.Length; !right || n != int64(sent) || sendErr != nil {
						l.t.Errorf("%d bytes into %d, late %t: got %d, %v, %v", sent, room, late, n, err, sendErr)
					}
				}
			}
		}
	})
}

func TestAReceiveFreesItsRequestOnce(t *testing.T) {
	inBothWays(t, func(l loop) {
		var freed []uintptr
		original := ucpRequestFree
		defer func() { ucpRequestFree = original }()
		ucpRequestFree.Address = purego.NewCallback(func(request uintptr) {
			freed = append(freed, request)
			original.Call(request)
		})
		for _, c := range []struct{ arrived, tested bool }{{false, false}, {true, false}, {true, true}} {
			receive := l.operation(1, make([]byte, 8))
			l.Receive(receive)
			request := receive.request
			freed = nil
			if c.arrived {
				l.Send(l.self, l.operation(1, make([]byte, 8)))
				l.drain()
			}
			if c.tested {
				if err := l.wait(receive); err != nil {
					l.t.Error(err)
				}
			}
			l.Abandon(receive)
			if !slices.Equal(freed, []uintptr{request}) {
				l.t.Errorf("%+v: freed %x, want %x", c, freed, request)
			}
		}
	})
}
