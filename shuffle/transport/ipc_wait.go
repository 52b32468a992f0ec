package transport

import (
	"io"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// syncPatience is how long queued device copies wait for more to join them.
	// Processes that share a GPU take turns, so each synchronisation is dear.
	syncPatience = 200 * time.Microsecond

	// Nothing wakes a sleeper when a copy ends. One that has waited for d sleeps
	// for d / copyNapDivisor, which bounds how late a pair's clock stops.
	copyNapDivisor = 32
)

// idle follows a fruitless pass: it finishes queued copies, spins or sleeps.
func (t *ipc) idle() (moved bool, err error) {
	shouldSleep := t.pacer.shouldSleep()
	if t.queued {
		expecting := slices.ContainsFunc(t.active, func(l *ipcLink) bool { return l.in.expecting() })
		if shouldSleep || !expecting || t.pacer.idleFor > syncPatience {
			return true, t.finishCopies()
		}
	}
	if !shouldSleep {
		return false, nil
	}
	if err := t.group.Err(); err != nil {
		return false, err
	}
	if t.pacer.spin && t.copying() { // as the driver's own wait would
		yield()
		return false, nil
	}
	return t.sleep()
}

// copying reports whether the GPU is at work on a link's own stream.
func (t *ipc) copying() bool {
	return slices.ContainsFunc(t.active, func(l *ipcLink) bool {
		return l.in.queue.pending() > 0 || l.out.bounce != nil && l.out.bounce.queue.pending() > 0
	})
}

// sleep waits for a peer to post or consume a cell, and notices one that is gone.
func (t *ipc) sleep() (moved bool, err error) {
	t.mailbox.asleep().Store(1)
	defer t.mailbox.asleep().Store(0)
	if moved, err = t.pass(); moved || err != nil {
		return moved, err
	}
	nap := maxSleep
	if t.copying() {
		nap = min(nap, t.pacer.idleFor/copyNapDivisor)
	}
	if t.mailbox.sleep(nap) || nap < maxSleep {
		return false, nil
	}
	// What a peer posted before it left is still there to be copied.
	gone := slices.IndexFunc(t.active, func(l *ipcLink) bool { return l.in.queue.pending() == 0 && hungUp(l.socket) })
	if gone < 0 {
		return false, nil
	}
	// It may have done its part just before it left.
	if moved, err = t.pass(); moved || err != nil {
		return moved, err
	}
	return false, lost(t.group, t.active[gone].peer, io.ErrUnexpectedEOF)
}

// finishCopies waits for the shared stream.
func (t *ipc) finishCopies() error {
	t.queued = false
	if err := t.stream.Sync(); err != nil {
		return err
	}
	for _, l := range t.active {
		if l.in.queued {
			l.in.queued = false
			if err := t.settle(l, l.in.position); err != nil {
				return err
			}
		}
	}
	t.prune()
	return nil
}

// drain waits for every copy of a batch that failed, since the caller is about
// to get its buffers back.
func (t *ipc) drain() {
	if t.queued {
		_ = t.stream.Sync()
	}
	for _, l := range t.active {
		if l.in.queue != nil {
			_ = l.in.queue.stream.Sync()
		}
		if l.out.bounce != nil {
			_ = l.out.bounce.queue.stream.Sync()
		}
	}
}

func hungUp(socket int) bool {
	polls := [1]unix.PollFd{{Fd: int32(socket)}}
	n, _ := unix.Poll(polls[:], 0)
	return n > 0 && polls[0].Revents&unix.POLLHUP != 0
}
