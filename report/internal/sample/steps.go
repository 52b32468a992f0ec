package sample

import (
	"math"
	"slices"
)

// Steps returns the indexes at which a series moves to a new level, in order.
// A level lasts at least two values, and a step is at least floor in size and
// well outside the series' own noise.
func Steps(series []float64, floor float64) []int {
	if len(series) < 2*shortestLevel {
		return nil
	}
	smooth, noise := denoise(series)
	return stepFinder{series: smooth, floor: floor, noise: noise}.between(0, len(series))
}

// denoise returns a series without its lone outliers, and the deviation of its noise.
//
// Neighbours differ by noise alone except at the few steps, so the median
// difference measures the noise: it is 0.954 deviations of a normal one.
func denoise(series []float64) (smooth []float64, noise float64) {
	jumps := make([]float64, len(series)-1)
	smooth = slices.Clone(series)
	for i := range jumps {
		jumps[i] = math.Abs(series[i+1] - series[i])
		if i > 0 {
			smooth[i] = Of(series[i-1 : i+2]).Median()
		}
	}
	return smooth, Of(jumps).Median() / 0.954
}

const shortestLevel = 2

type stepFinder struct {
	series       []float64
	floor, noise float64
}

// between splits series[from:to] where two levels fit it best, and goes on in
// both halves. A split is judged last, between its neighbouring steps, because
// a slowdown that was later undone leaves the halves' medians equal.
func (f stepFinder) between(from, to int) []int {
	at, strength := f.bestSplit(from, to)
	if at == 0 || strength < 3*f.noise {
		return nil
	}
	before, after := f.between(from, at), f.between(at, to)
	if len(before) > 0 {
		from = before[len(before)-1]
	}
	if len(after) > 0 {
		to = after[0]
	}
	if f.clear(f.series[from:at], f.series[at:to]) {
		before = append(before, at)
	}
	return append(before, after...)
}

// bestSplit returns 0 when there is no room for two levels, or no difference.
// The strength is the difference of the means, scaled so that noise alone gives
// about one deviation.
func (f stepFinder) bestSplit(from, to int) (at int, strength float64) {
	var total, left float64
	for _, v := range f.series[from:to] {
		total += v - f.series[from]
	}
	for i := from + 1; i <= to-shortestLevel; i++ {
		left += f.series[i-1] - f.series[from]
		n, m := float64(i-from), float64(to-i)
		if s := math.Abs(left/n-(total-left)/m) / math.Sqrt(1/n+1/m); n >= shortestLevel && s > strength {
			at, strength = i, s
		}
	}
	return at, strength
}

func (f stepFinder) clear(before, after []float64) bool {
	const deviations = 5
	size := math.Abs(Of(after).Median() - Of(before).Median())
	if len(before) == shortestLevel && math.Abs(before[0]-before[1]) > size/2 ||
		len(after) == shortestLevel && math.Abs(after[0]-after[1]) > size/2 {
		return false // an outlier at either end, which smoothing leaves in
	}
	return size >= f.floor && size > deviations*f.noise*math.Sqrt(1/float64(len(before))+1/float64(len(after)))
}
