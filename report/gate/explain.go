package gate

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// explain words the metrics that gave a case its verdict, and sets its Phase.
func (j judge) explain(c *Case, p *pair) string {
	var parts []string
	needed := 0
	for _, m := range c.Metrics {
		switch {
		case m.Verdict != c.Verdict || m.Verdict == Unchanged:
		case m.Verdict == Inconclusive:
			needed = max(needed, m.Needed)
			if doubt := j.doubt(c, m); len(parts) == 0 || parts[0] != doubt {
				parts = append(parts, doubt)
			}
		case m.Name == Time:
			parts = append(parts, "time "+change(m.Ratio)+phaseClause(c, p, m))
		default:
			parts = append(parts, m.Name+" "+change(m.Ratio))
		}
	}
	switch {
	case needed >= mostLaunches:
		parts = append(parts, fmt.Sprintf("it would take %s launches a side or more: use a quieter machine or another floor", units.Count(needed)))
	case needed > 0:
		parts = append(parts, fmt.Sprintf("about %d launches a side would do", needed))
	}
	return strings.Join(parts, "; ")
}

func (j judge) doubt(c *Case, m Metric) string {
	switch {
	case math.IsInf(m.High, 1) || min(c.BaseLaunches, c.NewLaunches) < sample.Fewest(j.alpha):
		return "too few launches"
	case m.Low > 1 && m.Ratio >= 1+j.floor:
		return fmt.Sprintf("%s seems %s, but p = %.2g is not below %.2g", m.Name, change(m.Ratio), m.P, j.alpha)
	case m.Low > 1:
		return fmt.Sprintf("%s is %s, too near the floor to call", m.Name, change(m.Ratio))
	}
	return m.Name + " is too noisy"
}

// phaseClause names the phase behind a change in time, if one accounts for at
// least a quarter of it.
func phaseClause(c *Case, p *pair, m Metric) string {
	total := m.Base * (m.Ratio - 1)
	moved, ok := movedPhase(p.base, p.candidate, math.Copysign(1, total))
	if !ok || math.Abs(moved.by) < math.Abs(total)/4 {
		return ""
	}
	c.Phase = moved.phase
	return fmt.Sprintf(", most of all in the %s phase (%s to %s)", moved.phase, units.Time(moved.from), units.Time(moved.from+moved.by))
}

func change(ratio float64) string {
	if ratio < 1 {
		return "down " + units.Percent(1-ratio)
	}
	return "up " + units.Percent(ratio-1)
}

func mismatch(base, candidate cases.Facts) string {
	return strings.Join(contrast(base, candidate), "; ")
}

// contrast words each fact on which the sides differ.
func contrast(base, candidate cases.Facts) []string {
	const longest = 120 // a history's base may list hundreds of commits
	value := func(f cases.Facts, name string) string {
		if runes := []rune(f[name]); len(runes) > longest {
			return string(runes[:longest]) + "..."
		}
		return cmp.Or(f[name], "none")
	}
	var lines []string
	for _, name := range cases.Varying([]cases.Facts{base, candidate}) {
		lines = append(lines, fmt.Sprintf("%s was %s, is %s", name, value(base, name), value(candidate, name)))
	}
	return lines
}

// differences lists what changed around two comparable cases. Momentary
// readings are listed only when they moved enough to matter.
func differences(base, candidate *cases.Case) []string {
	before, after := base.Surroundings(), candidate.Surroundings()
	for _, reading := range []struct {
		name      string
		of        func(report.Machine) int64
		tolerance float64
		format    func(int64) string
	}{
		{"clock speed", func(m report.Machine) int64 { return int64(m.ClockMHz) }, 0.05, func(n int64) string { return units.Count(n) + " MHz" }},
		{"memory", func(m report.Machine) int64 { return m.MemoryBytes }, 0.05, units.Bytes},
		{"free memory", func(m report.Machine) int64 { return m.FreeBytes }, 0.25, units.Bytes},
	} {
		was, is := base.Reading(reading.of), candidate.Reading(reading.of)
		if min(was, is) > 0 && max(was, is) > min(was, is)*(1+reading.tolerance) {
			before[reading.name], after[reading.name] = reading.format(int64(was)), reading.format(int64(is))
		}
	}
	return contrast(before, after)
}
