package harness

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

func TestABulkCopyOnTheHostIsExact(t *testing.T) { testABulkCopyIsExact(t, memory.Options{}) }

func TestABulkCopyToAGPUIsExact(t *testing.T) {
	testABulkCopyIsExact(t, memory.Options{Kind: memory.GPU, Device: (*memory.Device)(cudatest.Device(t))})
}

func testABulkCopyIsExact(t *testing.T, o memory.Options) {
	pool, err := memory.NewPool(o)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	want, got := make([]byte, leastBulkBytes+13), make([]byte, leastBulkBytes+13)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want)
	dst, err := pool.Allocate(int64(len(want)))
	if err != nil {
		t.Fatal(err)
	}
	var c BulkCopier
	err = errors.Join(c.Copy(dst, memory.Wrap(want)), memory.Copy(memory.Wrap(got), dst))
	if pinned := c.pinned.Len() > 0; pinned != dst.OnDevice() {
		t.Errorf("pinned memory was used: %v", pinned)
	}
	if err := errors.Join(err, c.Close()); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the copy differs: %v", err)
	}
}
