package harness

import (
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// Settings are the flags of both benchmarks that a worker acts on.
type Settings struct {
	// Transport is a name that [transport.Options] takes.
	Transport string
	UCX       transport.UCXOptions
	// InitialPool is a pool's first size in bytes; zero means what the job needs.
	InitialPool int64
	// MaximumPool caps a pool; zero means that free memory does.
	MaximumPool int64
	// NoPool makes every buffer an allocation of its own.
	NoPool bool
	// IgnoreFreeMemory holds a job against the size of each memory, not its free part.
	IgnoreFreeMemory bool
	// Profile is the stem of the CPU profiles' names; empty means no profiles.
	Profile     string
	CUDAProfile bool
	// Trace makes the ranks record their timed iterations, and send them with each run.
	Trace bool
}
