package memory_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// newPool gives the pool a GPU if its kind needs one, and closes it after the test.
func newPool(t testing.TB, o memory.Options) *memory.Pool {
	t.Helper()
	if o.Kind != memory.Host {
		o.Device = (*memory.Device)(cudatest.Device(t))
	}
	pool, err := memory.NewPool(o)
	check(t, err)
	t.Cleanup(func() { check(t, pool.Close()) })
	return pool
}

func allocate(t testing.TB, pool *memory.Pool, n int64) memory.Buffer {
	t.Helper()
	b, err := pool.Allocate(n)
	check(t, err)
	return b
}

func contents(t testing.TB, b memory.Buffer) []byte {
	t.Helper()
	host := make([]byte, b.Len())
	check(t, memory.Copy(memory.Wrap(host), b))
	return host
}

var kinds = map[string]memory.Kind{
	"host": memory.Host, "GPU": memory.GPU, "GPU pinned": memory.Pinned, "GPU managed": memory.Managed,
}

func TestSlicesAndViewsShareTheMemory(t *testing.T) {
	raw := make([]byte, 26)
	b := memory.Wrap(raw).Slice(8, 18)
	memory.View[uint64](b)[1] = 0x0101010101010101
	if raw[15] != 0 || raw[16] != 1 || raw[23] != 1 || len(memory.View[uint64](b)) != 2 || &b.Bytes()[0] != &raw[8] {
		t.Errorf("the bytes are %v", raw)
	}
	if end := b.Slice(18, 0); end.Len() != 0 || end.Address() != b.Address()+18 || len(end.Bytes()) != 0 {
		t.Errorf("the empty slice at the end is %+v", end)
	}
	var zero memory.Buffer
	check(t, memory.Copy(zero, zero.Slice(0, 0)), memory.Fill(zero, 1))
	device := memory.WrapDevice(nil, 4096, 64).Slice(8, 8)
	if device.Bytes() != nil || memory.View[int32](device) != nil || !device.OnDevice() {
		t.Error("device memory was offered to the host")
	}
}

func TestSliceOutOfRangePanics(t *testing.T) {
	for _, c := range [][2]int64{{-1, 1}, {0, -1}, {5, 4}, {9, 0}, {1, 1<<63 - 1}} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("Slice(%d, %d) of 8 bytes was allowed", c[0], c[1])
				}
			}()
			memory.Wrap(make([]byte, 8)).Slice(c[0], c[1])
		}()
	}
}

func TestCopyRefusesUnequalLengths(t *testing.T) {
	dst := []byte{1, 2}
	if err := memory.Copy(memory.Wrap(dst), memory.Wrap([]byte{9})); err == nil || dst[0] != 1 {
		t.Errorf("got %v, %v", dst, err)
	}
}

func TestCopyAndFillAtOddOffsets(t *testing.T) {
	const n = 100_003
	want := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	for fromName, from := range kinds {
		for toName, to := range kinds {
			t.Run(fromName+" to "+toName, func(t *testing.T) {
				src := allocate(t, newPool(t, memory.Options{Kind: from}), n+1).Slice(1, n)
				dst := allocate(t, newPool(t, memory.Options{Kind: to}), n+6)
				check(t, memory.Copy(src, memory.Wrap(want)), memory.Fill(dst, 7), memory.Copy(dst.Slice(3, n), src))
				// Where the host can look at once, no later wait hides a copy that is not complete.
				if seen := dst.Slice(3, n).Bytes(); seen != nil && !bytes.Equal(seen, want) {
					t.Error("the copy was not complete on return")
				}
				if edge := []byte{7, 7, 7}; !bytes.Equal(contents(t, dst), slices.Concat(edge, want, edge)) {
					t.Error("the bytes differ")
				}
				if dst.Kind() != to {
					t.Errorf("the buffer's kind is %v", dst.Kind())
				}
			})
		}
	}
}
