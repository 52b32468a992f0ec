package harness

import (
	"syscall"
	"time"
)

// Busy runs a long, untimed step that waits for no other rank, such as reading a
// file. The step counts as progress for as long as the process uses CPU time, so
// a large input outlasts the timeout and a hung file system does not.
func (r *Rank) Busy(step string, work func() error) error {
	r.Group.Enter(step)
	if err := r.Progress(step, 0, 0); err != nil {
		return err
	}
	done := make(chan struct{})
	defer close(done)
	go func() {
		interval := max(r.Group.Timeout()/4, time.Millisecond)
		for before := cpuTime(); ; {
			select {
			case <-done:
				return
			case <-time.After(interval):
			}
			// An idle worker uses a little too, to tell the coordinator that it lives.
			now := cpuTime()
			if now-before > interval/50 {
				r.Group.Progress()
			}
			before = now
		}
	}()
	return work()
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
