package sample

import (
	"math"
	"sort"

	distribution "github.com/aclements/go-moremath/stats"
	"github.com/montanaflynn/stats"
	"golang.org/x/perf/benchmath"
)

// Confidence is the level of a [Shift]'s interval.
const Confidence = 0.95

// A Shift says how far one sample lies above another, whatever their
// distribution.
type Shift struct {
	// Estimate is the typical difference.
	Estimate float64
	// Low and High bound the shift. They are infinite when the samples are too
	// small for an interval.
	Low, High float64
	// P is the two-sided p-value of the test for no shift.
	P float64
}

// ShiftOf compares two independent samples that are not empty, by Mann and
// Whitney's test. The estimate is the median of all differences between a value
// of the second and one of the first (Hodges and Lehmann's estimator).
func ShiftOf(from, to Sample) Shift {
	pairs := len(from) * len(to)
	s := Shift{
		Estimate: (difference(from, to, (pairs+1)/2) + difference(from, to, pairs/2+1)) / 2,
		Low:      math.Inf(-1),
		High:     math.Inf(1),
	}
	if k := criticalU(len(from), len(to)); k > 0 {
		s.Low, s.High = difference(from, to, k), difference(from, to, pairs+1-k)
	}
	// With ties, benchmath's p-value is right only when the lower sample is
	// given first.
	if atMost(from, to, 0) > atMost(to, from, 0) {
		from, to = to, from
	}
	thresholds := &benchmath.DefaultThresholds
	before, after := benchmath.NewSample(from, thresholds), benchmath.NewSample(to, thresholds)
	s.P = min(1, benchmath.AssumeNothing.Compare(before, after).P)
	return s
}

// difference returns the k-th smallest of to[j]-from[i], counting from 1. It
// bisects on the value, so that long histories need no table of all pairs.
func difference(from, to Sample, k int) float64 {
	low, high := to[0]-from[len(from)-1], to[len(to)-1]-from[0]
	if atMost(from, to, low) >= k {
		return low
	}
	for range 80 {
		if middle := (low + high) / 2; atMost(from, to, middle) >= k {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

// atMost counts the pairs with to[j]-from[i] <= limit.
func atMost(from, to Sample, limit float64) (pairs int) {
	j := 0
	for _, v := range from {
		for j < len(to) && to[j]-v <= limit {
			j++
		}
		pairs += j
	}
	return pairs
}

// criticalU returns how many differences in from each end the interval's
// bounds stand, or 0 when even the ends fall short of Confidence.
func criticalU(n, m int) int {
	const tail, exactUpTo = (1 - Confidence) / 2, 30
	if min(n, m) < 2 {
		return 0 // one launch says nothing of its side's noise
	}
	if max(n, m) > exactUpTo {
		pairs := float64(n * m)
		return max(0, int(pairs/2+0.5+quantile(tail)*math.Sqrt(pairs*float64(n+m+1)/12)))
	}
	u := distribution.UDist{N1: n, N2: m}
	return sort.Search(n*m/2+1, func(k int) bool { return u.CDF(float64(k)) > tail })
}

// Deviation returns the standard deviation within two samples, or NaN unless
// each has at least two values.
func Deviation(a, b Sample) float64 {
	if min(len(a), len(b)) < 2 {
		return math.NaN()
	}
	va, _ := stats.SampleVariance(stats.Float64Data(a))
	vb, _ := stats.SampleVariance(stats.Float64Data(b))
	return math.Sqrt((va + vb) / 2)
}

// Fewest returns the smallest size of two samples for which the test can give
// a p-value below alpha.
func Fewest(alpha float64) int {
	n, orders := 1, 2.0 // orders is the binomial coefficient of 2n and n
	for 2/orders >= alpha {
		n++
		orders *= float64(2*n*(2*n-1)) / float64(n*n)
	}
	return n
}

// ToResolve estimates the size of two samples with which the test, at level
// alpha, tells a shift from none four times in five.
func ToResolve(shift, deviation, alpha float64) float64 {
	const efficiency = 3 / math.Pi // of the rank test, against the t-test
	root := (quantile(1-alpha/2) + quantile(0.8)) * deviation / shift
	return math.Ceil(2 * root * root / efficiency)
}

func quantile(p float64) float64 { return distribution.StdNormal.InvCDF(p) }
