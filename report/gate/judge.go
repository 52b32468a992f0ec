package gate

import (
	"cmp"
	"math"
	"slices"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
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

// A judge holds the thresholds of one comparison. Alpha is already corrected.
type judge struct{ floor, alpha float64 }

func (j judge) pair(p *pair) Case {
	c := Case{Name: p.name, Label: p.label, status: noVerdict}
	if p.base != nil {
		c.BaseLaunches, c.Command = len(p.base.Launches), p.base.First().Command
	}
	if p.candidate != nil {
		c.NewLaunches, c.Command = len(p.candidate.Launches), p.candidate.First().Command
	}
	switch {
	case len(p.newFailures) > 0:
		failure := &p.newFailures[max(0, slices.IndexFunc(p.newFailures, wrong))]
		c.Verdict, c.Reason, c.status = Failed, failure.Failure(), runFailed
		if wrong(*failure) {
			c.status = wrongResult
		}
		if len(failure.Command) > 0 {
			c.Command = failure.Command
		}
	case p.base == nil && len(p.baseFailures) > 0:
		c.Verdict, c.Reason = Missing, "it failed in the base: "+p.baseFailures[0].Failure()
	case p.base == nil:
		c.Verdict, c.Reason = Missing, "the base has no such case; store a new baseline"
	case p.candidate == nil:
		c.Verdict, c.Reason = Missing, "the new results have no such case"
	case !p.comparable():
		c.Verdict, c.Reason = NotComparable, mismatch(p.base.Setup, p.candidate.Setup)
	default:
		j.measure(&c, p)
	}
	return c
}

// wrong reports whether a failed run finished, but without a verified answer.
func wrong(r report.Run) bool { return r.ExitStatus == wrongResult || r.Error == "" }

// measure gives a comparable case the verdict of its worst metric.
func (j judge) measure(c *Case, p *pair) {
	c.Verdict, c.Differences = Unchanged, differences(p.base, p.candidate)
	for _, name := range p.gated() {
		m := j.metric(name, p.base.Each(figures[name]), p.candidate.Each(figures[name]))
		c.Metrics = append(c.Metrics, m)
		if m.Verdict.urgency() < c.Verdict.urgency() {
			c.Verdict = m.Verdict
		}
	}
	c.Reason = j.explain(c, p)
	if c.Verdict != Regressed && recorded(p.base, PeakMemory) && !recorded(p.candidate, PeakMemory) {
		c.Verdict, c.Reason = Missing, "the base has peak memory, but the new results do not"
	}
	switch c.Verdict {
	case Regressed:
		c.status = regression
	case Unchanged, Improved:
		c.status = passed
	}
}

// metric works on logarithms, where a ratio is a shift.
func (j judge) metric(name string, base, candidate sample.Sample) Metric {
	m := Metric{Name: name, Base: base.Median(), New: candidate.Median()}
	base, candidate = logarithms(base), logarithms(candidate)
	shift := sample.ShiftOf(base, candidate)
	m.Ratio, m.Low, m.High, m.P = math.Exp(shift.Estimate), math.Exp(shift.Low), math.Exp(shift.High), shift.P

	floor := math.Log1p(j.floor) - 1e-12 // a change of exactly the floor counts
	significant := shift.P < j.alpha && !math.IsInf(shift.High, 1)
	switch {
	case significant && shift.Estimate >= floor:
		m.Verdict = Regressed
	case significant && shift.Estimate <= -floor:
		m.Verdict = Improved
	case shift.High < floor && shift.High-shift.Low <= widestUnchanged*floor:
		m.Verdict = Unchanged
	default:
		m.Verdict, m.Needed = Inconclusive, j.needed(base, candidate, shift.Estimate)
	}
	return m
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

func logarithms(s sample.Sample) sample.Sample {
	logs := make(sample.Sample, len(s))
	for i, v := range s {
		logs[i] = math.Log(v)
	}
	return logs
}

// A move is the change in one phase's median, in nanoseconds.
type move struct {
	phase    string
	from, by float64
}

// movedPhase returns the phase that moved most in the given direction, 1 or -1.
//
// One rank's slow phase makes the others wait as long, so waiting is named
// only when no other phase accounts for half as much.
func movedPhase(base, candidate *cases.Case, direction float64) (move, bool) {
	var moves []move
	for _, phase := range candidate.First().Phases {
		from, to := base.Each(cases.Phase(phase.Name)), candidate.Each(cases.Phase(phase.Name))
		if m := (move{phase.Name, from.Median(), sample.ShiftOf(from, to).Estimate}); m.by*direction > 0 {
			moves = append(moves, m)
		}
	}
	if len(moves) == 0 || len(base.First().Phases) == 0 {
		return move{}, false
	}
	weight := func(m move) float64 {
		if m.phase == "wait" {
			return math.Abs(m.by) / 2
		}
		return math.Abs(m.by)
	}
	return slices.MaxFunc(moves, func(a, b move) int { return cmp.Compare(weight(a), weight(b)) }), true
}
