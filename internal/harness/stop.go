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

// Done reports whether to stop after that many iterations and that much time.
// The first iteration always runs. Ranks read different clocks, so they must
// settle on one answer with [Rank.Any].
func (s StopRule) Done(iterations int64, elapsed time.Duration) bool {
	return iterations >= s.Iterations || iterations > 0 && s.Budget > 0 && elapsed >= s.Budget
}

// Pace returns what one of that many iterations took, or zero if there were none.
func Pace(iterations int64, elapsed time.Duration) time.Duration {
	if iterations == 0 {
		return 0
	}
	return elapsed / time.Duration(iterations)
}
