package transport

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/shuffle/group"
)

const (
	// spinTime is how long a rank with a CPU of its own polls before it
	// sleeps. Waking takes tens of microseconds, so a wait that is longer than
	// this is lengthened by a few percent at most.
	spinTime = 2 * time.Millisecond

	// yieldTime is how often a polling rank offers its CPU to other threads.
	// If one takes it, the CPU is not the rank's own after all. The rank then
	// sleeps where it would have yielded, for backoffFactor times as long as it
	// lost: a sleeper gets the CPU back at once, or is woken on an idle one.
	yieldTime     = 20 * time.Microsecond
	backoffFactor = 10
	maxBackoff    = 100 * time.Millisecond

	// librarySpinTime is how long a rank with a CPU of its own polls UCX or NCCL
	// before it naps. Nothing wakes it from a nap, so a wait that is longer than
	// this is lengthened by libraryNapTime, half a percent, at most.
	librarySpinTime = 200 * time.Millisecond
	libraryNapTime  = time.Millisecond

	// maxSleep bounds one sleep, and so how late an abort is noticed.
	maxSleep = 20 * time.Millisecond

	// lossGrace is how long a rank that lost a peer waits for the group to say
	// why. The peer's own failure makes a better report than a closed socket.
	lossGrace = 500 * time.Millisecond

	pollsPerClockRead = 16
)

var epoch = time.Now()

// now is time.Now at half the price: it reads only the monotonic clock.
func now() time.Time { return epoch.Add(time.Since(epoch)) }

// yield offers the CPU to another thread that is waiting for it.
func yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// A pacer tells a polling loop when to stop spinning. When to give up is for
// the group's watchdog to say, so a loop looks at the group before each sleep.
type pacer struct {
	group *group.Group
	spin  bool

	polls   int           // fruitless polls in a row
	idleFor time.Duration // as of the last clock read
	asleep  bool          // this wait is past spinning

	idleSince, yielded, backoffUntil time.Duration // since epoch
}

func (s *setup) newPacer() pacer { return pacer{group: s.group, spin: s.maySpin()} }

// progressed records a poll that moved data.
func (p *pacer) progressed() {
	p.polls, p.idleFor, p.asleep = 0, 0, false
	p.group.Progress()
}

// shouldSleep records a fruitless poll, and reports whether to sleep before
// the next.
func (p *pacer) shouldSleep() bool {
	p.polls++
	spinning := p.spin && !p.asleep
	if spinning && p.polls%pollsPerClockRead != 0 {
		return false
	}
	t := time.Since(epoch)
	if p.polls == 1 || spinning && p.polls == pollsPerClockRead {
		p.idleSince, p.yielded = t, t
	}
	p.idleFor = t - p.idleSince
	switch {
	case spinning && t-p.yielded < yieldTime:
	case !spinning || p.idleFor > spinTime || t < p.backoffUntil:
		p.asleep = true
	default:
		yield()
		p.yielded = time.Since(epoch)
		if away := p.yielded - t; away > yieldTime/2 {
			p.backoffUntil = p.yielded + min(backoffFactor*away, maxBackoff)
		}
	}
	return p.asleep
}

// lost returns the error for a peer that went away in mid-exchange.
func lost(g *group.Group, peer group.Rank, cause error) error {
	grace := time.NewTimer(lossGrace)
	defer grace.Stop()
	select {
	case <-g.Done():
		if err := g.Err(); err != nil {
			return err
		}
	case <-grace.C:
	}
	return fmt.Errorf("rank %d lost its connection to %s: %w", g.Rank(), describe(g, peer), cause)
}
