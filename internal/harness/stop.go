package harness

import "time"

// StopRule ends a measuring loop.
type StopRule struct {
	// Iterations is the most that run, at least 1.
	Iterations int64
	// Budget ends the loop early once this much time has passed, the untimed
	// work between iterations included. Zero means never.
	Budget time.Duration
}

// done reports whether to stop after that many iterations and that much time.
// The first iteration always runs.
func (s StopRule) done(iterations int64, elapsed time.Duration) bool {
	return iterations >= s.Iterations || iterations > 0 && s.Budget > 0 && elapsed >= s.Budget
}

// blockLength is how many iterations fill the next block, going by the pace so far.
func (s StopRule) blockLength(done int64, elapsed time.Duration) int64 {
	if done == 0 {
		return 1
	}
	length := blockTime
	if s.Budget > 0 {
		length = min(length, s.Budget-elapsed)
	}
	return min(int64(length/max(pace(done, elapsed), 1))+1, s.Iterations-done)
}

// pace returns what one of that many iterations took, or zero if there were none.
func pace(iterations int64, elapsed time.Duration) time.Duration {
	if iterations == 0 {
		return 0
	}
	return elapsed / time.Duration(iterations)
}
