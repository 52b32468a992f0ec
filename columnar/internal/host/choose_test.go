package host

import (
	"testing"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

func TestChoose(t *testing.T) {
	size := func(rows, rowBytes int64, columns, strings int, copies float64) backend.Size {
		return backend.Size{Rows: rows, Bytes: rows * rowBytes, Columns: columns, Strings: strings, Copies: copies}
	}
	plain, wide, text := size(1e7, 16, 2, 0, 1), size(1e7, 32, 4, 0, 1), size(1e7, 18, 2, 1, 1)
	narrow, tiny, hot := size(1e7, 8, 2, 0, 1), size(1e4, 16, 2, 0, 1), size(1e6, 16, 2, 0, 1e4)
	for _, c := range []struct {
		backend.Choice
		want packed.Method
	}{
		{backend.Choice{Small: plain, Large: plain}, packed.Partitioned},
		{backend.Choice{Small: plain, Large: plain, FlagsOnly: true}, packed.Unpartitioned},
		{backend.Choice{Small: wide, Large: wide}, packed.Unpartitioned},
		{backend.Choice{Small: plain, Large: text}, packed.Unpartitioned},
		{backend.Choice{Small: narrow, Large: narrow}, packed.Unpartitioned},
		{backend.Choice{Small: wide, Large: text, Partitioned: true}, packed.Partitioned},
		{backend.Choice{Small: tiny, Large: plain, Partitioned: true}, packed.Unpartitioned},
		{backend.Choice{Small: hot, Large: plain, Partitioned: true}, packed.Partitioned},
		{backend.Choice{Small: hot, Large: hot, Partitioned: true}, packed.Unpartitioned},
	} {
		if got := New(2).Choose(c.Choice); got != c.want {
			t.Errorf("%+v: got %v, want %v", c.Choice, got, c.want)
		}
	}
}

// The memory plan counts on these sizes.
func TestTableTakesItsBytesARow(t *testing.T) {
	const rows = 100_000
	for copies, rowBytes := range map[int64]int64{1: 28, 2: 38, rows: 40} {
		s, heap := newSide(t, make([]int64, rows), 0), &dirtyHeap{t: t}
		for i := range int64(rows) {
			memory.View[int64](s.Values)[i] = i / copies
		}
		_, err := New(2).Build(backend.Match{Build: s, Exact: true}, heap)
		if err != nil || heap.bytes/rows != rowBytes {
			t.Errorf("%d copies: got %d bytes and error %v, want %d a row", copies, heap.bytes, err, rowBytes)
		}
	}
}
