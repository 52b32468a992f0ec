package cases

import (
	"cmp"
	"math"

	"github.com/shufflebench/shufflebench/report/internal/sample"
)

// A Ratio is one case's time over another's.
type Ratio struct {
	// Estimate is the typical ratio between a launch of each.
	Estimate float64
	// Low and High bound it with [sample.Confidence]. They are 0 and +Inf with too few launches.
	Low, High float64
	p         float64
}

// TimeRatio compares two cases as the gate compares launches that were not paired: a
// launch is one sample, since its iterations share whatever made it slow or fast.
func TimeRatio(c, to *Case) Ratio {
	shift := sample.ShiftOf(to.Each(Time).Logarithms(), c.Each(Time).Logarithms())
	return Ratio{Estimate: math.Exp(shift.Estimate), Low: math.Exp(shift.Low), High: math.Exp(shift.High), p: shift.P}
}

// Bounded reports whether the ratio has an interval.
func (r Ratio) Bounded() bool { return !math.IsInf(r.High, 1) }

// alpha shares the test's level out among a case's rivals. Otherwise one of seven flags that do
// nothing would often seem to pay, by luck.
func (a Alternatives) alpha() float64 {
	return (1 - sample.Confidence) / float64(max(len(a.Cases)-1, 1))
}

// LaunchesNeeded returns the fewest launches of each case with which one can beat another.
func (a Alternatives) LaunchesNeeded() int { return sample.Fewest(a.alpha()) }

// Floor returns the smallest difference that counts: the largest that a suite gave any
// of the cases, or else otherwise.
func (a Alternatives) Floor(otherwise float64) (floor float64) {
	for _, c := range a.Cases {
		floor = max(floor, c.First().Limits.Floor)
	}
	return cmp.Or(floor, otherwise)
}

// Beats reports whether c is faster than rival by floor or more, and beyond the noise
// between launches.
func (a Alternatives) Beats(c, rival *Case, floor float64) bool {
	ratio := TimeRatio(rival, c)
	return ratio.Bounded() && ratio.p < a.alpha() && ratio.Estimate >= 1+floor
}

// Interleaved reports whether all cases were being launched during one stretch of time, so that
// a slow spell of the machine cannot have met one alone. Launches without a date count as such.
func (a Alternatives) Interleaved() bool {
	for _, c := range a.Cases {
		for _, other := range a.Cases {
			if !c.First().Started.IsZero() && c.last().Started.Before(other.First().Started) {
				return false
			}
		}
	}
	return true
}

// WidestSpread returns the largest ratio between the times of two launches of one case.
func (a Alternatives) WidestSpread() (widest float64) {
	for _, c := range a.Cases {
		times := c.Each(Time)
		widest = max(widest, times[len(times)-1]/times[0])
	}
	return widest
}
