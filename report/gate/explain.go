package gate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// explain words the metrics that gave a case its verdict, and sets its Phase.
func (j judge) explain(c *Case, sides *match) string {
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
			parts = append(parts, "time "+change(m.Ratio)+phaseClause(c, sides, m)+pathClause(sides))
		default:
			parts = append(parts, m.Name+" "+change(m.Ratio))
		}
	}
	samples := "launches a side"
	if c.pairs > 0 {
		samples = "pairs"
	}
	switch {
	case needed >= mostLaunches:
		parts = append(parts, fmt.Sprintf("it would take %s %s or more: use a quieter machine or another floor",
			units.Count(needed), samples))
	case needed > 0:
		parts = append(parts, fmt.Sprintf("about %d %s would do", needed, samples))
	}
	return strings.Join(parts, "; ")
}

func (j judge) doubt(c *Case, m Metric) string {
	switch {
	case c.pairs > 0 && math.IsInf(m.High, 1):
		return "too few pairs"
	case c.pairs == 0 && (math.IsInf(m.High, 1) || min(c.BaseLaunches, c.NewLaunches) < sample.Fewest(j.alpha)):
		return "too few launches"
	case m.Low > 1 && m.Ratio >= 1+j.floor, m.High < 1 && m.Ratio <= 1/(1+j.floor):
		return fmt.Sprintf("%s seems %s, but p = %.2g is not below %.2g", m.Name, change(m.Ratio), m.P, j.alpha)
	case m.Low > 1:
		return fmt.Sprintf("%s is %s, too near the floor to call", m.Name, change(m.Ratio))
	}
	return m.Name + " is too noisy"
}

// phaseClause names the phase behind a change in time, if one accounts for at
// least a quarter of it.
func phaseClause(c *Case, sides *match, m Metric) string {
	total := m.Base * (m.Ratio - 1)
	moved, ok := movedPhase(sides, math.Copysign(1, total))
	if !ok || math.Abs(moved.by) < math.Abs(total)/4 {
		return ""
	}
	c.Phase = moved.phase
	var part string
	overlap := cases.Overlaps(sides.base.First()) || cases.Overlaps(sides.candidate.First())
	if overlap && moved.phase == cases.Exchange {
		part = " not hidden"
	}
	return fmt.Sprintf(", most of all in the %s phase (%s to %s%s)",
		moved.phase, units.Time(moved.from), units.Time(max(moved.from+moved.by, 0)), part)
}

// pathClause names a change of path, which explains a change in time better than a phase does.
func pathClause(m *match) string {
	before, _ := cases.Path(m.base.Setup)
	after, _ := cases.Path(m.candidate.Setup)
	if m.mixed() || before.Key() == after.Key() {
		return ""
	}
	return "; the likely cause is a change of path: " + strings.Join(cases.Contrast(before, after), "; ")
}

func change(ratio float64) string {
	if ratio < 1 {
		return "down " + units.Percent(1-ratio)
	}
	if ratio >= 3 {
		return fmt.Sprintf("up %.1f times", ratio)
	}
	return "up " + units.Percent(ratio-1)
}

// A move is the change in one phase's median, in nanoseconds.
type move struct {
	phase    string
	from, by float64
}

// movedPhase returns the phase that moved most in the given direction, 1 or -1.
//
// One rank's slow phase makes the others wait as long, so waiting is named
// only when no other phase accounts for half as much. Of an exchange that
// overlaps other phases, only the part that was not hidden can move the time.
func movedPhase(m *match, direction float64) (move, bool) {
	var moves []move
	for _, phase := range cases.PhaseNames(m.candidate, m.base) { // one side may not compress or filter
		from, to := m.base.Each(cases.Exposed(phase)), m.candidate.Each(cases.Exposed(phase))
		moved := move{phase: phase, from: from.Median()}
		if len(m.pairs) > 0 {
			moved.by = phaseShift(m.pairs, phase)
		} else {
			moved.by = sample.ShiftOf(from, to).Estimate
		}
		if moved.by*direction > 0 {
			moves = append(moves, moved)
		}
	}
	if len(moves) == 0 || len(m.base.First().Phases) == 0 || len(m.candidate.First().Phases) == 0 {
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
