package transport

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/nccl"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// ncclCloseTime bounds the wait for NCCL to close or abort a communicator.
const ncclCloseTime = 5 * time.Second

var errNCCLStuck = fmt.Errorf("NCCL did not stop within %v", ncclCloseTime)

// ncclTransport runs a batch as one NCCL group on a stream of its own.
//
// NCCL hangs or corrupts when two sides disagree on a length, and skips empty
// messages altogether. So each message's length goes to its receiver over a
// transport for host buffers, while the GPU moves the data. Sending it through
// NCCL would double the latency that we are here to measure.
type ncclTransport struct {
	*setup
	pacer        pacer
	paths        []Path // by peer
	communicator *nccl.Communicator
	stream       *cuda.Stream
	staging      *memory.Pool // device memory through which host buffers pass
	side         Transport    // for lengths

	// The current batch.
	out, in ncclBatch
	staged  []memory.Buffer
}

// An ncclBatch is one direction of a batch.
type ncclBatch struct {
	transfers []nccl.Transfer // for the messages that are not empty
	lengths   []Message       // for every message
	bytes     []byte          // of lengths
}

func (t *ncclTransport) Path(peer group.Rank) Path { return t.paths[peer] }

func (t *ncclTransport) Exchange(sends, receives []Message) error {
	if err := t.device.Enter(); err != nil {
		return err
	}
	defer t.device.Leave()
	err := t.exchange(sends, receives)
	if err != nil {
		// NCCL's kernels wait for their peers for ever, and hold the caller's buffers.
		t.group.Abort(err)
		if abortErr := t.end((*nccl.Communicator).Abort); abortErr != nil {
			err = fmt.Errorf("%w; then %w", err, abortErr)
		}
	}
	for _, b := range t.staged {
		t.staging.Release(b)
	}
	t.staged = t.staged[:0]
	return err
}

func (t *ncclTransport) exchange(sends, receives []Message) error {
	if err := t.prepare(&t.out, sends); err != nil {
		return err
	}
	if err := t.prepare(&t.in, receives); err != nil {
		return err
	}
	if err := t.copyStaged(&t.out, sends); err != nil {
		return err
	}
	if err := t.communicator.Exchange(t.stream.Handle(), t.out.transfers, t.in.transfers); err != nil {
		return err
	}
	if err := t.side.Exchange(t.out.lengths, t.in.lengths); err != nil {
		return err
	}
	for i := range receives {
		m := &receives[i]
		if err := checkLength(binary.LittleEndian.Uint64(t.in.bytes[8*i:]), m.Buffer.Len()); err != nil {
			return receiveError(t.group, m.Peer, err)
		}
		m.Done = time.Time{} // a group finishes as a whole
	}
	if err := t.wait(); err != nil || len(t.staged) == 0 {
		return err
	}
	// Only now, because a copy to pageable memory blocks beyond the reach of an abort.
	if err := t.copyStaged(&t.in, receives); err != nil {
		return err
	}
	return t.stream.Sync()
}

func (t *ncclTransport) prepare(b *ncclBatch, messages []Message) error {
	b.transfers, b.lengths = b.transfers[:0], b.lengths[:0]
	b.bytes = slices.Grow(b.bytes[:0], 8*len(messages))[:8*len(messages)]
	for i, m := range messages {
		length, onDevice := b.bytes[8*i:8*i+8], m.Buffer
		binary.LittleEndian.PutUint64(length, uint64(m.Buffer.Len()))
		b.lengths = append(b.lengths, Message{Peer: m.Peer, Buffer: memory.Wrap(length)})
		if m.Buffer.Len() == 0 {
			continue
		}
		if !m.Buffer.OnDevice() {
			var err error
			if onDevice, err = t.staging.Allocate(m.Buffer.Len()); err != nil {
				return fmt.Errorf("passing a host buffer through the GPU for NCCL: %w", err)
			}
			t.staged = append(t.staged, onDevice)
		}
		b.transfers = append(b.transfers, nccl.Transfer{
			Peer: int(m.Peer), Address: onDevice.Address(), Length: onDevice.Len(),
		})
	}
	return nil
}

// copyStaged queues the copies between the host buffers of b and the device.
func (t *ncclTransport) copyStaged(b *ncclBatch, messages []Message) error {
	next := 0
	for _, m := range messages {
		if m.Buffer.Len() == 0 {
			continue
		}
		dst, src := b.transfers[next].Address, m.Buffer.Address()
		next++
		if m.Buffer.OnDevice() {
			continue
		}
		if b == &t.in {
			dst, src = src, dst
		}
		if err := t.stream.Copy(dst, src, m.Buffer.Len()); err != nil {
			return err
		}
	}
	return nil
}

// wait polls the stream, since a wait in the driver could have no deadline.
func (t *ncclTransport) wait() error {
	for t.pacer.progressed(); ; {
		if done, err := t.stream.Done(); done || err != nil {
			t.group.Progress()
			return err
		}
		if !t.pacer.shouldSleep() {
			continue
		}
		if err := t.communicator.Err(); err != nil {
			return err
		}
		if err := t.group.Err(); err != nil {
			return err
		}
		if t.pacer.spin && t.pacer.idleFor < librarySpinTime {
			yield()
		} else {
			time.Sleep(min(t.pacer.idleFor/16, libraryNapTime))
		}
	}
}

// end closes or aborts the communicator and waits for the stream. If NCCL takes
// too long it is left to finish in the background.
func (t *ncclTransport) end(how func(*nccl.Communicator) error) error {
	communicator := t.communicator
	if communicator == nil {
		return nil
	}
	t.communicator = nil
	select {
	case err := <-t.inBackground(func() error {
		return errors.Join(how(communicator), t.stream.Sync(), t.stream.Close())
	}):
		return err
	case <-time.After(ncclCloseTime):
		return errNCCLStuck
	}
}

// inBackground runs a call that cannot be interrupted, in the GPU's context.
func (t *ncclTransport) inBackground(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() {
		if err := t.device.Enter(); err != nil {
			result <- err
			return
		}
		defer t.device.Leave()
		result <- call()
	}()
	return result
}

func (t *ncclTransport) Close() error {
	how := (*nccl.Communicator).Close
	if t.failed() {
		how = (*nccl.Communicator).Abort
	}
	err := t.end(how)
	if errors.Is(err, errNCCLStuck) && !t.failed() {
		err = nil // it is only waiting for ranks that have yet to close
	}
	return errors.Join(err, t.side.Close(), t.staging.Close())
}
