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

// inquest is how long a rank's complaint waits for a deeper cause. When a
// process dies, its peers' connections break at the same moment as the
// coordinator's, and they may be heard first.
const inquest = 150 * time.Millisecond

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
		for _, s := range c.seats {
			if s == nil || s.gone {
				continue
			}
			// Ranks send no heartbeats until the job begins.
			if s.heard.Swap(false) || c.joined < len(c.seats) {
				s.heardAt = c.now
			}
			if len(s.outbox) == 0 {
				s.post(ping)
			}
		}
		if failure := c.diagnose(); failure != nil {
			c.finish(failure)
		}
		c.mu.Unlock()
	}
}

// complain takes a rank's own failure. The caller holds mu.
func (c *Coordinator) complain(failure *Failure) {
	if failure.ExitStatus() != exit.RunFailed || len(c.seats) == 1 {
		c.finish(failure) // bad input or a wrong result is nobody else's fault
		return
	}
	if c.suspicion != nil {
		return
	}
	c.suspicion = failure
	time.AfterFunc(inquest, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if silent := c.silent(c.options.Timeout * 3 / 4); silent != nil {
			failure = silent // the complaint is a peer's deadline
		}
		c.finish(failure)
	})
}

// diagnose returns the reason, if any, to give up. The caller holds mu.
func (c *Coordinator) diagnose() *Failure {
	if c.joined < len(c.seats) {
		return c.absent()
	}
	if c.suspicion != nil {
		return nil //nolint:nilerr // Its inquest ends the job.
	}
	if failure := c.silent(c.options.Timeout); failure != nil {
		return failure
	}
	var entered uint64
	idle := true
	for _, s := range c.seats {
		entered = max(entered, s.status.Collectives)
		idle = idle && (s.gone || s.status.Phase == "" && !s.status.Waiting)
	}
	if idle {
		c.progressAt = c.now
	}
	for _, s := range c.seats {
		if s.gone && s.status.Collectives < entered {
			return s.blame("left the job while other ranks wait for it")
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
	for r, s := range c.seats {
		if s == nil {
			missing = append(missing, "rank "+strconv.Itoa(r))
		}
	}
	reason := fmt.Sprintf("%s never joined the job: %d of %d had after %v in phase rendezvous, with the coordinator on %s",
		abridge(missing), c.joined, len(c.seats), c.options.Patience, hostname())
	if c.refusal != nil {
		reason += fmt.Sprintf(" (%v)", c.refusal)
	}
	return &Failure{Rank: NoRank, Reason: reason}
}

// silent blames the rank that has been silent for longest, if that is over limit.
func (c *Coordinator) silent(limit time.Duration) *Failure {
	var quietest *seat
	for _, s := range c.seats {
		if s != nil && !s.gone && c.now-s.heardAt > limit && (quietest == nil || s.heardAt < quietest.heardAt) {
			quietest = s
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
	busy := slices.DeleteFunc(slices.Clone(c.seats), func(s *seat) bool {
		return s.gone || s.status.Waiting && s.status.Collectives == entered
	})
	if len(busy) == 0 {
		busy = c.seats
	}
	failure := busy[0].blame("no progress for %v", c.options.Timeout)
	var others []string
	for _, s := range busy[1:] {
		others = append(others, fmt.Sprintf("rank %d on %s (%s)", s.hello.Rank, s.hello.Host, s.status.Phase))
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
