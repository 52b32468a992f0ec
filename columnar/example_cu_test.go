//go:build cu

package columnar_test

import (
	"fmt"
	"log"
	"runtime"

	"github.com/apache/arrow/go/v15/arrow"
	"gorgonia.org/cu"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

func ExampleFromDevicePtr() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	// The program's own memory, in the primary context of GPU 0.
	runtime.LockOSThread()
	context, err := cu.Device(0).RetainPrimaryCtx()
	check(err)
	check(cu.SetCurrentContext(context))
	const rows = 1000
	keys, err := cu.MemAlloc(8 * rows)
	check(err)

	device, err := memory.OpenDevice(0)
	check(err)
	defer device.Close()
	field := arrow.Field{Name: "key", Type: arrow.PrimitiveTypes.Int64}
	column, err := columnar.FromDevicePtr(device, field, keys, rows)
	check(err)
	table := &columnar.Table{Rows: rows, Columns: []columnar.Column{column}}
	fmt.Println(table.Bytes(), "bytes, ready for Shuffler.Merge")
}
