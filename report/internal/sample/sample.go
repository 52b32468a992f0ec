// Package sample computes statistics of repeated measurements.
package sample

import (
	"math"
	"slices"
	"time"

	"github.com/montanaflynn/stats"
)

// A Sample is a set of measurements in ascending order.
type Sample []float64

// Of returns the values as a Sample and leaves them as they are.
func Of[T int64 | float64](values []T) Sample {
	s := make(Sample, len(values))
	for i, v := range values {
		s[i] = float64(v)
	}
	slices.Sort(s)
	return s
}

// slack keeps a product such as 99.9% of 41,000, which is whole on paper, from
// being rounded up to the next rank.
const slack = 1e-10

// Percentile returns the nearest-rank percentile, for p from 0 (the minimum)
// to 100 (the maximum). It is NaN for an empty sample.
func (s Sample) Percentile(p float64) float64 {
	value, _ := stats.PercentileNearestRank(stats.Float64Data(s), max(p-slack, 0))
	return value
}

// Median returns the 50th percentile: always a value that was measured.
func (s Sample) Median() float64 { return s.Percentile(50) }

// MedianOrZero returns the median of some times, and 0 if there are none.
func MedianOrZero(ns []int64) float64 {
	if len(ns) == 0 {
		return 0
	}
	return Of(ns).Median()
}

// Logarithms returns the sample on the scale where a ratio is a [Shift].
func (s Sample) Logarithms() Sample {
	logs := make(Sample, len(s))
	for i, v := range s {
		logs[i] = math.Log(v)
	}
	return logs
}

// Needed returns the fewest samples that tell percentile p from the maximum.
func Needed(p float64) int { return int(math.Ceil(100/(100-p) - 1e-6)) }

// Rate returns units per second when each of the times, in nanoseconds, moved
// the given number of units: the total over the total, never a mean of rates.
// It is 0 when no time was measured.
func Rate(units float64, ns []int64) float64 {
	total := Sum(ns)
	if total <= 0 {
		return 0
	}
	return units * float64(len(ns)) / total * 1e9
}

// Sum adds up times without overflow.
func Sum(ns []int64) (total float64) {
	for _, v := range ns {
		total += float64(v)
	}
	return total
}

// Largest returns, for each index, the largest time that any of the series has there.
func Largest(series ...[]int64) (largest []int64) {
	for _, one := range series {
		for i, ns := range one {
			if i == len(largest) {
				largest = append(largest, 0)
			}
			largest[i] = max(largest[i], ns)
		}
	}
	return largest
}

// BusyShare returns busy over watched, two CPU times in nanoseconds. It is NaN for
// a watch that lasted too few of the kernel's 10 ms steps to give a share.
func BusyShare(busy, watched int64) float64 {
	if watched < int64(200*time.Millisecond) {
		return math.NaN()
	}
	return float64(busy) / float64(watched)
}
