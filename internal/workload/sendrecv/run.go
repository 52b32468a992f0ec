package sendrecv

import (
	"encoding/json"
	"math"
	"slices"
	"time"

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
	stock      *stock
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
	w.rank, err = harness.Open(harness.Setup{Group: g, Send: w.send, Speaker: w.speaker, Settings: s.Settings, GPU: gpu, Threads: 1})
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
	if w.stock, err = newStock(w.rank, &w.spec); err != nil {
		return err
	}
	// A profile is one unbroken stretch: the timed loop of a single size, or
	// the whole of a sweep.
	whole, timed := func(work func() error) error { return work() }, w.rank.Profiled
	if len(w.spec.Sizes) > 1 {
		whole, timed = timed, whole
	}
	return whole(func() error {
		for _, size := range w.spec.Sizes {
			run, err := w.measureSize(size, timed)
			if err != nil {
				return err
			}
			if err := w.rank.Tell(harness.Message{Run: &run}); err != nil {
				return err
			}
		}
		return nil
	})
}

// measureSize runs its timed loop inside profiled.
func (w *worker) measureSize(size int64, profiled func(func() error) error) (report.Run, error) {
	s := &w.spec
	w.group.Enter("allocate")
	for _, pool := range w.stock.pools() {
		pool.ResetPeak()
	}
	layout, err := newLayout(w.stock, s, w.group, size)
	if err != nil {
		return report.Run{}, err
	}
	label := s.Pattern + " of " + harness.FormatBytes(size*s.Buffers)
	began := time.Now()
	warmups, err := w.measure("warm-up", "warm-up for "+label, layout.legs, s.Warmup)
	if err != nil {
		return report.Run{}, err
	}
	var samples [][]int64
	timed := func() (err error) {
		if w.rank.TakesTurns() {
			samples, err = w.measureInTurns(label, layout.legs, harness.Pace(int64(len(warmups[0])), time.Since(began)))
		} else {
			samples, err = w.measure(s.Pattern, label, layout.legs, s.Timed)
		}
		return err
	}
	if err := profiled(func() error { return w.rank.Watched(timed) }); err != nil {
		return report.Run{}, err
	}
	run, err := describe(w.rank, s, size, w.stock.pools(), samples)
	if err != nil {
		return report.Run{}, err
	}
	run.Warmups = len(warmups[0])
	layout.release()
	if size*s.Buffers*s.window(size) < minCeilingBytes {
		return run, nil
	}
	run.Ceilings, err = w.rank.Ceilings(w.traffic(size, samples), w.stock.receives, math.MaxInt64, 1)
	return run, err
}

// minCeilingBytes is the least that is worth a ceiling. The time of a smaller
// copy is mostly that of the barrier before it.
const minCeilingBytes = 1 << 20

// traffic returns what crosses between this rank and each other at one time. The
// pairs of a matrix take turns, and its fastest stands for them, so that a slow
// link does not lower the ceiling.
func (w *worker) traffic(size int64, samples [][]int64) (traffic []harness.Traffic) {
	s, self := &w.spec, w.group.Rank()
	routes := s.routes(w.group.Size())
	switch s.Pattern {
	case PingPong:
		routes = []route{{Client, Server}}
	case Matrix:
		best := make([]int64, len(samples))
		for i, ns := range samples {
			best[i] = slices.Min(ns)
		}
		routes = routes[slices.Index(best, slices.Min(best)):][:1]
	}
	batch := size * s.Buffers * s.window(size)
	for _, r := range routes {
		switch self {
		case r.from:
			traffic = append(traffic, harness.Traffic{Peer: r.to, Sent: batch})
		case r.to:
			traffic = append(traffic, harness.Traffic{Peer: r.from, Received: batch})
		}
	}
	return traffic
}
