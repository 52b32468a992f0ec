package memory_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

// The reference is a list of the live buffers and the byte that each was filled with.
func TestPoolAgreesWithAListOfBuffers(t *testing.T) {
	type held struct {
		memory.Buffer
		mark   byte
		charge int64
	}
	for name, kind := range kinds {
		for _, o := range []memory.Options{
			{}, {InitialBytes: 70_000}, {MaximumBytes: 900_001}, {Disabled: true, MaximumBytes: 900_001},
		} {
			o.Kind = kind
			t.Run(fmt.Sprint(name, " ", o.InitialBytes, o.MaximumBytes, o.Disabled), func(t *testing.T) {
				seed := rand.Uint64()
				t.Logf("seed %d", seed)
				random, pool := rand.New(rand.NewPCG(seed, 0)), newPool(t, o)
				var live []held
				var inUse, peak int64
				for step := 0; step < 600 || len(live) > 0; step++ {
					if step < 600 && (len(live) == 0 || random.IntN(5) < 3) {
						n := 1 + random.Int64N(1<<random.IntN(19))
						b, err := pool.Allocate(n)
						_, short := errors.AsType[*memory.OutOfMemoryError](err)
						if short && o.MaximumBytes > 0 && len(live) > 0 {
							continue
						}
						check(t, err, memory.Fill(b, byte(step)))
						if b.Len() != n || b.Address()%memory.Alignment != 0 {
							t.Fatalf("asked for %d bytes, got %d at %#x", n, b.Len(), b.Address())
						}
						if !o.Disabled {
							n = (n + 255) / 256 * 256
						}
						live, inUse, peak = append(live, held{b, byte(step), n}), inUse+n, max(peak, inUse+n)
					} else {
						i := random.IntN(len(live))
						h := live[i]
						if int64(bytes.Count(contents(t, h.Buffer), []byte{h.mark})) != h.Len() {
							t.Fatalf("step %d: another buffer overlapped this one", step)
						}
						pool.Release(h.Buffer)
						live, inUse = slices.Delete(live, i, i+1), inUse-h.charge
					}
					s := pool.Stats()
					if s.InUse != inUse || s.Peak != peak || s.Reserved < inUse ||
						o.MaximumBytes > 0 && s.Reserved > o.MaximumBytes || o.Disabled && s.Reserved != inUse {
						t.Fatalf("step %d: %+v, want %d in use and a peak of %d", step, s, inUse, peak)
					}
				}
				// With everything released, no fragments remain.
				allocate(t, pool, max(o.InitialBytes, o.MaximumBytes/256*256))
			})
		}
	}
}

func TestPoolTakesTheBestFitAndJoinsNeighbours(t *testing.T) {
	pool := newPool(t, memory.Options{InitialBytes: 8 << 10, MaximumBytes: 8 << 10})
	large, wall := allocate(t, pool, 4<<10), allocate(t, pool, 1<<10)
	small, rest := allocate(t, pool, 2<<10), allocate(t, pool, 1<<10)
	pool.Release(large)
	pool.Release(small)
	again := allocate(t, pool, 2<<10)
	if again.Address() != small.Address() {
		t.Error("a large hole was split although a small one fitted")
	}
	pool.Release(again.Slice(0, 1))
	pool.Release(rest)
	pool.Release(wall)
	pool.ResetPeak()
	if s := pool.Stats(); s.Peak != 0 {
		t.Errorf("after ResetPeak: %+v", s)
	}
	if allocate(t, pool, 8<<10); pool.Stats().Growths != 0 {
		t.Error("the pool grew")
	}
}

func TestPoolLevelsOffWithChangingSizes(t *testing.T) {
	const largest = 4 << 20
	random := rand.New(rand.NewPCG(1, 2))
	for name, size := range map[string]func(i int64) int64{
		"rising": func(i int64) int64 { return (i + 1) * largest / 1000 },
		"random": func(int64) int64 { return random.Int64N(largest) },
	} {
		pool := newPool(t, memory.Options{})
		for i := range int64(1000) {
			first, second := allocate(t, pool, size(i)), allocate(t, pool, size(i))
			pool.Release(first)
			pool.Release(second)
		}
		if s := pool.Stats(); s.Reserved > 3*s.Peak || s.Growths > 8 {
			t.Errorf("%s sizes: %+v", name, s)
		}
	}
}

func TestWarmPoolAllocatesNothing(t *testing.T) {
	pool := newPool(t, memory.Options{})
	allocations := testing.AllocsPerRun(100, func() {
		a, _ := pool.Allocate(1000)
		b, _ := pool.Allocate(3 << 20)
		pool.Release(a)
		pool.Release(b)
	})
	if s := pool.Stats(); allocations > 0 || s.Growths != 2 {
		t.Errorf("%v allocations a round; %+v", allocations, s)
	}
}

func TestPoolServesSeveralGoroutines(t *testing.T) {
	pool := newPool(t, memory.Options{})
	var running sync.WaitGroup
	for g := range byte(8) {
		running.Go(func() {
			for n := range 300 {
				b, err := pool.Allocate(int64(n))
				if err = errors.Join(err, memory.Fill(b, g)); err != nil || bytes.Count(b.Bytes(), []byte{g}) != n {
					t.Errorf("goroutine %d does not have its buffer to itself: %v", g, err)
				}
				pool.Release(b)
			}
		})
	}
	running.Wait()
	if s := pool.Stats(); s.InUse != 0 {
		t.Errorf("%+v", s)
	}
}

func TestSecondReleaseSparesTheNextOwnerAndIsReported(t *testing.T) {
	pool := newPool(t, memory.Options{})
	stale := allocate(t, pool, 100)
	pool.Release(stale)
	owned := allocate(t, pool, 100)
	pool.Release(stale)
	if allocate(t, pool, 100).Address() == owned.Address() {
		t.Error("a buffer in use was handed out again")
	}
	if err := pool.Close(); err == nil || !strings.Contains(err.Error(), "released twice") {
		t.Errorf("Close: %v", err)
	}
	if _, err := pool.Allocate(1); err == nil {
		t.Error("a closed pool allocated")
	}
}

func TestMoreThanIsFreeIsRefusedWithSizes(t *testing.T) {
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			pool := newPool(t, memory.Options{Kind: kind})
			available, err := memory.Available(kind, pool.Device())
			check(t, err)
			// Far enough past it that no other program's exit can make it fit.
			tooMuch := available + 1<<44
			_, initialErr := memory.NewPool(memory.Options{Kind: kind, Device: pool.Device(), InitialBytes: tooMuch})
			_, growErr := pool.Allocate(tooMuch)
			for _, err := range []error{initialErr, growErr} {
				short, ok := errors.AsType[*memory.OutOfMemoryError](err)
				if !ok || short.Requested != tooMuch || short.Available <= 0 ||
					!strings.Contains(err.Error(), "TiB needed") {
					t.Errorf("got %v", err)
				}
			}
			allocate(t, pool, 1)
		})
	}
}

// The driver itself would grant this, and count it only once it is touched.
func TestGPUManagedMemoryCountsAtOnceAndStaysWithinTheCard(t *testing.T) {
	pool := newPool(t, memory.Options{Kind: memory.Managed, Disabled: true})
	available := func() int64 {
		n, err := memory.Available(memory.Managed, pool.Device())
		check(t, err)
		return n
	}
	if _, err := pool.Allocate(cudatest.Device(t).Info().TotalBytes); err == nil {
		t.Fatal("granted the whole GPU, of which the context has a part")
	}
	// Another program may free memory between the two looks, but not every time.
	for range 5 {
		before := available()
		b := allocate(t, pool, 1<<30)
		after := available()
		pool.Release(b)
		if after < before-1<<29 {
			return
		}
	}
	t.Error("1 GiB of managed memory does not count as used")
}

func TestBadRequestsAreErrors(t *testing.T) {
	for want, o := range map[string]memory.Options{
		"needs a device":      {Kind: memory.Pinned},
		"unknown kind":        {Kind: 9},
		"negative":            {InitialBytes: -1},
		"exceeds its maximum": {InitialBytes: 2000, MaximumBytes: 1000},
	} {
		if _, err := memory.NewPool(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v; want %q", o, err, want)
		}
	}
	capped, open := newPool(t, memory.Options{MaximumBytes: 1 << 20}), newPool(t, memory.Options{})
	if _, err := capped.Allocate(2 << 20); err == nil || !strings.Contains(err.Error(), "maximum size is 1.0 MiB") {
		t.Errorf("past the cap: %v", err)
	}
	for _, n := range []int64{-1, math.MaxInt64, math.MaxInt64 - 300} {
		if _, err := open.Allocate(n); err == nil {
			t.Errorf("allocated %d bytes", n)
		}
	}
}

// BenchmarkAllocateAndRelease is what a ping-pong pays inside its timing, and beside
// many other buffers, what a wide table pays for each column.
func BenchmarkAllocateAndRelease(b *testing.B) {
	for _, held := range []int{2, 50_000} {
		b.Run(fmt.Sprint("held=", held), func(b *testing.B) {
			pool, err := memory.NewPool(memory.Options{InitialBytes: 16 << 20})
			if err != nil {
				b.Fatal(err)
			}
			defer pool.Close()
			for range held {
				_, _ = pool.Allocate(8)
			}
			for b.Loop() {
				buffer, _ := pool.Allocate(8)
				pool.Release(buffer)
			}
		})
	}
}
