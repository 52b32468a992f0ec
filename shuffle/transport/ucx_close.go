package transport

import "time"

// ucxFlushTime bounds how long Close tries to deliver what is still queued.
const ucxFlushTime = 2 * time.Second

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
	flushed := func(l *ucxLink) (bool, error) { return t.worker.Test(&l.flush) }
	for _, l := range t.awaitLinks(links, ucxFlushTime, flushed) {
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
