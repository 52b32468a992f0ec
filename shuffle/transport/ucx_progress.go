package transport

import "time"

// progressInterval is how often a worker is polled between exchanges.
const progressInterval = 10 * time.Millisecond

// A progressThread polls UCX while its rank does something else. UCX has no
// thread of its own for data, yet it can call a send done while the tail of it,
// or an acknowledgement that a peer waits for, is still in its queues. Without
// polling, those would stay there while this rank waits at a barrier for that peer.
type progressThread struct {
	stop, stopped chan struct{}
}

func startProgressThread(poll func()) *progressThread {
	p := &progressThread{stop: make(chan struct{}), stopped: make(chan struct{})}
	go func() {
		defer close(p.stopped)
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for {
			select {
			case <-p.stop:
				return
			case <-ticker.C:
				poll()
			}
		}
	}()
	return p
}

func (p *progressThread) close() {
	close(p.stop)
	<-p.stopped
}

// progressIdle polls the worker unless an exchange is doing so.
func (t *ucxTransport) progressIdle() {
	// It lets go between polls, so that an exchange is not kept waiting.
	for moved := true; moved && t.mutex.TryLock(); t.mutex.Unlock() {
		moved = t.worker != nil && t.progressInContext()
	}
}

func (t *ucxTransport) progressInContext() bool {
	if t.device != nil {
		if t.device.Enter() != nil {
			return false
		}
		defer t.device.Leave()
	}
	return t.worker.Progress()
}
