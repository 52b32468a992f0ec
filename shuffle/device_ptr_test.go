//go:build cu

package shuffle_test

import (
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/apache/arrow/go/v15/arrow"
	"gorgonia.org/cu"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

func TestGPUMergesACallersDevicePtrInPlace(t *testing.T) {
	shared := cudatest.Device(t)
	if err := shared.Enter(); err != nil {
		t.Fatal(err)
	}
	defer shared.Leave()
	device, key := (*memory.Device)(shared), arrow.Field{Name: "key", Type: numbers.Int64}
	pointer, err := cu.MemAlloc(5 * 8)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cu.MemFree(pointer) }()
	column, err := columnar.FromDevicePtr(device, key, pointer+8, 4)
	if err != nil {
		t.Fatal(err)
	}

	// A column that was a copy would not see these.
	values := []int64{1, 7, 8, 7, 9}
	if err := cu.MemcpyHtoD(pointer, unsafe.Pointer(&values[0]), 5*8); err != nil {
		t.Fatal(err)
	}
	if err := cu.Synchronize(); err != nil {
		t.Fatal(err)
	}
	var got []string
	err = setup{kind: memory.GPU, ranks: 1}.run(func(r rank) error {
		table := &columnar.Table{Rows: 4, Columns: []columnar.Column{column}}
		result, err := r.Merge(table, table, on(columnar.Inner, "key"))
		if err != nil {
			return err
		}
		defer result.Release()
		for _, part := range result.Output {
			rows, err := part.Record(0, part.Rows)
			if err != nil {
				return err
			}
			got = append(got, rowsOf(rows)...)
		}
		return nil
	})
	slices.Sort(got)
	if want := rowsOf(record("key", fromJSON(numbers.Int64, "[7, 7, 7, 7, 8, 9]"))); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and error %v, want %q", got, err, want)
	}

	for _, bad := range []struct {
		field   arrow.Field
		pointer cu.DevicePtr
		rows    int64
		want    string
	}{
		{key, pointer, 1 << 40, "run past"},
		{key, pointer + 4, 1, "multiple of 8"},
		{key, 4096, 1, "not memory of this GPU"},
		{arrow.Field{Name: "key", Type: arrow.BinaryTypes.String}, pointer, 1, "not a fixed number"},
	} {
		if _, err := columnar.FromDevicePtr(device, bad.field, bad.pointer, bad.rows); err == nil || !strings.Contains(err.Error(), bad.want) {
			t.Errorf("got %v, want an error with %q", err, bad.want)
		}
	}
}
