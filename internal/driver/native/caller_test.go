package native

import (
	"runtime"
	"slices"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/shufflebench/shufflebench/internal/race"
)

func libc(t testing.TB, name string) *Function {
	f := new(Function)
	library, err := Open("libc.so.6")
	if err == nil {
		err = library.Bind(map[string]*Function{name: f})
	}
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// deepen uses n kibibytes of stack.
func deepen(n int) byte {
	var frame [1024]byte
	if n > 0 {
		frame[n%len(frame)] = deepen(n - 1)
	}
	return frame[n/2%len(frame)]
}

func TestCallerSurvivesACallbackThatMovesTheStackAndCollects(t *testing.T) {
	var got []uintptr
	callback := Function{Address: purego.NewCallback(func(a, b, c, d, e, f, g uintptr) uintptr {
		got = []uintptr{a, b, c, d, e, f, g}
		deepen(500)
		runtime.GC()
		return g << 60
	})}
	var caller Caller
	result := caller.Call(&callback, 1, 2, 3<<40, 4, 5, 6, 7)
	if result != 7<<60 || !slices.Equal(got, []uintptr{1, 2, 3 << 40, 4, 5, 6, 7}) {
		t.Errorf("C got %x and returned %x", got, result)
	}
}

func TestCallerAllocatesNothing(t *testing.T) {
	labs, caller := libc(t, "labs"), new(Caller)
	var result uintptr
	allocations := testing.AllocsPerRun(1000, func() { result = caller.Call(labs, ^uintptr(4)) })
	if result != 5 || allocations > 0 && !race.Enabled {
		t.Errorf("labs(-5) is %d, with %v allocations", result, allocations)
	}
}

func BenchmarkCall(b *testing.B) {
	labs, caller := libc(b, "labs"), new(Caller)
	b.Run("Function", func(b *testing.B) {
		for b.Loop() {
			labs.Call(1)
		}
	})
	b.Run("Caller", func(b *testing.B) {
		for b.Loop() {
			caller.Call(labs, 1)
		}
	})
}
