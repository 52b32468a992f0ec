// Package fault wraps a transport so that it misbehaves. Tests use it to show
// that a benchmark notices; no command imports it.
package fault

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// A Kind is a way to misbehave. All of them strike on the receiving side.
type Kind string

const (
	// Flip inverts the middle byte of the largest receive.
	Flip Kind = "flip"
	// Drop leaves a fragment of the largest receive as it was before the call.
	Drop Kind = "drop"
	// Stale leaves every receive buffer as it was before the call, which in a
	// reused buffer is the previous iteration's data.
	Stale Kind = "stale"
	// Replay delivers what the previous batch brought, where the sizes agree.
	Replay Kind = "replay"
	// Delay makes the receiver take longer to finish.
	Delay Kind = "delay"
)

const fragmentBytes = 4096

// A Fault says what goes wrong, and when. Only batches that receive at least
// one byte are counted or struck.
type Fault struct {
	Kind  Kind
	Skip  int           // batches to leave alone first
	Once  bool          // strike one batch, not all the later ones
	Delay time.Duration // for the kind Delay
}

// Parse reads a fault from text, so that a test can hand one to its worker
// processes in the environment: "flip", "stale,skip=3,once", "delay=100ms".
func Parse(text string) (Fault, error) {
	var f Fault
	for field := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(field, "=")
		var err error
		switch Kind(name) {
		case Flip, Drop, Stale, Replay:
			f.Kind = Kind(name)
		case Delay:
			f.Kind = Delay
			f.Delay, err = time.ParseDuration(value)
		case "skip":
			f.Skip, err = strconv.Atoi(value)
		case "once":
			f.Once = true
		default:
			err = fmt.Errorf("unknown field %q", name)
		}
		if err != nil {
			return Fault{}, fmt.Errorf("fault %q: %w", text, err)
		}
	}
	if f.Kind == "" {
		return Fault{}, fmt.Errorf("fault %q names no kind", text)
	}
	return f, nil
}

// Wrap returns t with the fault built in.
func Wrap(t transport.Transport, f Fault) transport.Transport {
	return &faulty{Transport: t, fault: f}
}

type faulty struct {
	transport.Transport
	fault    Fault
	batches  int
	previous [][]byte // for Replay
}

func (f *faulty) Exchange(sends, receives []transport.Message) error {
	var largest memory.Buffer
	for _, m := range receives {
		if m.Buffer.Len() > largest.Len() {
			largest = m.Buffer
		}
	}
	if largest.Len() == 0 {
		return f.Transport.Exchange(sends, receives)
	}
	late := f.batches - f.fault.Skip
	f.batches++
	strike := late == 0 || late > 0 && !f.fault.Once
	middle := largest.Len() / 2

	switch {
	case f.fault.Kind == Replay:
		return f.replay(sends, receives, strike)
	case strike && f.fault.Kind == Drop:
		return f.keep(sends, receives, largest.Slice(middle, min(fragmentBytes, largest.Len()-middle)))
	case strike && f.fault.Kind == Stale:
		return f.keep(sends, receives, buffers(receives)...)
	}
	if err := f.Transport.Exchange(sends, receives); err != nil || !strike {
		return err
	}
	if f.fault.Kind == Flip {
		return flip(largest.Slice(middle, 1))
	}
	time.Sleep(f.fault.Delay)
	for i := range receives {
		receives[i].Done = time.Now()
	}
	return nil
}

// keep runs the exchange and then undoes what it did to the given buffers.
func (f *faulty) keep(sends, receives []transport.Message, kept ...memory.Buffer) error {
	before, err := save(kept)
	if err != nil {
		return err
	}
	if err := f.Transport.Exchange(sends, receives); err != nil {
		return err
	}
	return restore(kept, before)
}

func (f *faulty) replay(sends, receives []transport.Message, strike bool) error {
	if err := f.Transport.Exchange(sends, receives); err != nil {
		return err
	}
	current, err := save(buffers(receives))
	if err == nil && strike {
		err = restore(buffers(receives), f.previous)
	}
	f.previous = current
	return err
}

func flip(b memory.Buffer) error {
	saved, err := save([]memory.Buffer{b})
	if err != nil {
		return err
	}
	return memory.Fill(b, ^saved[0][0])
}

func buffers(messages []transport.Message) []memory.Buffer {
	all := make([]memory.Buffer, len(messages))
	for i, m := range messages {
		all[i] = m.Buffer
	}
	return all
}

func save(buffers []memory.Buffer) ([][]byte, error) {
	saved := make([][]byte, len(buffers))
	for i, b := range buffers {
		saved[i] = make([]byte, b.Len())
		if err := memory.Copy(memory.Wrap(saved[i]), b); err != nil {
			return nil, err
		}
	}
	return saved, nil
}

func restore(buffers []memory.Buffer, saved [][]byte) error {
	for i, b := range buffers {
		if i < len(saved) && int64(len(saved[i])) == b.Len() {
			if err := memory.Copy(b, memory.Wrap(saved[i])); err != nil {
				return err
			}
		}
	}
	return nil
}
