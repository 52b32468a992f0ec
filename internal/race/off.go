//go:build !race

// Package race tells tests whether the race detector is on. It makes sync.Pool
// drop items, so calls into C allocate under it.
package race

// Enabled reports whether the race detector is on.
const Enabled = false
