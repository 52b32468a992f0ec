package host

import (
	"math/rand/v2"
	"os"
	"syscall"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// eachProcessor runs a test with each set of vector routines that the processor has, and with none.
func eachProcessor(t *testing.T, test func(*testing.T)) {
	defer func(was, wasWide bool) { vectors, wideVectors = was, wasWide }(vectors, wideVectors)
	if wideVectors {
		t.Run("avx512", test)
	}
	if wideVectors = false; vectors {
		t.Run("avx2", test)
	}
	vectors = false
	t.Run("plain", test)
}

// guarded copies values to the end of a page that is followed by one that faults.
func guarded[T any](t *testing.T, values []T) memory.Buffer {
	t.Helper()
	bytes, page := as[byte](values), os.Getpagesize()
	end := (len(bytes) + page - 1) / page * page
	const access, flags = syscall.PROT_READ | syscall.PROT_WRITE, syscall.MAP_ANON | syscall.MAP_PRIVATE
	pages, err := syscall.Mmap(-1, 0, end+page, access, flags)
	if err == nil {
		t.Cleanup(func() { _ = syscall.Munmap(pages) })
		err = syscall.Mprotect(pages[end:], syscall.PROT_NONE)
	}
	if err != nil {
		t.Fatal(err)
	}
	copy(pages[end-len(bytes):], bytes)
	return memory.Wrap(pages[end-len(bytes) : end])
}

// A dirtyHeap gives buffers that are not zero, which the race detector watches. When the test
// ends, the bytes around each must be as they were.
type dirtyHeap struct {
	t     *testing.T
	bytes int64
}

func (h *dirtyHeap) Allocate(n int64) (memory.Buffer, error) { return h.buffer(int(n)), nil }

func (h *dirtyHeap) buffer(n int) memory.Buffer {
	const margin, dirt = 72, 0xa5
	all := memory.Wrap(as[byte](make([]uint64, (n+2*margin)/8+1)))
	_ = memory.Fill(all, dirt)
	h.bytes += int64(n)
	h.t.Cleanup(func() {
		for i := range margin {
			if all.Bytes()[i] != dirt || all.Bytes()[margin+n+i] != dirt {
				h.t.Fatalf("a byte outside a buffer of %d was written", n)
			}
		}
	})
	return all.Slice(margin, int64(n))
}

func stringKey(t *testing.T, strings []string) backend.Key {
	offsets, text := []int64{0}, []byte{}
	for _, s := range strings {
		text = append(text, s...)
		offsets = append(offsets, int64(len(text)))
	}
	return backend.Key{
		Coding: backend.Coding{Class: backend.Bytes}, Offsets: guarded(t, offsets), Values: guarded(t, text),
	}
}

func randomBytes(random *rand.Rand, n int) []byte {
	words := make([]uint64, n/8+1)
	for i := range words {
		words[i] = random.Uint64()
	}
	return as[byte](words)[:n]
}

// randomRows picks n rows below limit, which is at least n: at random, ascending with gaps,
// consecutive, or consecutive but for two. The last row of all is always one of them.
func randomRows(random *rand.Rand, n, limit int) []uint32 {
	rows, shape := make([]uint32, n), random.IntN(4)
	for i := range rows {
		rows[i] = uint32([]int{random.IntN(limit), i * limit / n, limit - n + i, limit - n + i}[shape])
	}
	rows[n-1] = uint32(limit - 1)
	if i := random.IntN(n); shape == 3 {
		rows[i], rows[i/2] = rows[i/2], rows[i]
	}
	return rows
}
