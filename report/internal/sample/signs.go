package sample

import (
	"math"
	"sort"
)

// This file tests paired differences by a rule that may look after every pair.
//
// An ordinary test that is repeated as samples arrive finds a change sooner or
// later, by chance. Here a gambler bets on the sign of each next difference, and
// the test asks whether the stake has grown 1/alpha times. Against a fair coin the
// stake is a martingale, which by Ville's inequality gets there with probability at
// most alpha, however long the game lasts and whenever it is looked at.
//
// Only signs count, so nothing is assumed about the noise: skewed or two-humped
// launches make the test slower, never wrong. What it estimates is the median.

// stake returns the gambler's stake, from a start of 1, after winning that many of
// n bets. It is the likelihood ratio against a fair coin, averaged over all coins
// that favour the gambler (Robbins' mixture), which comes to the sum of
// C(n+1, j) for j up to wins, over (n+1) C(n, wins).
func stake(wins, n int) (sum float64) {
	term := 1 / float64(n+1-wins)
	for j := wins; j >= 0; j-- {
		sum += term
		term *= float64(j) / float64(n+2-j)
	}
	return sum
}

// winsNeeded returns the fewest wins of n that are significant at the two-sided
// level alpha. It is n+1 when even all of them would not be.
func winsNeeded(n int, alpha float64) int {
	return sort.Search(n+1, func(wins int) bool { return stake(wins, n) >= 2/alpha })
}

// PairedShift estimates the median of differences, of which there is at least one.
// Its interval and its p-value hold for every number of pairs at once.
func PairedShift(differences Sample) Shift {
	n := len(differences)
	s := Shift{Estimate: differences.Middle(), Low: math.Inf(-1), High: math.Inf(1)}
	if k := winsNeeded(n, 1-Confidence); k <= n {
		s.Low, s.High = differences[n-k], differences[k-1]
	}
	s.P = min(1, 2/stake(max(differences.Below(0), differences.Above(0)), n))
	return s
}

// FewestPairs returns about how many pairs it takes to be significant at the two-sided
// level alpha when that share of them are wins, or most if it takes more.
func FewestPairs(share, alpha float64, most int) int {
	n := 1
	for n < most && stake(int(share*float64(n)), n) < 2/alpha {
		n += 1 + n/20
	}
	return min(n, most)
}

// Middle returns the median as the mean of the two middle values, so that the
// differences of b and a give just the opposite of those of a and b.
func (s Sample) Middle() float64 { return (s[(len(s)-1)/2] + s[len(s)/2]) / 2 }

// Below counts the values that are less than limit.
func (s Sample) Below(limit float64) int { return sort.SearchFloat64s(s, limit) }

// Above counts the values that are greater than limit.
func (s Sample) Above(limit float64) int {
	return len(s) - s.Below(math.Nextafter(limit, math.Inf(1)))
}
