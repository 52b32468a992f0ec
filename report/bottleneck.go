package report

import (
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// A Bottleneck is the phase that takes most of a run's time, and how near the run is to
// the plain copy that bounds that phase.
type Bottleneck struct {
	// Phase is a [Phase.Name]. It is empty where the run has no phases, as with another engine.
	Phase string
	// Share is the phase's part of the median iteration, from 0 to 1.
	Share float64
	// OfCeiling is the speed over that of the plain copy, and 0 where no copy was timed over the same
	// medium. The speed is the exchange's or the spill's if that is the phase, and else the whole merge's.
	OfCeiling float64
	// Text says all this to a reader. Its wording may change.
	Text string
}

// Bottleneck says what limits the run. Send/recv is all exchange.
func (r *Run) Bottleneck() Bottleneck {
	if r.Failed() {
		return Bottleneck{}
	}
	b := Bottleneck{Phase: "exchange", Share: 1}
	if !r.countsMessages() {
		if b.Phase, b.Share = r.longestPhase(); b.Phase == "" {
			return Bottleneck{}
		}
	}
	var against string
	switch b.Phase {
	case "exchange":
		b.OfCeiling, against = r.exchangeOfCeiling(), "it runs at %s of the speed of a plain copy of the same bytes"
	case "spill":
		pinned, _ := r.ceiling(HostDevice)
		b.OfCeiling, against = ofCeiling(r.spillRate(), pinned), "the copies run at %s of the speed of a plain one"
	default:
		b.OfCeiling = ofCeiling(r.Throughput(), r.inputCopy())
		against = "the whole iteration runs at %s of the speed of a plain copy of its input"
	}
	b.Text = fmt.Sprintf("the %s, with %s of the time", b.Phase, units.Percent(b.Share))
	if b.OfCeiling > 0 {
		b.Text += "; " + fmt.Sprintf(against, units.Percent(b.OfCeiling))
	}
	return b
}

// longestPhase returns the phase that adds most to an iteration, and its share.
func (r *Run) longestPhase() (name string, share float64) {
	exposed := r.exposedNS()
	for _, phase := range r.Phases {
		var ns float64
		switch {
		case phase.Name == "exchange" && len(exposed) > 0:
			ns = sample.MedianOrZero(exposed)
		case phase.Name == "wait":
			// The longest wait mirrors the slowest rank's work. What even that rank waits is the cost of agreeing.
			ns = r.shortestWait()
		default:
			ns = sample.MedianOrZero(phase.NS)
		}
		if part := r.shareOfIteration(ns); part > share {
			name, share = phase.Name, part
		}
	}
	return name, share
}

// shortestWait returns the median over the iterations of the shortest wait of any rank.
func (r *Run) shortestWait() float64 {
	var shortest []int64
	for i, k := range r.Ranks {
		ns := k.phaseNS("wait")
		if i == 0 {
			shortest = slices.Clone(ns)
		}
		shortest = shortest[:min(len(shortest), len(ns))]
		for j := range shortest {
			shortest[j] = min(shortest[j], ns[j])
		}
	}
	return sample.MedianOrZero(shortest)
}

// exchangeOfCeiling is 0 unless one plain copy covers all the traffic. There is none over a network.
func (r *Run) exchangeOfCeiling() float64 {
	between := slices.DeleteFunc(slices.Clone(r.Ceilings), func(c Ceiling) bool { return c.Medium == HostDevice })
	if len(between) != 1 || len(r.Links) == 0 || slices.ContainsFunc(r.Links, r.betweenHosts) {
		return 0
	}
	return ofCeiling(r.Bandwidth(), between[0])
}

// inputCopy returns the plain copy of a merge's input, or the zero Ceiling.
func (r *Run) inputCopy() Ceiling {
	switch {
	case r.InputCopy != nil:
		return *r.InputCopy
	case r.Workers == 1 && len(r.Ceilings) > 0 && r.Ceilings[0].Medium != HostDevice:
		return r.Ceilings[0]
	}
	return Ceiling{}
}

// spillRate holds only the busier direction against the one-way plain copy, since
// both run at once, and takes it over the whole iteration, idle moments included.
func (r *Run) spillRate() float64 {
	spilled := r.total(func(k Rank) int64 { return k.SpilledBytes })
	loaded := r.total(func(k Rank) int64 { return k.LoadedBytes })
	return sample.Rate(float64(max(spilled, loaded)), r.WallNS)
}

func ofCeiling(bytesPerSecond float64, c Ceiling) float64 {
	if c.Bandwidth() == 0 {
		return 0
	}
	return bytesPerSecond / c.Bandwidth()
}
