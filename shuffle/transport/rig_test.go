package transport

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

const testTimeout = 60 * time.Second

func TestMain(m *testing.M) {
	launch.Worker(func(g *group.Group, spec []byte, _ func([]byte) error) error {
		var tr trial
		if err := json.Unmarshal(spec, &tr); err != nil {
			return err
		}
		return tr.rank(g)
	})
	silentNCCLRank()
	os.Exit(m.Run())
}

// A trial is one group of ranks taken through scenarios, once for each source
// of buffers. It is data, so that it can be sent to worker processes.
type trial struct {
	Subject   string
	Ranks     int
	Processes bool // or goroutines
	GPU       bool
	Sources   []source
	Scenarios []string
	Extras    []string // scenarios for the first source only
	Seed      uint64
}

func (tr trial) run() error {
	if !tr.Processes {
		return errors.Join(inGoroutines(tr.Ranks, testTimeout, tr.rank)...)
	}
	spec, err := json.Marshal(tr)
	if err != nil {
		return err
	}
	return launch.Run(context.Background(), launch.Job{
		Workers: tr.Ranks, Spec: spec, Timeout: testTimeout, Stderr: os.Stderr, Receive: func(group.Rank, []byte) {},
	})
}

// inGoroutines runs body on every rank of a new group, and returns their errors.
func inGoroutines(size int, timeout time.Duration, body func(*group.Group) error) []error {
	groups, err := group.Local(size, timeout)
	if err != nil {
		return []error{err}
	}
	errs := make([]error, size)
	var ranks sync.WaitGroup
	for i, g := range groups {
		ranks.Go(func() {
			if errs[i] = body(g); errs[i] != nil {
				g.Abort(errs[i])
			}
		})
	}
	ranks.Wait()
	for _, g := range groups {
		g.Close()
	}
	return errs
}

func (tr trial) rank(g *group.Group) (err error) {
	o := subjects[tr.Subject].options
	if tr.GPU {
		if staged := subjects[tr.Subject].staged; staged != nil && staged(g.Rank()) {
			os.Setenv(noCUDAIPCVariable, "1")
		}
		if o.Device, err = memory.OpenDevice(cudatest.Index(int(g.Rank()))); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, o.Device.Close()) }()
	}
	r := &rig{Group: g, device: o.Device, seed: tr.Seed, staged: subjects[tr.Subject].staged, pools: map[source]*memory.Pool{}}
	defer func() {
		for _, pool := range r.pools {
			err = errors.Join(err, pool.Close())
		}
	}()
	if r.transport, err = Open(g, o); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.transport.Close()) }()
	extras := tr.Extras
	for _, r.source = range tr.Sources {
		for _, name := range slices.Concat(tr.Scenarios, extras) {
			if err := scenarios[name](r); err != nil {
				return fmt.Errorf("%s, %s buffers, seed %d, rank %d: %w", name, r.source, tr.Seed, g.Rank(), err)
			}
		}
		extras = nil
	}
	_, err = g.Barrier()
	return err
}

// A source is where a scenario's buffers come from.
type source string

const (
	goMemory     source = "Go"
	hostPooled   source = "pooled"
	hostUnpooled source = "unpooled"
	pinned       source = "pinned"
	gpuPooled    source = "pooled GPU"
	gpuUnpooled  source = "unpooled GPU"
	gpuBorrowed  source = "borrowed GPU"
	gpuManaged   source = "managed"
)

var poolOptions = map[source]memory.Options{
	hostPooled:   {Kind: memory.Host},
	hostUnpooled: {Kind: memory.Host, Disabled: true},
	pinned:       {Kind: memory.Pinned},
	gpuPooled:    {Kind: memory.GPU},
	gpuUnpooled:  {Kind: memory.GPU, Disabled: true},
	gpuBorrowed:  {Kind: memory.GPU},
	gpuManaged:   {Kind: memory.Managed},
}

// A rig is one rank's part in a trial.
type rig struct {
	*group.Group
	transport Transport
	device    *memory.Device
	seed      uint64
	source    source
	staged    func(group.Rank) bool // as in subject
	pools     map[source]*memory.Pool
	held      []func()
}

// allocate returns a buffer that lives until release.
func (r *rig) allocate(from source, n int64) (memory.Buffer, error) {
	if from == goMemory {
		return memory.Wrap(make([]byte, n)), nil
	}
	if r.pools[from] == nil {
		o := poolOptions[from]
		if o.Kind != memory.Host {
			o.Device = r.device
		}
		pool, err := memory.NewPool(o)
		if err != nil {
			return memory.Buffer{}, err
		}
		r.pools[from] = pool
	}
	b, err := r.pools[from].Allocate(n)
	r.held = append(r.held, func() { r.pools[from].Release(b) })
	if from == gpuBorrowed && n > 0 {
		return memory.WrapDevice(r.device, b.Address(), n), err
	}
	return b, err
}

func (r *rig) release() {
	for _, release := range r.held {
		release()
	}
	r.held = nil
}

// A letter is a message as every rank knows it. Its content follows from its
// place in the batch and from the salt.
type letter struct {
	from, to      group.Rank
	bytes         int64
	skew          int64  // how far both buffers are from being aligned
	send, receive source // empty for the rig's
}

const (
	guardBytes = 8 // after each receive buffer; they must stay untouched
	poison     = 0xA5

	// Content repeats after periodBytes, which makes gigabytes cheap. It is an
	// odd number of words, so no fragment or overflow moves data by a multiple.
	periodBytes = 1<<20 + 8
)

// deliver exchanges this rank's share of letters as one batch, and checks it.
func (r *rig) deliver(salt uint64, letters ...letter) error {
	defer r.release()
	var sends, receives []Message
	var checks []func() error
	for i, l := range letters {
		stamp := salt<<20 + uint64(i)
		if l.from == r.Rank() {
			whole, err := r.allocate(cmp.Or(l.send, r.source), l.skew+l.bytes)
			if err != nil {
				return err
			}
			sends = append(sends, Message{Peer: l.to, Buffer: whole.Slice(l.skew, l.bytes)})
			if err := r.write(whole.Slice(l.skew, l.bytes), stamp); err != nil {
				return err
			}
		}
		if l.to == r.Rank() {
			whole, err := r.allocate(cmp.Or(l.receive, r.source), l.skew+l.bytes+guardBytes)
			if err == nil {
				err = memory.Fill(whole, poison)
			}
			if err != nil {
				return err
			}
			receives = append(receives, Message{Peer: l.from, Buffer: whole.Slice(l.skew, l.bytes)})
			checks = append(checks, func() error { return r.check(whole, l, stamp) })
		}
	}
	start := time.Now()
	if err := r.transport.Exchange(sends, receives); err != nil {
		return err
	}
	end := time.Now()
	for _, m := range sends { // the contract lets a sender reuse them at once
		if err := memory.Fill(m.Buffer, 0); err != nil {
			return err
		}
	}
	for i, m := range receives {
		if !m.Done.IsZero() && (m.Done.Before(start) || m.Done.After(end)) {
			return fmt.Errorf("receive %d was done %v into a call of %v", i, m.Done.Sub(start), end.Sub(start))
		}
		if m.Paused < 0 || m.Paused > 0 && m.Paused >= m.Done.Sub(start) {
			return fmt.Errorf("receive %d stood still for %v of %v", i, m.Paused, m.Done.Sub(start))
		}
		if err := checks[i](); err != nil {
			return err
		}
	}
	return nil
}

// content returns the first period of a message of n bytes. Nothing else can see the
// bytes yet, and the race detector would spend most of a test on watching them.
//
//go:norace
func content(stamp uint64, n int64) []byte {
	n = min(n, periodBytes)
	b := make([]byte, n+7)
	for i := int64(0); i < n; i += 8 {
		binary.LittleEndian.PutUint64(b[i:], (stamp<<21+uint64(i)+1)*0x9E3779B97F4A7C15+stamp)
	}
	return b[:n]
}

func (r *rig) write(b memory.Buffer, stamp uint64) error {
	period := memory.Wrap(content(stamp, b.Len()))
	err := memory.Copy(b.Slice(0, period.Len()), period)
	for done := period.Len(); done < b.Len() && err == nil; done *= 2 {
		n := min(done, b.Len()-done)
		err = memory.Copy(b.Slice(done, n), b.Slice(0, n))
		r.Progress()
	}
	return err
}

func (r *rig) check(whole memory.Buffer, l letter, stamp uint64) error {
	want := content(stamp, l.bytes)
	got := make([]byte, len(want)+guardBytes)
	for at := int64(0); ; at += periodBytes {
		n := min(periodBytes, l.bytes-at)
		if err := memory.Copy(memory.Wrap(got[:n+guardBytes]), whole.Slice(l.skew+at, n+guardBytes)); err != nil {
			return err
		}
		if !bytes.Equal(got[:n], want[:n]) {
			return fmt.Errorf("%+v arrived wrong between bytes %d and %d", l, at, at+n)
		}
		r.Progress()
		if at+n < l.bytes {
			continue
		}
		if bytes.Count(got[n:n+guardBytes], []byte{poison}) != guardBytes {
			return fmt.Errorf("%+v overran its buffer", l)
		}
		return nil
	}
}
