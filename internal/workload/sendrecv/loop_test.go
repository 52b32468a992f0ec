package sendrecv

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

func TestSteadyStateLeavesTheHeapAlone(t *testing.T) { testSteadyState(t, Host) }

func TestSteadyStateLeavesTheHeapAloneOnGPU(t *testing.T) {
	cudatest.DeviceOf(t, 0) // keeps the contexts for all the groups
	cudatest.DeviceOf(t, 1)
	testSteadyState(t, Pool)
}

func testSteadyState(t *testing.T, memory string) {
	for i, pattern := range Patterns {
		for _, transport := range []string{"ipc", "tcp"} {
			s := Spec{Settings: harness.Settings{Transport: transport}, Pattern: pattern, Sizes: []int64{20_000}, Buffers: 2, Window: 2, Memory: memory, Reuse: i%2 == 1}
			if memory != Host {
				s.Sides[Client].GPU = strconv.Itoa(cudatest.Index(1))
			}
			groups, errs := localGroups(t, 2), make([]error, 2)
			var ranks sync.WaitGroup
			for rank, g := range groups {
				ranks.Go(func() { errs[rank] = countAllocations(g, s) })
			}
			ranks.Wait()
			for _, g := range groups {
				g.Close() // or its heartbeats would count against the later cases
			}
			if err := errors.Join(errs...); err != nil {
				t.Errorf("%s over %s: %v", pattern, transport, err)
			}
		}
	}
}

func countAllocations(g *group.Group, s Spec) (err error) {
	w := &worker{group: g, spec: s}
	gpu, err := s.FindGPU(g.Rank())
	if err != nil {
		return err
	}
	if w.rank, err = harness.Open(harness.Setup{Group: g, Send: func([]byte) error { return nil }, Settings: s.Settings, GPU: gpu, Threads: 1}); err != nil {
		return err
	}
	defer func() { err = w.rank.Close(err) }()
	if w.pools, err = newPools(w.rank, &s); err != nil {
		return err
	}
	l, err := newLayout(w.pools, &s, g, s.Sizes[0])
	if err != nil {
		return err
	}
	// The workload's iterations run inside one of the harness's, which allocates between blocks.
	const leadIn, iterations = 10, 100
	s.Timed = harness.StopRule{Iterations: 1}
	w.spec = s
	loop := w.loop("test", l.legs)
	iterate := loop.Iterate
	var before, after runtime.MemStats
	loop.Iterate = func(timeline *harness.Timeline) error {
		for i := range leadIn + iterations {
			if i == leadIn {
				runtime.ReadMemStats(&before)
			}
			if err := iterate(timeline); err != nil {
				return err
			}
		}
		runtime.ReadMemStats(&after)
		// The count is the whole process's, so no rank may go on while the other still counts.
		_, err := g.Barrier()
		return err
	}
	_, err = w.rank.Measure(loop)
	// The group's heartbeat and the timeline may allocate a little meanwhile.
	if n := after.Mallocs - before.Mallocs; err == nil && n >= iterations/2 {
		return fmt.Errorf("%d heap allocations in %d iterations", n, iterations)
	}
	return err
}
