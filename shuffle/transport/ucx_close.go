package transport

import "time"

const (
	// progressInterval is how often a worker is polled between exchanges.
	progressInterval = 10 * time.Millisecond

	// ucxFlushTime bounds how long Close tries to deliver what is still queued.
	ucxFlushTime = 2 * time.Second
)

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

func (t *ucxTransport) Close() error {
	t.progress.close()
	if err := t.enter(); err != nil {
		return err
	}
	defer t.leave()
	if t.worker != nil && !t.failed() {
		t.flush()
	}
	t.closeWorker()
	return nil
}

// flush delivers what is queued. It fails for a peer that has closed already,
// and that peer needs nothing more.
func (t *ucxTransport) flush() {
	var links []*ucxLink
	for _, l := range t.links {
		if l != nil && l.failure == nil && l.endpoint.Err() == nil {
			t.worker.Flush(l.endpoint, &l.flush)
			links = append(links, l)
		}
	}
	flushed := func(t *ucxTransport, l *ucxLink) (bool, error) { return t.worker.Test(&l.flush) }
	for _, l := range t.settle(links, ucxFlushTime, flushed) {
		t.worker.Abandon(&l.flush)
	}
}

// discard undoes an Open that failed.
func (t *ucxTransport) discard() {
	if t.enter() == nil {
		t.closeWorker()
		t.leave()
	}
}

func (t *ucxTransport) closeWorker() {
	if t.worker != nil {
		t.worker.Close()
		t.worker = nil
	}
}
