package sendrecv

import (
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/report"
)

// describe makes the run of one size from the samples of its legs, which were
// all verified. It is collective.
func (w *worker) describe(size int64, samples *harness.Samples) (report.Run, error) {
	r, s := w.rank, &w.spec
	self, routes := r.Group.Rank(), s.routes(r.Group.Size())

	var mine harness.Account
	for _, pool := range w.pools.all() {
		stats := pool.Stats()
		mine.Rank.PeakBytes += stats.Peak
		mine.Rank.PoolBytes += stats.Reserved
	}
	var total int64
	for i, route := range routes {
		batch := s.routeBytes(size, route)
		total += batch
		if route.to == self {
			mine.Rank.ReceivedBytes += batch
		}
		if route.from != self {
			continue
		}
		mine.Rank.SentBytes += batch
		link := r.Link(route.from, route.to)
		link.Bytes = batch
		if s.Pattern == Matrix {
			link.NS = samples.Slowest[i].NS
		}
		mine.Links = append(mine.Links, link)
	}
	run, err := r.Describe(mine, samples)
	if err != nil {
		return report.Run{}, err
	}

	run.Benchmark, run.Pattern = report.SendRecv, s.Pattern
	run.Bytes, run.Messages = size*s.Buffers, s.window(size)*int64(len(routes))
	if s.Traffic != nil {
		// The mean, rounded down: whoever multiplies the two fields never gets more than was sent.
		run.Bytes = total / run.Messages
	}
	return run, nil
}
