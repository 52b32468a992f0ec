package transport

import (
	"errors"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
)

// queueDepth is how many marks a copyQueue holds, and so how many fragments of
// a staged link are on their way: one being filled, one being emptied, and one
// ready for each of those two steps.
const queueDepth = 4

// A copyQueue is a stream whose progress can be followed without waiting for it,
// so that one thread can watch many. Its owner queues copies, sets a mark after
// them, and later retires the marks in order as the stream passes them.
type copyQueue struct {
	stream          *cuda.Stream
	events          [queueDepth]*cuda.Event
	marked, retired uint64
}

func newCopyQueue(device *cuda.Device) (*copyQueue, error) {
	stream, err := device.NewStream()
	if err != nil {
		return nil, err
	}
	q := &copyQueue{stream: stream}
	for i := range q.events {
		if q.events[i], err = device.NewEvent(); err != nil {
			return nil, errors.Join(err, q.close())
		}
	}
	return q, nil
}

// pending counts the marks that are not retired. A nil queue has none.
func (q *copyQueue) pending() uint64 {
	if q == nil {
		return 0
	}
	return q.marked - q.retired
}

// mark needs pending to be below queueDepth.
func (q *copyQueue) mark() error {
	q.marked++
	return q.stream.Record(q.events[(q.marked-1)%queueDepth])
}

// passed reports whether the copies before the oldest pending mark are complete.
func (q *copyQueue) passed() (bool, error) {
	if q.pending() == 0 {
		return false, nil
	}
	return q.events[q.retired%queueDepth].Done()
}

func (q *copyQueue) close() error {
	err := q.stream.Close()
	for _, event := range q.events {
		if event != nil {
			err = errors.Join(err, event.Close())
		}
	}
	return err
}
