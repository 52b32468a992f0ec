// Package sendrecv is the send/recv workload: what a rank does in one iteration
// of each pattern, and how the messages are checked.
package sendrecv

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// The patterns.
const (
	PingPong      = "pingpong"
	Stream        = "stream"
	Bidirectional = "bidirectional"
	AllToAll      = "alltoall"
	Matrix        = "matrix"
)

// Patterns lists the patterns.
var Patterns = []string{PingPong, Stream, Bidirectional, AllToAll, Matrix}

// Where the buffers live.
const (
	Host   = "host"
	Pool   = "pool"   // on the GPU, from a pool
	Device = "device" // on the GPU, a driver allocation each
)

// The two ranks of the patterns for a pair. The client sends first.
const (
	Server group.Rank = 0
	Client group.Rank = 1
)

// The limits of a run. A server holds its client to them.
const (
	MaxSizes   = 1024
	MaxBytes   = 1 << 40 // of one message, all its buffers together
	MaxBuffers = 1 << 16 // in flight to one peer
	MaxSamples = 10_000_000
)

const (
	// DefaultWindow is how many messages are in flight when Window is zero, as
	// long as they come to no more than defaultWindowBytes.
	DefaultWindow      = 32
	defaultWindowBytes = 1 << 30
)

// Spec is one launch. Every rank has the same, apart from Settings that
// concern only its own host.
type Spec struct {
	Settings harness.Settings
	Pattern  string

	// Sizes are those of one buffer, and a message is Buffers of them.
	Sizes   []int64
	Buffers int64
	// Window is how many messages are in flight to a peer; zero is the default.
	// Ping-pong and all-to-all have one in flight unless they are Pipelined.
	Window    int64
	Pipelined bool
	// Traffic, if not nil, gives each pair of an all-to-all its own size; see SetTraffic.
	Traffic Traffic `json:",omitempty"`

	Memory  string // Host, Pool or Device
	Managed bool
	Reuse   bool // allocate receive buffers once, not in every iteration

	Warmup, Timed harness.StopRule

	// Sides places the Server and the Client, and Placement the ranks of the
	// patterns that take any number.
	Sides     [2]Side
	Placement harness.Placement
}

// A Side is where one rank of a pair runs.
type Side struct {
	GPU  string // index or UUID; empty means 0
	CPUs []int  // empty leaves the mask alone
}

// ForPair reports whether the pattern is for exactly a server and a client.
func (s *Spec) ForPair() bool { return s.Pattern != AllToAll && s.Pattern != Matrix }

// Windowed reports whether several messages are in flight.
func (s *Spec) Windowed() bool {
	return s.Pipelined || s.Pattern != PingPong && s.Pattern != AllToAll
}

// Validate checks s for a job of that many workers. It trusts nothing, since a
// server gets s from the network.
func (s *Spec) Validate(workers int) error {
	refuse := func(format string, args ...any) error { return exit.Errorf(exit.BadInput, format, args...) }
	switch {
	case !slices.Contains(Patterns, s.Pattern):
		return refuse("unknown pattern %q", s.Pattern)
	case s.Memory != Host && s.Memory != Pool && s.Memory != Device:
		return refuse("unknown object type %q", s.Memory)
	case s.Managed && s.Memory == Host:
		return refuse("--rmm-managed-memory is memory on a GPU; add -o rmm")
	case s.ForPair() && workers != 2:
		return refuse("--pattern %s is for 2 workers, not %d; alltoall and matrix take any number", s.Pattern, workers)
	case workers < 2:
		return refuse("--pattern %s needs at least 2 workers; set --num-workers", s.Pattern)
	case len(s.Sizes) == 0 || len(s.Sizes) > MaxSizes:
		return refuse("--n-bytes gives %d sizes; a run takes 1 to %d", len(s.Sizes), MaxSizes)
	case s.Buffers < 1 || s.Buffers > MaxBuffers:
		return refuse("--n-buffers must be from 1 to %d", MaxBuffers)
	case s.Window < 0 || s.Window > MaxBuffers/s.Buffers:
		return refuse("--max-outstanding times --n-buffers must be at most %d", MaxBuffers)
	case slices.Min(s.Sizes) < 0 || slices.Max(s.Sizes) > MaxBytes/s.Buffers:
		return refuse("--n-bytes times --n-buffers must be at most %s", harness.FormatBytes(MaxBytes))
	case s.Warmup.Iterations < 0 || s.Warmup.Iterations > MaxSamples:
		return refuse("--n-warmup-iter must be from 0 to %d", MaxSamples)
	}
	if err := s.validateTraffic(workers); err != nil {
		return err
	}
	// A loop with a time limit takes few iterations when they are many legs long.
	most := int64(MaxSamples / len(s.Sizes))
	if s.Timed.Budget <= 0 {
		most /= int64(s.legs(workers))
	}
	if s.Timed.Iterations < 1 || s.Timed.Iterations > most {
		return refuse("--n-iter must be from 1 to %d here, "+
			"since a result holds at most %d samples over all sizes and pairs", most, MaxSamples)
	}
	return nil
}

// legs is how many separately timed parts an iteration has.
func (s *Spec) legs(workers int) int {
	if s.Pattern == Matrix {
		return workers * (workers - 1)
	}
	return 1
}

// window is how many messages of buffers of that size are in flight to a peer.
func (s *Spec) window(size int64) int64 {
	switch {
	case !s.Windowed():
		return 1
	case s.Window > 0:
		return s.Window
	}
	return max(min(DefaultWindow, MaxBuffers/s.Buffers, defaultWindowBytes/max(size*s.Buffers, 1)), 1)
}

// routeBytes is what a route carries in one iteration.
func (s *Spec) routeBytes(size int64, r route) int64 {
	if s.Traffic != nil {
		return s.Traffic[r.from][r.to]
	}
	return s.window(size) * s.Buffers * size
}

// batchBytes is the memory of what a rank sends at once, and of what it receives.
func (s *Spec) batchBytes(size int64, rank group.Rank, workers int) (sent, received int64) {
	if s.Traffic != nil {
		return s.Traffic.totals(rank, aligned)
	}
	buffers := s.window(size) * s.Buffers
	if s.Pattern == AllToAll {
		buffers *= int64(workers - 1)
	}
	batch := harness.MultiplyBytes(buffers, aligned(size))
	return batch, batch
}

// sourceBytes is the size of the buffer that a rank cuts its messages from.
func (s *Spec) sourceBytes(size int64, rank group.Rank, workers int) int64 {
	sent, _ := s.batchBytes(size, rank, workers)
	return harness.AddBytes(sent, slackBytes)
}

// fixedNeed is the part of a rank's pool that holds no message: the source's
// slack, a signal and the verdict.
const fixedNeed = slackBytes + 2*memory.Alignment

// need is the pool that a rank needs for buffers of that size. One that receives
// less than it sends still needs room for the plain copy of what it sent.
func (s *Spec) need(size int64, rank group.Rank, workers int) int64 {
	sent, received := s.batchBytes(size, rank, workers)
	return harness.AddBytes(sent, max(sent, received), fixedNeed)
}

func aligned(n int64) int64 { return (n + memory.Alignment - 1) &^ (memory.Alignment - 1) }
