package sendrecv

import (
	"fmt"
	"time"

	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/turns"
)

// The ranks run iterations in blocks, and confer only between blocks: there
// they pool their samples, show progress and decide whether to go on.
const (
	blockTime    = 250 * time.Millisecond
	blockSamples = 1 << 16 // over all ranks
)

// A tally is one rank's account of a block.
type tally struct {
	NS      []int64 // by iteration, then by leg; zero where the rank has no clock
	Elapsed time.Duration
}

// measure runs iterations until the rule ends them, and returns the samples of
// each leg: the largest over the ranks. It is collective.
func (w *worker) measure(phase, label string, legs []leg, rule harness.StopRule) ([][]int64, error) {
	w.group.Enter(phase)
	samples := make([][]int64, len(legs))
	most := max(int64(blockSamples/len(legs)/w.group.Size()), 1)
	began := time.Now()
	var elapsed time.Duration
	for done := int64(0); !rule.Done(done, elapsed); {
		if err := w.rank.Progress(label, done, rule.Iterations); err != nil {
			return nil, err
		}
		count := min(blockLength(rule, done, elapsed), most)
		var err error
		if elapsed, err = w.record(samples, legs, turns.Grant{Timed: count}, began); err != nil {
			return nil, fmt.Errorf("%s: %w", label, err)
		}
		done += count
	}
	return samples, nil
}

// measureInTurns is measure under a gate: each turn is one block.
func (w *worker) measureInTurns(label string, legs []leg, pace time.Duration) ([][]int64, error) {
	w.group.Enter(w.spec.Pattern)
	samples := make([][]int64, len(legs))
	err := w.rank.InTurns(w.spec.Timed, pace, func(turn turns.Grant) error {
		_, err := w.record(samples, legs, turn, time.Now())
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", label, err)
	}
	return samples, nil
}

// record runs one block and adds its timed iterations to samples. It returns the
// longest time that has passed on any rank since that rank's began. It is collective.
func (w *worker) record(samples [][]int64, legs []leg, counts turns.Grant, began time.Time) (elapsed time.Duration, err error) {
	mine := tally{NS: make([]int64, counts.Timed*int64(len(legs)))}
	for range counts.LeadIn {
		if err := w.block(legs, mine.NS[:len(legs)]); err != nil {
			return 0, err
		}
	}
	if err := w.block(legs, mine.NS); err != nil {
		return 0, err
	}
	mine.Elapsed = time.Since(began)
	all, err := collective.AllGather(w.group, mine)
	if err != nil {
		return 0, err
	}
	for rank, theirs := range all {
		if len(theirs.NS) != len(mine.NS) {
			return 0, fmt.Errorf("rank %d took %d samples where this rank took %d", rank, len(theirs.NS), len(mine.NS))
		}
		elapsed = max(elapsed, theirs.Elapsed)
		for i, ns := range theirs.NS {
			mine.NS[i] = max(mine.NS[i], ns)
		}
	}
	for i, ns := range mine.NS {
		samples[i%len(legs)] = append(samples[i%len(legs)], ns)
	}
	return elapsed, nil
}

// blockLength is how many iterations fill the next block, going by the pace so
// far. Every rank has the same arguments, and so the same answer.
func blockLength(rule harness.StopRule, done int64, elapsed time.Duration) int64 {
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
func (w *worker) block(legs []leg, ns []int64) error {
	for len(ns) > 0 {
		for i := range legs {
			if len(legs) > 1 { // one pair at a time, with the others at rest
				if _, err := w.group.Barrier(); err != nil {
					return err
				}
			}
			took, err := legs[i].take(w.rank.Transport, w.iterations)
			if err != nil {
				return err
			}
			ns[i] = int64(took)
		}
		ns = ns[len(legs):]
		w.iterations++
	}
	return nil
}
