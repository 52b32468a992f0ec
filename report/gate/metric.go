package gate

import (
	"math"

	"github.com/shufflebench/shufflebench/report/internal/sample"
)

const (
	// familyAlpha is the two-sided level shared out among all gated metrics.
	// Only one side is an alarm, so equal builds raise at most 1 in 100, however
	// noisy the machine, as long as their launches are independent.
	familyAlpha = 0.02

	// widestUnchanged is the widest interval, in floors, that can be called
	// unchanged. In heavy noise one interval in 200 misses a real slowdown by
	// luck, and its width gives it away.
	widestUnchanged = 4

	// mostLaunches caps Metric.Needed.
	mostLaunches = 1000
)

// metric tests one figure of a match. It works on logarithms, where a ratio is a shift.
func (j judge) metric(name string, m *match) Metric {
	base, candidate := m.base.Each(m.figure(name)), m.candidate.Each(m.figure(name))
	metric := Metric{Name: name, Base: base.Median(), New: candidate.Median()}
	base, candidate = base.Logarithms(), candidate.Logarithms()
	ratios := m.logRatios(name)
	floor := math.Log1p(j.floor) - 1e-12 // a change of exactly the floor counts

	var shift sample.Shift
	var credible bool // that the interval is good for "unchanged"
	if len(ratios) > 0 {
		// A slowdown is ruled out a few pairs before a gain is proved. Stopping
		// there would call a build that is twice as fast unchanged.
		shift = sample.PairedShift(ratios)
		credible = shift.Estimate > -floor
	} else {
		shift = sample.ShiftOf(base, candidate)
		credible = shift.High-shift.Low <= widestUnchanged*floor
	}
	metric.Ratio, metric.Low, metric.High = math.Exp(shift.Estimate), math.Exp(shift.Low), math.Exp(shift.High)
	metric.P = shift.P

	significant := shift.P < j.alpha && !math.IsInf(shift.High, 1)
	switch {
	case significant && shift.Estimate >= floor:
		metric.Verdict = Regressed
	case significant && shift.Estimate <= -floor:
		metric.Verdict = Improved
	case shift.High < floor && credible:
		metric.Verdict = Unchanged
	case len(ratios) > 0:
		metric.Verdict, metric.Needed = Inconclusive, j.neededPairs(ratios, floor)
	default:
		metric.Verdict, metric.Needed = Inconclusive, j.needed(base, candidate, shift.Estimate)
	}
	return metric
}

// neededPairs estimates the pairs that would give a verdict, were their ratios to
// keep falling on the same sides of 1 and of the floor.
func (j judge) neededPairs(ratios sample.Sample, floor float64) int {
	// "Unchanged" is won by pairs below the floor; a change, by pairs on its side of 1.
	wins, alpha := ratios.Below(floor), 1-sample.Confidence
	if math.Abs(ratios.Middle()) >= floor {
		wins, alpha = max(ratios.Below(0), ratios.Above(0)), j.alpha
	}
	return max(sample.FewestPairs(float64(wins)/float64(len(ratios)), alpha, mostLaunches), len(ratios)+1)
}

// needed estimates the launches a side that would give a verdict, were the
// shift and the noise to stay as measured.
func (j judge) needed(base, candidate sample.Sample, shift float64) int {
	floor, deviation := math.Log1p(j.floor), sample.Deviation(base, candidate)
	toConfirm := sample.ToResolve(max(math.Abs(shift), floor), deviation, j.alpha)
	estimate := toConfirm
	if shift < floor {
		estimate = sample.ToResolve(floor-max(shift, 0), deviation, 1-sample.Confidence)
	}
	if shift <= -floor {
		estimate = min(estimate, toConfirm)
	}
	if math.IsNaN(estimate) {
		estimate = 0 // one launch gives no measure of the noise
	}
	return max(int(min(estimate, mostLaunches)), sample.Fewest(j.alpha), min(len(base), len(candidate))+1)
}
