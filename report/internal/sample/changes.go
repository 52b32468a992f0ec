package sample

import (
	"cmp"
	"math"
	"slices"
)

// A Change is a step or a drift in a series.
type Change struct {
	// From is the last index at the old level and To the first at the new one.
	// For a step they are neighbours.
	From, To int
	// Before and After are the two levels.
	Before, After float64
}

// Drift reports whether the change was gradual.
func (c Change) Drift() bool { return c.To > c.From+1 }

// Changes returns the steps and drifts of a series that are at least floor in size,
// in the order in which they ended, and the series without its noise.
//
// A search for levels alone would cut a slope into a staircase. So the drifts are
// found first and taken out, and the steps are looked for in what is left.
func Changes(series []float64, floor float64) (changes []Change, fitted []float64) {
	ramps := drifts(series, floor)
	fitted = make([]float64, len(series))
	level := slices.Clone(series)
	for i := range series {
		for _, r := range ramps {
			fitted[i] += r.slope * float64(min(max(i, r.from), r.to)-r.from)
		}
		level[i] -= fitted[i]
	}
	steps := Steps(level, floor)
	from := 0
	for _, to := range append(slices.Clip(steps), len(series)) {
		median := Of(level[from:to]).Median()
		for ; from < to; from++ {
			fitted[from] += median
		}
	}

	for i, r := range ramps {
		if i > 0 && r.continues(ramps[i-1]) && !slices.Contains(steps, r.from) {
			changes[len(changes)-1].To = r.to // one drift whose pace changed
		} else {
			changes = append(changes, Change{From: r.from, To: r.to})
		}
	}
	for _, at := range steps {
		changes = append(changes, Change{From: at - 1, To: at})
	}
	for i, c := range changes {
		changes[i].Before, changes[i].After = fitted[c.From], fitted[c.To]
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.To, b.To) })
	return changes, fitted
}

// A ramp is a straight line through the values from one index to another, both included.
type ramp struct {
	from, to int
	slope    float64
}

func (r ramp) continues(previous ramp) bool {
	return r.from == previous.to+1 && (r.slope > 0) == (previous.slope > 0)
}

// shortestDrift is the fewest values that tell a slope from a step.
const shortestDrift = 5

// drifts cuts a series into flat and sloping pieces, and returns those that slope by
// floor or more. The cut minimises the squared error plus a price for each piece,
// by dynamic programming. A slope costs more than a flat piece and less than two,
// so it is chosen only where a single step would not explain the values as well.
func drifts(series []float64, floor float64) (ramps []ramp) {
	n := len(series)
	if n < shortestDrift {
		return nil
	}
	smooth, noise := denoise(series)
	noise = max(noise, floor/50) // exact values must not make pieces free
	flatPrice := 4 * math.Log(float64(n)) * noise * noise
	slopePrice := 1.8 * flatPrice

	// cost[end] is that of the best cut of smooth[:end], and last[end] its last piece.
	cost, last := make([]float64, n+1), make([]ramp, n+1)
	for end := 1; end <= n; end++ {
		cost[end] = math.Inf(1)
		var fit lineFit
		for from := end - 1; from >= 0; from-- {
			fit.add(float64(from-end), smooth[from]-smooth[end-1])
			slope, flatError, slopeError := fit.result()
			if c := cost[from] + flatError + flatPrice; c < cost[end] {
				cost[end], last[end] = c, ramp{from: from, to: end - 1}
			}
			if c := cost[from] + slopeError + slopePrice; c < cost[end] && end-from >= shortestDrift {
				cost[end], last[end] = c, ramp{from: from, to: end - 1, slope: slope}
			}
		}
	}
	for end := n; end > 0; end = last[end].from {
		if r := last[end]; math.Abs(r.slope)*float64(r.to-r.from) >= floor {
			ramps = append(ramps, r)
		}
	}
	slices.Reverse(ramps)
	return ramps
}

// A lineFit is a least-squares fit, as the sums that it needs.
type lineFit struct{ n, x, y, xx, xy, yy float64 }

func (f *lineFit) add(x, y float64) {
	*f = lineFit{n: f.n + 1, x: f.x + x, y: f.y + y, xx: f.xx + x*x, xy: f.xy + x*y, yy: f.yy + y*y}
}

// result returns the slope, and the squared errors around the mean and around the line.
func (f *lineFit) result() (slope, flatError, slopeError float64) {
	flatError = f.yy - f.y*f.y/f.n
	if f.n < 2 {
		return 0, flatError, flatError
	}
	covariance := f.xy - f.x*f.y/f.n
	slope = covariance / (f.xx - f.x*f.x/f.n)
	return slope, flatError, flatError - slope*covariance
}
