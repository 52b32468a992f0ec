package native

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/race"
)

func TestCallsReachTheCLibrary(t *testing.T) {
	library, err := Open("libc.so.6")
	if err != nil {
		t.Fatal(err)
	}
	var strdup, strlen, free Function
	if err := library.Bind(map[string]*Function{"strdup": &strdup, "strlen": &strlen, "free": &free}); err != nil {
		t.Fatal(err)
	}
	text := strdup.CallWithPointers(uintptr(unsafe.Pointer(CString("shuffle"))))
	defer free.Call(text)
	if got, n := GoString(text), strlen.Call(text); got != "shuffle" || n != 7 {
		t.Errorf("the copy is %q, of length %d", got, n)
	}
	if allocations := testing.AllocsPerRun(1000, func() { strlen.Call(text) }); allocations > 0 && !race.Enabled {
		t.Errorf("%v allocations a call", allocations)
	}
	err = library.Bind(map[string]*Function{"no_such_b": {}, "no_such_a": {}, "free": {}})
	if err == nil || !strings.HasSuffix(err.Error(), "lacks no_such_a, no_such_b") {
		t.Errorf("binding what is not there: %v", err)
	}
}

// Goroutines that change threads between purego's two calls would read another thread's error.
func TestEveryFailureToOpenHasItsOwnCause(t *testing.T) {
	var openers sync.WaitGroup
	for i := range 16 {
		openers.Go(func() {
			name := fmt.Sprintf("libabsent%d.so", i)
			for range 200 {
				if _, err := Open(name); err == nil || !strings.Contains(err.Error(), name) {
					t.Errorf("opening %s: %v", name, err)
					return
				}
			}
		})
	}
	openers.Wait()
}
