package gate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// A judge holds the thresholds of one case. Alpha is already corrected.
type judge struct {
	floor, alpha float64
	allowNew     bool
}

func (j judge) verdict(m *match) Case {
	c := Case{Name: m.name, Label: m.label, floor: j.floor, pairs: len(m.pairs), busy: math.NaN()}
	if m.base != nil {
		c.BaseLaunches, c.Command = len(m.base.Launches), m.base.First().Repeat()
		c.gpuWarnings = m.base.GPUWarnings()
	}
	if len(m.pairs) > 0 {
		c.baseCommand = c.Command
	}
	for _, p := range m.pairs {
		c.whole = cmp.Or(c.whole, p.candidate.Pair.Whole)
	}
	if m.candidate != nil {
		c.NewLaunches, c.Command = len(m.candidate.Launches), m.candidate.First().Repeat()
		c.asked, c.busy = m.candidate.Name, m.candidate.Busy()
		c.gpuWarnings = append(c.gpuWarnings, m.candidate.GPUWarnings()...)
	}
	switch {
	case len(m.newFailures) > 0:
		failure := &m.newFailures[max(0, slices.IndexFunc(m.newFailures, wrong))]
		c.Verdict, c.Reason, c.wrong = Failed, failure.Failure(), wrong(*failure)
		if len(failure.Command) > 0 {
			c.Command = failure.Repeat()
		}
		return c
	case m.base == nil && len(m.baseFailures) > 0:
		c.Verdict, c.Reason = Missing, "it failed in the base: "+m.baseFailures[0].Failure()
	case m.base == nil && j.allowNew:
		c.Verdict, c.Reason = New, "the base has no such case"
	case m.base == nil:
		c.Verdict, c.Reason = Missing, "the base has no such case; accept it into the baseline, or use --allow-new"
	case m.candidate == nil:
		c.Verdict, c.Reason = Missing, "the new results have no such case"
	case m.likeness() == unlike:
		notComparable(&c, m)
	default:
		j.measure(&c, m)
	}
	if m.candidate == nil {
		return c
	}
	if reasons := m.candidate.Breaches(); len(reasons) > 0 {
		if c.Verdict == Regressed || c.Verdict == NotComparable {
			reasons = append(reasons, c.Reason)
		}
		c.Verdict, c.Reason = Regressed, strings.Join(reasons, "; ")
	}
	return c
}

// wrong reports whether a failed run finished, but without a verified answer.
func wrong(r report.Run) bool { return r.ExitStatus == wrongResult || r.Error == "" }

// notComparable gives both times all the same, since the reader can still use them.
func notComparable(c *Case, m *match) {
	base, candidate := m.base.Each(cases.Time).Median(), m.candidate.Each(cases.Time).Median()
	c.Verdict, c.Metrics, c.Differences, c.Phase, c.open = NotComparable, nil, nil, "", false
	c.times = []Metric{
		{Name: Time, Verdict: NotComparable, Base: base, New: candidate, Ratio: candidate / base, High: math.Inf(1)},
	}
	c.Reason = fmt.Sprintf("time was %s, is %s; %s",
		units.Time(base), units.Time(candidate), strings.Join(cases.Contrast(m.base.Setup, m.candidate.Setup), "; "))
}

// measure gives a comparable case the verdict of its worst metric.
func (j judge) measure(c *Case, m *match) {
	c.Verdict, c.Differences = Unchanged, cases.Differences(m.base, m.candidate)
	c.mixed = m.mixed()
	for _, name := range m.gated() {
		metric := j.metric(name, m)
		c.Metrics = append(c.Metrics, metric)
		if metric.Verdict.urgency() < c.Verdict.urgency() {
			c.Verdict = metric.Verdict
		}
	}
	c.Reason, c.open = j.explain(c, m), c.Verdict == Inconclusive
	switch {
	case m.likeness() == fellOver && c.Metrics[0].Verdict != Regressed:
		notComparable(c, m)
	case c.Verdict != Regressed && !c.mixed && recorded(m.base, PeakMemory) && !recorded(m.candidate, PeakMemory):
		c.Verdict, c.Reason, c.open = Missing, "the base has peak memory, but the new results do not", false
	case c.open && len(m.pairs) > 0 && len(m.baseFailures) > 0:
		c.Reason += "; the gate stopped, because a launch of the base failed: " + m.baseFailures[0].Failure()
	}
}
