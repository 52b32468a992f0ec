package exchange

import (
	"errors"

	"github.com/shufflebench/shufflebench/internal/packed"
)

// An asyncCopier copies one batch of buffers at a time, in one direction, in the background.
type asyncCopier struct {
	transfer   func(packed.Copies) error
	syncEngine func() error

	bytes int64
	done  chan error // nil when no batch is under way
	after func()
}

// copyAsync waits for the last batch and begins another. Whatever happens, after runs
// once the buffers are no longer in use. It runs in a later call of the copier's, so
// the pool is used in the same order on every run.
func (c *asyncCopier) copyAsync(copies packed.Copies, after func()) error {
	// The engine's queued work may still use memory that the pool handed on.
	if err := errors.Join(c.wait(), c.syncEngine()); err != nil {
		if after != nil {
			after()
		}
		return err
	}
	for _, buffer := range copies.Src {
		c.bytes += buffer.Len()
	}
	done := make(chan error, 1)
	c.done, c.after = done, after
	go func() { done <- c.transfer(copies) }()
	return nil
}

func (c *asyncCopier) wait() error {
	if c.done == nil {
		return nil
	}
	err := <-c.done
	if c.after != nil {
		c.after()
	}
	c.done, c.after = nil, nil
	return err
}
