package sendrecv

import (
	"fmt"
	"time"

	"github.com/shufflebench/shufflebench/internal/bench"
)

// The ranks run iterations in blocks, and confer only between blocks: there
// they pool their samples, show progress and decide whether to go on.
const (
	blockTime    = 250 * time.Millisecond
	blockSamples = 1 << 16 // over all ranks
)

// A tally is one rank's account of a block.
type tally struct {
	NS      []int64 // by iteration, then by turn; zero where the rank has no clock
	Elapsed time.Duration
}

// measure runs iterations until the rule ends them, and returns the samples of
// each turn: the largest over the ranks. It is collective.
func (w *worker) measure(phase, label string, turns []turn, rule bench.StopRule) ([][]int64, error) {
	w.group.Enter(phase)
	samples := make([][]int64, len(turns))
	most := max(int64(blockSamples/len(turns)/w.group.Size()), 1)
	began := time.Now()
	var elapsed time.Duration
	for done := int64(0); !rule.Done(done, elapsed); {
		if err := w.rank.Progress(label, done, rule.Iterations); err != nil {
			return nil, err
		}
		count := min(blockLength(rule, done, elapsed), most)
		mine := tally{NS: make([]int64, count*int64(len(turns)))}
		if err := w.block(turns, mine.NS); err != nil {
			return nil, fmt.Errorf("%s: %w", label, err)
		}
		mine.Elapsed = time.Since(began)
		all, err := bench.Gather(w.group, mine)
		if err != nil {
			return nil, err
		}
		for rank, theirs := range all {
			if len(theirs.NS) != len(mine.NS) {
				return nil, fmt.Errorf("rank %d took %d samples where this rank took %d", rank, len(theirs.NS), len(mine.NS))
			}
			elapsed = max(elapsed, theirs.Elapsed)
			for i, ns := range theirs.NS {
				mine.NS[i] = max(mine.NS[i], ns)
			}
		}
		for i, ns := range mine.NS {
			samples[i%len(turns)] = append(samples[i%len(turns)], ns)
		}
		done += count
	}
	return samples, nil
}

// blockLength is how many iterations fill the next block, going by the pace so
// far. Every rank has the same arguments, and so the same answer.
func blockLength(rule bench.StopRule, done int64, elapsed time.Duration) int64 {
	if done == 0 {
		return 1
	}
	span := blockTime
	if rule.Budget > 0 {
		span = min(span, rule.Budget-elapsed)
	}
	pace := max(elapsed/time.Duration(done), 1)
	return min(int64(span/pace)+1, rule.Iterations-done)
}

// block is the steady state. It fills ns, and does not allocate.
func (w *worker) block(turns []turn, ns []int64) error {
	for len(ns) > 0 {
		for i := range turns {
			if len(turns) > 1 { // one pair at a time, with the others at rest
				if _, err := w.group.Barrier(); err != nil {
					return err
				}
			}
			took, err := turns[i].take(w.rank.Transport, w.iterations)
			if err != nil {
				return err
			}
			ns[i] = int64(took)
		}
		ns = ns[len(turns):]
		w.iterations++
	}
	return nil
}
