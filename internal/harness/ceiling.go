package harness

import (
	"errors"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/report"
)

const (
	// ceilingRepeats is the number of timed copies, after one that is not timed.
	ceilingRepeats = 7
	// leastPerThread is the smallest piece of a copy worth starting a thread for.
	leastPerThread = 256 << 10
)

// Copy is one plain copy between buffers of the same length.
type Copy struct{ To, From memory.Buffer }

// Ceiling is timeCopy for one copy on each rank. A rank that takes no part passes
// the zero Copy. A host copy is spread over threads.
func (r *Rank) Ceiling(medium report.Medium, c Copy, threads int) (report.Ceiling, error) {
	mine := report.Ceiling{Medium: medium, Bytes: c.From.Len()}
	if c.From.Len() == 0 {
		return r.timeCopy(mine, nil)
	}
	if !c.From.OnDevice() && !c.To.OnDevice() {
		mine.Threads = int(max(1, min(int64(threads), c.From.Len()/leastPerThread)))
	}
	return r.timeCopy(mine, func() error { return c.run(mine.Threads) })
}

// timeCopy times a plain copy by every rank at once, the way a workload is timed:
// from a common release until the slowest rank has finished. Ranks that share a
// GPU or a memory bus therefore compete as they do in the workload, and the
// result holds the bytes of all ranks together. A rank that takes no part passes
// nil. It is collective.
func (r *Rank) timeCopy(mine report.Ceiling, run func() error) (report.Ceiling, error) {
	r.Group.Enter("copy ceiling")
	for i := range 1 + ceilingRepeats {
		release, err := r.Group.Barrier()
		if err != nil {
			return report.Ceiling{}, err
		}
		if run == nil {
			continue
		}
		if err := run(); err != nil {
			return report.Ceiling{}, err
		}
		if i > 0 {
			mine.NS = append(mine.NS, int64(time.Since(release)))
		}
	}

	all, err := collective.AllGather(r.Group, mine)
	total := report.Ceiling{Medium: mine.Medium, NS: make([]int64, ceilingRepeats)}
	for _, theirs := range all {
		total.Bytes += theirs.Bytes
		total.Threads += theirs.Threads
		for i, ns := range theirs.NS {
			total.NS[i] = max(total.NS[i], ns)
		}
	}
	return total, err
}

// PoolCeiling is Ceiling for a copy of n bytes between two buffers that it takes
// from the pools and gives back. Where they do not fit, it copies less.
func (r *Rank) PoolCeiling(medium report.Medium, to, from *memory.Pool, n int64, threads int) (report.Ceiling, error) {
	c, err := allocateCopy(to, from, n)
	if err != nil {
		return report.Ceiling{}, err
	}
	defer c.release(to, from)
	return r.Ceiling(medium, c, threads)
}

// allocateCopy returns buffers of n bytes, halved until they fit.
func allocateCopy(to, from *memory.Pool, n int64) (c Copy, err error) {
	if c.From, err = from.Allocate(n); err == nil {
		if c.To, err = to.Allocate(n); err != nil {
			from.Release(c.From)
		}
	}
	if errors.As(err, new(*memory.OutOfMemoryError)) {
		return allocateCopy(to, from, n/2)
	}
	if err != nil {
		return Copy{}, err
	}
	// Pages that were never written may all be one page of zeros, which stays in the cache.
	return c, memory.Fill(c.From, 1)
}

func (c Copy) release(to, from *memory.Pool) {
	to.Release(c.To)
	from.Release(c.From)
}

func (c Copy) run(threads int) error {
	n := c.From.Len()
	if threads <= 1 {
		return memory.Copy(c.To, c.From)
	}
	var wg sync.WaitGroup
	to, from := c.To.Bytes(), c.From.Bytes()
	for t := range int64(threads) {
		start, end := n*t/int64(threads), n*(t+1)/int64(threads)
		wg.Go(func() { copy(to[start:end], from[start:end]) })
	}
	wg.Wait()
	return nil
}
