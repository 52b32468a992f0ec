package transport

import "sync/atomic"

// publish is word.Store as a plain store and then a fence. Store's exchange
// starts only after the cell's other bytes are written, by when the polling
// receiver has taken the line back and it must cross once more.
//
//go:noescape
func publish(word *atomic.Uint32, value uint32)
