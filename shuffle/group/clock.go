package group

import (
	"math"
	"time"

	"golang.org/x/sys/unix"
)

// A machineClock converts between this process's time.Time and the monotonic
// clock that all processes of a machine share. Go's own readings count from
// the start of the process, and so cannot be passed to another.
type machineClock struct{ zero time.Time }

func newMachineClock() (machineClock, error) {
	var clock machineClock
	tightest := time.Duration(math.MaxInt64)
	for range 16 {
		var reading unix.Timespec
		before := time.Now()
		err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &reading)
		took := time.Since(before)
		if err != nil {
			return clock, err
		}
		if took < tightest {
			tightest, clock.zero = took, before.Add(took/2-time.Duration(reading.Nano()))
		}
	}
	return clock, nil
}

func (c machineClock) now() int64 { return int64(time.Since(c.zero)) }

// past returns the time of another process's reading. The error of the
// conversion never puts it in the future.
func (c machineClock) past(reading int64) time.Time {
	return c.zero.Add(time.Duration(min(reading, c.now())))
}

// heartbeat returns the time between two signs of life.
func heartbeat(timeout time.Duration) time.Duration {
	return min(max(timeout/8, time.Millisecond), 500*time.Millisecond)
}

// A watchClock counts the time for which a watcher was awake. When a whole
// job is suspended and resumed, nobody is blamed for the silence.
type watchClock struct {
	interval time.Duration
	last     time.Time
	awake    time.Duration
}

func newWatchClock(timeout time.Duration) watchClock {
	return watchClock{interval: heartbeat(timeout), last: time.Now()}
}

// tick is called once an interval, and returns the time awake so far.
func (c *watchClock) tick() time.Duration {
	now := time.Now()
	c.awake += min(now.Sub(c.last), 2*c.interval)
	c.last = now
	return c.awake
}
