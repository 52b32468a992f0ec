package cases

import (
	"slices"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/sample"
)

// Exchange names the one phase that can overlap others.
const Exchange = "exchange"

// Phase gives the median time for which a launch's named phase was busy; 0 without that phase.
// Such times must not be added up or held against the whole: see [Exposed].
func Phase(name string) func(*report.Run) float64 {
	return func(r *report.Run) float64 { return sample.MedianOrZero(busyNS(r, name)) }
}

// Exposed gives the median of a launch's [ExposedNS]; 0 without that phase.
func Exposed(name string) func(*report.Run) float64 {
	return func(r *report.Run) float64 { return sample.MedianOrZero(ExposedNS(r, name)) }
}

// ExposedNS returns what the named phase adds to each iteration on its slowest rank: all its
// time, or for an exchange in batches the part that other phases did not hide.
func ExposedNS(r *report.Run, name string) (ns []int64) {
	if name != Exchange || !Overlaps(r) {
		return busyNS(r, name)
	}
	for _, rank := range r.Ranks {
		ns = sample.Largest(ns, rank.ExposedNS)
	}
	return ns
}

// Bottleneck returns the phase that limits the median launch. It has no text. Its figures are the
// medians over the launches that this phase limits, since one launch's plain copy is a small sample.
func (c *Case) Bottleneck() report.Bottleneck {
	phase := c.Typical().Bottleneck().Phase
	var shares, ceilings []float64
	for i := range c.Launches {
		if b := c.Launches[i].Bottleneck(); b.Phase == phase {
			shares, ceilings = append(shares, b.Share), append(ceilings, b.OfCeiling)
		}
	}
	return report.Bottleneck{Phase: phase, Share: sample.Of(shares).Median(), OfCeiling: sample.Of(ceilings).Median()}
}

// Overlaps reports whether a launch's exchange ran during its other phases.
func Overlaps(r *report.Run) bool {
	return slices.ContainsFunc(r.Ranks, func(k report.Rank) bool { return len(k.ExposedNS) > 0 })
}

// PhaseNames lists the phases of the cases, each once, in order of first appearance. Those
// that a filter or compression adds take their place in the order of the work.
func PhaseNames(all ...*Case) (names []string) {
	for _, c := range all {
		phases, adds := c.First().Phases, len(ExchangeFlags(c.First())) > 0
		for i, phase := range phases {
			if slices.Contains(names, phase.Name) {
				continue
			}
			place := slices.IndexFunc(names, func(name string) bool {
				return slices.ContainsFunc(phases[i+1:], func(later report.Phase) bool { return later.Name == name })
			})
			if place < 0 || !adds {
				place = len(names)
			}
			names = slices.Insert(names, place, phase.Name)
		}
	}
	return names
}

func busyNS(r *report.Run, name string) []int64 {
	return at(r.Phases, slices.IndexFunc(r.Phases, func(p report.Phase) bool { return p.Name == name })).NS
}
