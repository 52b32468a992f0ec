package sendrecv

import (
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func localGroups(t *testing.T, size int) []*group.Group {
	groups := must(group.Local(size, time.Minute))(t)
	t.Cleanup(func() {
		for _, g := range groups {
			g.Close()
		}
	})
	return groups
}

func TestCheckFindsAnyWrongByte(t *testing.T) {
	g := localGroups(t, 1)[0]
	testPayload(t, memory.Options{}, func(*memory.Pool) payload { return &hostPayload{group: g} })
}

func TestCheckFindsAnyWrongByteOnGPU(t *testing.T) {
	o := memory.Options{Kind: memory.GPU, Device: (*memory.Device)(cudatest.Device(t))}
	testPayload(t, o, func(pool *memory.Pool) payload { return must(newGPUPayload(pool))(t) })
}

func testPayload(t *testing.T, o memory.Options, newPayload func(*memory.Pool) payload) {
	pool := must(memory.NewPool(o))(t)
	defer pool.Close()
	const most = 5_000_008
	whole, first := must(pool.Allocate(most))(t), wordAt(3, 512)
	wrong := func(b memory.Buffer) bool {
		p := newPayload(pool)
		if err := p.check(b, first); err != nil {
			t.Fatal(err)
		}
		return must(p.wrong())(t)
	}
	for _, n := range []int64{1, 7, 8, 9, 4099, most - 3} {
		for _, at := range []int64{0, n / 2, n - 1} {
			b, one := whole.Slice(0, n), make([]byte, 1)
			if err := newPayload(pool).fill(whole, first); err != nil {
				t.Fatal(err)
			}
			if wrong(b) || must(firstDifference(b, first))(t) >= 0 {
				t.Fatalf("%d right bytes were refused", n)
			}
			if err := memory.Copy(memory.Wrap(one), b.Slice(at, 1)); err != nil {
				t.Fatal(err)
			}
			if err := memory.Fill(b.Slice(at, 1), one[0]^0x10); err != nil {
				t.Fatal(err)
			}
			if !wrong(b) || wrong(b.Slice(0, at)) || must(firstDifference(b, first))(t) != at {
				t.Errorf("a wrong bit in byte %d of %d was not found there", at, n)
			}
		}
	}
}

// Nothing poisons a reused buffer, so stale data is caught only if this holds.
func TestEvenOneByteDiffersFromTheIterationBefore(t *testing.T) {
	for i := range int64(2 * shifts) {
		if byte(wordAt(Client, shiftOf(i))) == byte(wordAt(Client, shiftOf(i+1))) {
			t.Errorf("iterations %d and %d send the same first byte", i, i+1)
		}
	}
}
