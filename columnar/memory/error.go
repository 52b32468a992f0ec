package memory

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// An OutOfMemoryError is an allocation that did not fit. Sizes are in bytes.
type OutOfMemoryError struct {
	Kind      Kind
	Requested int64
	InUse     int64 // in the pool's buffers
	Reserved  int64 // held by the pool, in use or not
	Maximum   int64 // the pool's cap when that was the obstacle, else 0
	Available int64 // what the GPU or the host had free
}

func (e *OutOfMemoryError) Error() string {
	obstacle := size(e.Available) + " more is free"
	if e.Maximum > 0 {
		obstacle = "the pool's maximum size is " + size(e.Maximum)
	}
	return fmt.Sprintf("out of %s memory: %s needed, the pool holds %s with %s in use, and %s",
		e.Kind, size(e.Requested), size(e.Reserved), size(e.InUse), obstacle)
}

func size(n int64) string { return humanize.IBytes(uint64(n)) }
