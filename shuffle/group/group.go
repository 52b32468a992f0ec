// Package group says who the ranks of a job are, and lets them wait for each
// other, share a few bytes and fail together.
//
// A [Coordinator], which is not a rank, admits the processes that prove the
// job's secret, and watches them. Each of them calls [Join]. [Local] does both
// for ranks that are goroutines of one process.
//
// A group is also the job's cancellation scope. It fails when a rank calls
// [Group.Abort], dies or falls silent, when the coordinator does, or when no
// rank makes progress for the timeout. Every rank's [Group.Done] then closes.
package group

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shufflebench/shufflebench/internal/control"
)

// DefaultTimeout is what a timeout of zero means.
const DefaultTimeout = time.Minute

// ErrClosed is the error of a group that was closed before anything failed.
var ErrClosed = errors.New("the group is closed")

// Rank numbers the members of a group from 0.
type Rank int

// Member describes one rank.
type Member struct {
	Host    string // for people to read
	Machine string // equal for ranks that share a kernel, a clock and a network namespace
	Address string // the IP address to dial; loopback when the job is on one machine
	PID     int    // in the rank's own PID namespace
}

// A Group is one rank's handle on its job.
//
// Barrier, Rest and AllGather are collective: every rank makes the same calls
// in the same order. They and Close are for one goroutine at a time. The other
// methods are safe from any goroutine.
type Group struct {
	rank    Rank
	welcome control.Welcome
	secret  []byte
	link    *link
	segment *segment // nil unless all ranks share memory

	progress    atomic.Uint64
	collectives atomic.Uint64 // twice the number finished, plus one inside a collective
	phase       atomic.Pointer[string]
	phases      atomic.Pointer[[]*string] // those entered so far, so that Enter need not allocate

	err       atomic.Pointer[error]
	done      chan struct{}
	closeOnce sync.Once
	closeErr  error
}

// Rank returns this member's rank.
func (g *Group) Rank() Rank { return g.rank }

// Size returns the number of ranks.
func (g *Group) Size() int { return len(g.welcome.Members) }

// Member describes rank r.
func (g *Group) Member(r Rank) Member { return Member(g.welcome.Members[r]) }

// Timeout returns the longest that the job waits with no progress.
func (g *Group) Timeout() time.Duration { return g.welcome.Timeout }

// Spec returns the coordinator's [ListenOptions.Spec].
func (g *Group) Spec() []byte { return g.welcome.Spec }

// Crowded reports whether, on joining, more ranks could run on this rank's
// CPUs than it had CPUs or a container's quota allows. A crowded rank should
// sleep when it waits: spinning would take the CPU from the rank that it is
// waiting for.
func (g *Group) Crowded() bool { return g.welcome.Crowded }

// Key returns 32 bytes that are the same on every rank, differ by purpose and
// by job, and are known only to holders of the job's secret.
func (g *Group) Key(purpose string) []byte {
	return control.Derive(g.secret, []byte(g.welcome.Job), []byte(purpose))
}

// Send delivers up to 256 MiB to the coordinator's [ListenOptions.Receive].
// A rank's messages arrive in order.
func (g *Group) Send(message []byte) error {
	if err := g.Err(); err != nil {
		return err
	}
	g.Progress()
	return g.write(control.KindMessage, message)
}

// Progress tells the watchdog that this rank is getting on. It costs one
// atomic addition. Enter, Send and the collectives count as progress too.
func (g *Group) Progress() { g.progress.Add(1) }

// Phase returns the phase last entered.
func (g *Group) Phase() string { return *g.phase.Load() }

// maxPhases bounds the names that Enter remembers.
const maxPhases = 64

// Enter names what this rank does next, for the message of a failure, and
// returns the phase that it leaves. A rank starts in the phase "", which means
// idle: the timeout does not run while every rank is idle. Entering a phase
// that was entered before neither allocates nor makes a system call. Once the
// job has ended, the phase stays the one in which it did.
func (g *Group) Enter(phase string) (previous string) {
	if g.Err() != nil {
		return g.Phase()
	}
	g.Progress()
	known := *g.phases.Load()
	for _, name := range known {
		if *name == phase {
			return *g.phase.Swap(name)
		}
	}
	name := new(string)
	*name = phase
	previous = *g.phase.Swap(name)
	if len(known) < maxPhases {
		longer := append(slices.Clip(known), name)
		g.phases.Store(&longer)
		// A rank tends to die the first time that it tries something, and
		// would not live to its next heartbeat.
		g.sendStatus(control.KindStatus)
	}
	return previous
}

// Abort fails the whole job with err, unless it has ended already.
func (g *Group) Abort(err error) {
	if err == nil {
		err = errors.New("aborted")
	}
	if g.err.CompareAndSwap(nil, &err) {
		close(g.done)
	}
}

// Done is closed when the job has failed or this rank has closed the group.
func (g *Group) Done() <-chan struct{} { return g.done }

// Err returns nil until Done is closed. Then it returns the argument of this
// rank's Abort, a [*Failure] from elsewhere, or [ErrClosed].
func (g *Group) Err() error {
	if err := g.err.Load(); err != nil {
		return *err
	}
	return nil
}

// Close leaves the group, without waiting for other ranks. If the job has
// failed, it returns the cause that the coordinator settled on, which may be
// deeper than Err: the death of a rank, say, and not the broken connection
// that this rank saw.
func (g *Group) Close() error {
	g.closeOnce.Do(func() {
		g.Abort(ErrClosed)
		g.closeErr = g.hangUp()
		if g.segment != nil {
			g.segment.unmap()
		}
	})
	return g.closeErr
}
