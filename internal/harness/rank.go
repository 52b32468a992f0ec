// Package harness is all that the workloads share: it places a worker on its device,
// plans its memory, runs the one measuring loop, times the plain copies beside it, and
// describes the machines in the result.
//
// A worker calls Open, Plan and NewPool, hands one iteration to Measure, and gives the
// run that Describe makes, with its own figures added, to Report.
package harness

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// Setup is what a workload hands to Open.
type Setup struct {
	Group *group.Group
	// Send delivers a message to the coordinator.
	Send func(message []byte) error
	// Speaker is the rank whose messages are sent.
	Speaker  group.Rank
	Settings Settings
	// GPU is this rank's; nil on the CPU.
	GPU *cuda.Info
	// Threads is how many threads the rank works with; zero shares out the allowed CPUs.
	Threads int
	// ChildrenCPU, if not nil, says that the rank's child processes do its work, and returns
	// their CPU time. The rank then watches its GPU, but makes no context on it.
	ChildrenCPU func() time.Duration
}

// Rank is one worker, connected to the others. It is for one goroutine.
type Rank struct {
	Group    *group.Group
	Settings Settings
	// Device is nil on the CPU, and where children do the work.
	Device    *memory.Device
	Transport transport.Transport
	// Threads is at least 1.
	Threads int
	// CPUs is this rank's share of those it may use, and at least 1. Loading takes them all.
	CPUs int

	ranks     []rankInfo // by rank
	machine   report.Machine
	variables map[string]string // as the user set them, before a transport added its defaults
	load      loadMeter
	watch     gpuWatch
	turns     turnTaker
	pools     []*memory.Pool
	caching   []*memory.Pool // those of them that keep their memory
	profiling bool
	warnings  []string
	send      func([]byte) error
	speaker   group.Rank
	step      string
	stepShown time.Time
}

// rankInfo is where a rank runs.
type rankInfo struct {
	Machine string // equal for ranks that share a kernel
	CPUs    []int
	GPU     *cuda.Info
	Turns   bool // a gate has greeted this rank
}

// Open makes this rank's CUDA context and connects its transport. Set the CPU
// affinity first. It is collective.
func Open(s Setup) (_ *Rank, err error) {
	g := s.Group
	r := &Rank{Group: g, Settings: s.Settings, send: s.Send, speaker: s.Speaker, machine: report.LocalMachine()}
	defer func() {
		if err != nil {
			err = r.Close(err)
		}
	}()
	g.Enter("setup")
	slab.IgnoreFreeMemory(s.Settings.IgnoreFreeMemory)
	if s.GPU != nil {
		r.bindNear(s.GPU)
	}
	r.variables = steering.Current()
	r.load.machine, r.load.children = r.firstOnHost(), s.ChildrenCPU
	r.load.resume()
	r.turns.grants = listenToGate(g)
	mine := rankInfo{
		Machine: g.Member(g.Rank()).Machine, CPUs: affinity.Allowed(), GPU: s.GPU, Turns: r.turns.grants != nil,
	}
	if r.ranks, err = collective.AllGather(g, mine); err != nil {
		return nil, err
	}
	if err := r.refuseMixedTypes(); err != nil {
		return nil, err
	}
	r.shareCPUs(s.Threads)
	if s.GPU != nil {
		var nvml sync.WaitGroup
		nvml.Go(r.openWatch) // its start hides behind the context's
		if s.ChildrenCPU == nil {
			err = r.openDevice()
		}
		if nvml.Wait(); err != nil {
			return nil, err
		}
	}
	g.Enter("connect")
	r.Transport, err = transport.Open(g, transport.Options{
		Name: s.Settings.Transport, Device: r.Device, Threads: r.Threads, UCX: s.Settings.UCX,
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Rank) openDevice() (err error) {
	gpu, workers := r.self().GPU, r.workersOnMyGPU()
	r.Device, err = memory.OpenDevice(gpu.Index)
	switch {
	case cuda.IsOutOfMemory(err):
		return fmt.Errorf("opening GPU %d for its %d workers, "+
			"each of which needs some 500 MiB there for its CUDA context: %w", gpu.Index, workers, err)
	case err != nil && workers > 1:
		return fmt.Errorf("opening GPU %d for its %d workers: %w", gpu.Index, workers, err)
	}
	return err
}

// Close ends the rank's work, which failed if workErr is not nil, and releases
// the transport, the pools and the device. It returns workErr, or else its own
// error. After work that went well it is collective.
func (r *Rank) Close(workErr error) error {
	if workErr != nil {
		r.Group.Abort(workErr)
	} else {
		r.Group.Enter("shutdown")
	}
	// No rank may hang up on a peer that still reads, or free what a peer has mapped.
	_, err := r.Group.Barrier()
	errs := []error{err}
	if r.Transport != nil {
		errs = append(errs, r.Transport.Close())
	}
	_, err = r.Group.Barrier()
	errs = append(errs, err)
	for _, pool := range r.pools {
		errs = append(errs, pool.Close())
	}
	if r.Device != nil {
		errs = append(errs, r.Device.Close())
	}
	return cmp.Or(workErr, cmp.Or(errs...))
}

func (r *Rank) self() rankInfo { return r.ranks[r.Group.Rank()] }

func (r *Rank) firstOnHost() bool {
	g := r.Group
	for rank := range g.Rank() {
		if g.Member(rank).Host == g.Member(g.Rank()).Host {
			return false
		}
	}
	return true
}

func (r *Rank) refuseMixedTypes() error {
	with := slices.IndexFunc(r.ranks, func(s rankInfo) bool { return s.GPU != nil })
	without := slices.IndexFunc(r.ranks, func(s rankInfo) bool { return s.GPU == nil })
	if with < 0 || without < 0 {
		return nil
	}
	return exit.Errorf(exit.BadInput,
		"rank %d on %s has a GPU and rank %d on %s has none; give every worker a GPU, or use --type cpu",
		with, r.Group.Member(group.Rank(with)).Host, without, r.Group.Member(group.Rank(without)).Host)
}

func (r *Rank) workersOnMyGPU() int {
	n := 0
	for _, s := range r.ranks {
		if s.GPU.UUID == r.self().GPU.UUID {
			n++
		}
	}
	return n
}

// NewPool returns a pool of that kind for a need of that many bytes, as the pool
// flags direct. Close closes it.
func (r *Rank) NewPool(kind memory.Kind, need int64) (*memory.Pool, error) {
	o := memory.Options{
		Kind: kind, InitialBytes: need, MaximumBytes: r.Settings.MaximumPool, Disabled: r.Settings.NoPool,
	}
	if r.Settings.InitialPool > 0 {
		o.InitialBytes = r.Settings.InitialPool
	}
	return r.NewPoolWith(o)
}

// NewPoolWith returns a pool on this rank's device that the pool flags do not
// govern. Close closes it.
func (r *Rank) NewPoolWith(o memory.Options) (*memory.Pool, error) {
	r.Group.Enter("allocate")
	o.Device = r.Device
	pool, err := memory.NewPool(o)
	if err != nil {
		return nil, err
	}
	if r.pools = append(r.pools, pool); !o.Disabled {
		r.caching = append(r.caching, pool)
	}
	return pool, nil
}

// poolGrowths counts the times that a pool which keeps its memory has taken more.
func (r *Rank) poolGrowths() (n int) {
	for _, pool := range r.caching {
		n += pool.Stats().Growths
	}
	return n
}
