//go:build !amd64

package transport

import "sync/atomic"

func publish(word *atomic.Uint32, value uint32) { word.Store(value) }
