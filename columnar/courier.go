package columnar

import (
	"errors"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// A courier copies one batch of buffers at a time, one way, in the background.
type courier struct {
	backend backend.Backend
	way     backend.Way
	bytes   int64
	done    chan error // nil when no batch is under way
	after   func()
}

// start waits for the last batch and begins another. Whatever happens, after
// runs once the buffers are no longer in use. It runs in a later call of the
// courier's, so the pool is used in the same order on every run.
func (c *courier) start(dst, src []memory.Buffer, after func()) error {
	// The engine's queued work may still use memory that the pool handed on.
	if err := errors.Join(c.wait(), c.backend.Sync()); err != nil {
		if after != nil {
			after()
		}
		return err
	}
	for _, buffer := range src {
		c.bytes += buffer.Len()
	}
	done := make(chan error, 1)
	c.done, c.after = done, after
	go func() { done <- c.backend.Carry(c.way, dst, src) }()
	return nil
}

func (c *courier) wait() error {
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
