package group

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/internal/control"
	"github.com/shufflebench/shufflebench/internal/exit"
)

// gracePeriod is how long a failure that a rank reports waits for a deeper cause.
// When a process dies, its peers' connections break at the same moment as
// the coordinator's, and they may be heard first.
const gracePeriod = 150 * time.Millisecond

// listed is how many ranks a message names.
const listed = 8

func (c *Coordinator) watch() {
	clock := newWatchClock(c.options.Timeout)
	ticker := time.NewTicker(clock.interval)
	defer ticker.Stop()
	ping := control.AppendFrame(nil, control.KindPing, nil)
	for {
		select {
		case <-c.Done():
			return
		case <-ticker.C:
		}
		c.mu.Lock()
		c.now = clock.tick()
		for _, p := range c.peers {
			if p == nil || p.gone {
				continue
			}
			// Ranks send no heartbeats until the job begins.
			if p.heard.Swap(false) || c.joined < len(c.peers) {
				p.heardAt = c.now
			}
			if len(p.sendQueue) == 0 {
				p.post(ping)
			}
		}
		if failure := c.diagnose(); failure != nil {
			c.finish(failure)
		}
		c.mu.Unlock()
	}
}

// reportFailure takes a rank's own failure. The caller holds mu.
func (c *Coordinator) reportFailure(failure *Failure) {
	if failure.ExitStatus() != exit.RunFailed || len(c.peers) == 1 {
		c.finish(failure) // bad input or a wrong result is nobody else's fault
		return
	}
	if c.reported != nil {
		return
	}
	c.reported = failure
	time.AfterFunc(gracePeriod, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if silent := c.silent(c.options.Timeout * 3 / 4); silent != nil {
			failure = silent // the report is a peer's deadline
		}
		c.finish(failure)
	})
}

// diagnose returns the reason, if any, to give up. The caller holds mu.
func (c *Coordinator) diagnose() *Failure {
	if c.joined < len(c.peers) {
		return c.absent()
	}
	if c.reported != nil {
		return nil //nolint:nilerr // The job ends after the grace period.
	}
	if failure := c.silent(c.options.Timeout); failure != nil {
		return failure
	}
	var entered uint64
	idle := true
	for _, p := range c.peers {
		entered = max(entered, p.status.Collectives)
		idle = idle && (p.gone || p.status.Phase == "" && !p.status.Waiting)
	}
	if idle {
		c.progressAt = c.now
	}
	for _, p := range c.peers {
		if p.gone && p.status.Collectives < entered {
			return p.blame("left the job while other ranks wait for it")
		}
	}
	if c.now-c.progressAt <= c.options.Timeout {
		return nil
	}
	// A rank that was stopped made its last progress along with the others.
	if failure := c.silent(c.options.Timeout / 2); failure != nil {
		return failure
	}
	return c.stalled(entered)
}

func (c *Coordinator) absent() *Failure {
	if c.now-c.progressAt <= c.options.Patience {
		return nil
	}
	var missing []string
	for r, p := range c.peers {
		if p == nil {
			missing = append(missing, "rank "+strconv.Itoa(r))
		}
	}
	reason := fmt.Sprintf(
		"%s never joined the job: %d of %d had after %v in phase rendezvous, with the coordinator on %s",
		abridge(missing), c.joined, len(c.peers), c.options.Patience, hostname())
	if c.refusal != nil {
		reason += fmt.Sprintf(" (%v)", c.refusal)
	}
	return &Failure{Rank: NoRank, Reason: reason}
}

// silent blames the rank that has been silent for longest, if that is over limit.
func (c *Coordinator) silent(limit time.Duration) *Failure {
	var quietest *peerConn
	for _, p := range c.peers {
		if p != nil && !p.gone && c.now-p.heardAt > limit && (quietest == nil || p.heardAt < quietest.heardAt) {
			quietest = p
		}
	}
	if quietest == nil {
		return nil
	}
	return quietest.blame("silent for %v: process %d is stopped, or its host or link is down",
		(c.now - quietest.heardAt).Round(100*time.Millisecond), quietest.hello.PID)
}

// stalled blames the ranks that are not waiting for others in the latest
// collective. All of them are named, since a rank that waits inside a
// transport looks the same from here as the one that it waits for.
func (c *Coordinator) stalled(entered uint64) *Failure {
	busy := slices.DeleteFunc(slices.Clone(c.peers), func(p *peerConn) bool {
		return p.gone || p.status.Waiting && p.status.Collectives == entered
	})
	if len(busy) == 0 {
		busy = c.peers
	}
	failure := busy[0].blame("no progress for %v", c.options.Timeout)
	var others []string
	for _, p := range busy[1:] {
		others = append(others, fmt.Sprintf("rank %d on %s (%s)", p.hello.Rank, p.hello.Host, p.status.Phase))
	}
	if len(others) > 0 {
		failure.Reason += ", nor from " + abridge(others)
	}
	failure.Reason += "; raise the timeout if the work is only slow"
	return failure
}

func abridge(items []string) string {
	if len(items) > listed {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:listed], ", "), len(items)-listed)
	}
	return strings.Join(items, ", ")
}
