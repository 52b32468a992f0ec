package gate

import (
	"fmt"
	"math"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/sample"
)

// A pair is two launches that a gate ran together. It gives one sample.
type pair struct{ base, candidate *report.Run }

// firstPair returns the ID of a case's first pair and a suffix, or "" outside a gate.
func firstPair(c *cases.Case, suffix string) string {
	if p := c.First().Pair; p != nil {
		return p.ID + suffix
	}
	return ""
}

// sides maps the ID of each pair among runs to the side that they hold of it.
func sides(runs []report.Run) map[string]string {
	held := map[string]string{}
	for _, r := range runs {
		if r.Pair != nil {
			held[r.Pair.ID] = r.Pair.Side
		}
	}
	return held
}

// joinPaired makes one case of the launches that a gate made under one name, if their
// partners are among others. A launch that took a path of its own stays a sample.
func joinPaired(all []*cases.Case, others []report.Run) (joined []*cases.Case) {
	held := sides(others)
	for _, parts := range cases.GroupBy(all, func(c *cases.Case) string {
		if side, ok := held[firstPair(c, "")]; ok && c.First().Pair != nil && side != c.First().Pair.Side {
			return fmt.Sprintf("%q %q", c.Name, c.First().File)
		}
		return fmt.Sprintf("%p", c)
	}) {
		joined = append(joined, cases.Join(parts...))
	}
	return joined
}

// pairsOf returns each new launch with its partner, or nothing unless all have one.
func pairsOf(base, candidate *cases.Case) (pairs []pair) {
	if base == nil || candidate == nil {
		return nil
	}
	byID := map[string]*report.Run{}
	for i, r := range base.Launches {
		if r.Pair != nil {
			byID[r.Pair.ID] = &base.Launches[i]
		}
	}
	for i, r := range candidate.Launches {
		if r.Pair == nil || byID[r.Pair.ID] == nil || byID[r.Pair.ID].Pair.Side == r.Pair.Side {
			return nil
		}
		pairs = append(pairs, pair{base: byID[r.Pair.ID], candidate: &candidate.Launches[i]})
	}
	return pairs
}

// overTurns compares the medians of the two launches' samples turn by turn, and
// returns the median of that. Turns with the same index are neighbours in time, so
// what slowed the machine then cancels. A whole launch counts as one turn.
func (p pair) overTurns(samples func(*report.Run) []float64, compare func(base, candidate float64) float64) float64 {
	base, candidate := samples(p.base), samples(p.candidate)
	baseTurns, newTurns := p.base.Pair.Turns, p.candidate.Pair.Turns
	if len(baseTurns) == 0 || len(newTurns) == 0 {
		baseTurns, newTurns = []int{len(base)}, []int{len(candidate)}
	}
	results := make([]float64, min(len(baseTurns), len(newTurns)))
	for i := range results {
		results[i] = compare(sample.Of(base[:baseTurns[i]]).Median(), sample.Of(candidate[:newTurns[i]]).Median())
		base, candidate = base[baseTurns[i]:], candidate[newTurns[i]:]
	}
	return sample.Of(results).Middle()
}

func logRatio(base, candidate float64) float64 { return math.Log(candidate / base) }

// logRatios returns the logarithm of new over base for each pair.
func (m *match) logRatios(metric string) sample.Sample {
	values, figure := make([]float64, len(m.pairs)), m.figure(metric)
	for i, p := range m.pairs {
		if metric == Time {
			values[i] = p.overTurns((*report.Run).Times, logRatio)
		} else {
			values[i] = logRatio(figure(p.base), figure(p.candidate))
		}
	}
	return sample.Of(values)
}

// phaseShift returns how many more nanoseconds a phase adds to an iteration on the new side.
func phaseShift(pairs []pair, phase string) float64 {
	times := func(r *report.Run) []float64 {
		ns := make([]float64, len(r.WallNS)) // zeros where a side lacks the phase
		own := cases.ExposedNS(r, phase)
		for i := range min(len(ns), len(own)) {
			ns[i] = float64(own[i])
		}
		return ns
	}
	values := make([]float64, len(pairs))
	for i, p := range pairs {
		values[i] = p.overTurns(times, func(base, candidate float64) float64 { return candidate - base })
	}
	return sample.Of(values).Middle()
}
