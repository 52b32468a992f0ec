package memory_test

import (
	"fmt"
	"log"

	"github.com/shufflebench/shufflebench/columnar/memory"
)

func ExamplePool() {
	pool, err := memory.NewPool(memory.Options{MaximumBytes: 1 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	keys, err := pool.Allocate(3 * 8)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release(keys)
	copy(memory.View[int64](keys), []int64{7, 8, 9})
	fmt.Println(memory.View[int64](keys.Slice(8, 16)))

	_, err = pool.Allocate(2 << 20)
	fmt.Println(err)
	// Output:
	// [8 9]
	// out of host memory: 2.0 MiB needed, the pool holds 1.0 MiB with 256 B in use, and the pool's maximum size is 1.0 MiB
}
