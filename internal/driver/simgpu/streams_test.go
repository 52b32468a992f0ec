//go:build simgpu

package simgpu

import (
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

func TestWorkRunsOnlyWhenItIsWaitedFor(t *testing.T) {
	if !inside(t, "") {
		return
	}
	c := openCard(t, 0)
	values, host := c.pinned(16)
	want := func(when string, first, second byte) {
		t.Helper()
		if values[0] != first || values[8] != second {
			t.Fatalf("%s: %d and %d, want %d and %d", when, values[0], values[8], first, second)
		}
	}
	c.write(host, 1, 1)
	first := c.mark(c.Stream())
	c.write(host+8, 1, 2)
	second := c.mark(c.Stream())
	c.write(host, 2, 3)
	want("with no wait", 0, 0)

	other := c.stream()
	succeed(t, other.Fill(c.memory(8), 0, 8), other.Sync())
	want("after another stream's work", 0, 0)
	succeed(t, first.Sync())
	want("after the first event", 1, 0)
	succeed(t, other.Wait(second), other.Sync())
	want("after a stream that waits for the second", 1, 2)

	if done, err := c.Stream().Done(); done || err != nil {
		t.Errorf("the first query gave %v, %v", done, err)
	}
	want("after one query", 1, 2)
	if done, err := c.Stream().Done(); !done || err != nil {
		t.Errorf("the second query gave %v, %v", done, err)
	}
	want("after two", 3, 3)
}

func TestPageableMemoryIsUsedAtOnceAndPinnedMemoryLate(t *testing.T) {
	if !inside(t, "") {
		return
	}
	c := openCard(t, 0)
	pageable, err := syscall.Mmap(-1, 0, 2, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	succeed(t, err)
	pinned, pinnedAt := c.pinned(1)
	s, device, pageableAt := c.Stream(), c.memory(2), uintptr(unsafe.Pointer(&pageable[0]))
	pageable[0], pinned[0] = 1, 1
	succeed(t, s.Copy(device, pageableAt, 1), s.Copy(device+1, pinnedAt, 1))
	pageable[0], pinned[0] = 2, 2
	succeed(t, s.Copy(pageableAt, device, 2))
	if pageable[0] != 1 || pageable[1] != 2 {
		t.Errorf("got %v, want the old pageable byte and the new pinned one", pageable)
	}
}

// Events give the modelled times, which a busy machine can only lengthen between calls.
func TestEachDirectedLinkCarriesOneCopyAtATime(t *testing.T) {
	if !inside(t, "--gpus 3 --link-speed 1kB --slow-link 1,0") {
		return
	}
	const n, usual = 100_000, 100 * time.Second // no test waits for these
	c := openCard(t, 0)
	on := []uintptr{c.memory(n), openCard(t, 1).memory(n), openCard(t, 2).memory(n)}
	timed := func(from, to int, n int64) (start, end *cuda.Event) {
		s := c.stream()
		start = c.mark(s)
		succeed(t, s.Copy(on[to], on[from], n))
		return start, c.mark(s)
	}
	_, blocker := timed(2, 0, n)
	_, behind := timed(2, 0, 1)
	for _, link := range []struct {
		from, to int
		least    time.Duration
	}{{0, 2, 10 * time.Millisecond}, {0, 1, 10 * time.Millisecond}, {1, 0, 100 * time.Millisecond}, {0, 0, 0}} {
		began := time.Now()
		start, end := timed(link.from, link.to, 10)
		succeed(t, end.Sync())
		modelled, err := end.Since(start)
		if waited := time.Since(began); err != nil || modelled < link.least || waited < link.least || waited > usual/2 {
			t.Errorf("%+v: %v by its events and %v by the clock, %v", link, modelled, waited, err)
		}
	}
	for _, event := range []*cuda.Event{blocker, behind, blocker, behind} {
		if done, err := event.Done(); done || err != nil {
			t.Errorf("a copy on the busy link: done %v, %v", done, err)
		}
	}

	// The clock runs from when a copy is queued, whether or not anyone waits.
	_, end := timed(0, 1, 10)
	time.Sleep(20 * time.Millisecond)
	if done, err := end.Done(); !done || err != nil {
		t.Errorf("a copy that is due: done %v, %v", done, err)
	}
}
