package sendrecv

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// Work returns the body of a worker process. If wrap is not nil, it stands
// between the workload and its transport.
func Work(wrap func(transport.Transport) transport.Transport) func(*group.Group, []byte, func([]byte) error) error {
	return func(g *group.Group, spec []byte, send func([]byte) error) error {
		w := &worker{group: g, send: send, wrap: wrap}
		if err := json.Unmarshal(spec, &w.spec); err != nil {
			return err
		}
		return w.run()
	}
}

// A worker is one rank of a launch.
type worker struct {
	group   *group.Group
	spec    Spec
	speaker group.Rank // the rank whose send gets the progress and the results
	send    func(message []byte) error
	wrap    func(transport.Transport) transport.Transport

	rank       *harness.Rank
	pools      *rankPools
	iterations int64 // since the launch, so that no payload follows itself
}

// run measures every size and tells one run for each. It is collective.
func (w *worker) run() error {
	g, s := w.group, &w.spec
	if err := s.Validate(g.Size()); err != nil {
		return err
	}
	gpu, err := s.gpu(g)
	if err != nil {
		return err
	}
	warning, err := s.pin(g.Rank())
	if err != nil {
		return err
	}
	w.rank, err = harness.Open(harness.Setup{
		Group: g, Send: w.send, Speaker: w.speaker, Settings: s.Settings, GPU: gpu, Threads: 1,
	})
	if err != nil {
		return err
	}
	if warning != "" {
		w.rank.Warnf("%s", warning)
	}
	if w.wrap != nil {
		w.rank.Transport = w.wrap(w.rank.Transport)
	}
	return w.rank.Close(w.sweep())
}

func (w *worker) sweep() (err error) {
	if w.pools, err = newPools(w.rank, &w.spec); err != nil {
		return err
	}
	sweep := func() error {
		for _, size := range w.spec.Sizes {
			if err := w.measureSize(size); err != nil {
				return err
			}
		}
		return nil
	}
	// A profile is one unbroken stretch: the timed loop of a single size, or the whole of a sweep.
	if len(w.spec.Sizes) > 1 {
		return w.rank.Profiled(sweep)
	}
	return sweep()
}

// loop returns the measuring loop of a layout. Each leg is a phase.
func (w *worker) loop(name string, legs []leg) harness.Loop {
	return harness.Loop{
		Name: name, Phases: w.spec.legNames(w.group.Size()), Warmup: w.spec.Warmup, Timed: w.spec.Timed,
		Serial: w.spec.Pattern == Matrix, Sweep: len(w.spec.Sizes),
		Iterate: func(timeline *harness.Timeline) error { return w.iterate(legs, timeline) },
	}
}

// iterate runs each leg once. It does not allocate.
func (w *worker) iterate(legs []leg, timeline *harness.Timeline) error {
	for i := range legs {
		if len(legs) > 1 { // one pair at a time, with the others at rest
			if _, err := w.group.Barrier(); err != nil {
				return err
			}
		}
		span, err := legs[i].run(w.rank.Transport, w.iterations)
		if err != nil {
			return err
		}
		if span.Phase = i; legs[i].clocked {
			timeline.Add(span)
			if w.spec.Settings.Trace {
				legs[i].addTransfers(timeline, span)
			}
		}
	}
	w.iterations++
	return nil
}

// measureSize measures one size, and reports its run.
func (w *worker) measureSize(size int64) error {
	s := &w.spec
	w.group.Enter("allocate")
	for _, pool := range w.pools.all() {
		pool.ResetPeak()
	}
	layout, err := newLayout(w.pools, s, w.group, size)
	if err != nil {
		return err
	}
	name := s.Pattern + " of " + harness.FormatBytes(size*s.Buffers)
	threads := 1 // of this rank's plain copy
	if s.Traffic != nil {
		name, threads = s.Pattern+" of uneven traffic", s.Traffic.copyThreads(w.group.Rank())
	}
	samples, err := w.rank.Measure(w.loop(name, layout.legs))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	run, err := w.describe(size, samples)
	if err != nil {
		return err
	}
	layout.release()
	if size*s.Buffers*s.window(size) >= minCeilingBytes {
		traffic := w.traffic(size, samples.Slowest)
		if run.Ceilings, err = w.rank.Ceilings(traffic, w.pools.receives, math.MaxInt64, threads); err != nil {
			return err
		}
	}
	return w.rank.Report(run, samples)
}

// minCeilingBytes is the least that is worth a ceiling. The time of a smaller
// copy is mostly that of the barrier before it.
const minCeilingBytes = 1 << 20

// traffic returns what crosses between this rank and each other at one time. The
// pairs of a matrix take turns, and its fastest stands for them, so that a slow
// link does not lower the ceiling.
func (w *worker) traffic(size int64, legs []report.Phase) (traffic []harness.Traffic) {
	s, self := &w.spec, w.group.Rank()
	routes := s.routes(w.group.Size())
	switch s.Pattern {
	case PingPong:
		routes = []route{{Client, Server}}
	case Matrix:
		best := make([]int64, len(legs))
		for i, leg := range legs {
			best[i] = slices.Min(leg.NS)
		}
		routes = routes[slices.Index(best, slices.Min(best)):][:1]
	}
	for _, r := range routes {
		switch self {
		case r.from:
			traffic = append(traffic, harness.Traffic{Peer: r.to, Sent: s.routeBytes(size, r)})
		case r.to:
			traffic = append(traffic, harness.Traffic{Peer: r.from, Received: s.routeBytes(size, r)})
		}
	}
	return traffic
}
