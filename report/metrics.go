package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/report/internal/sample"
)

// Failed reports whether the run ended in an error or was not verified.
func (r *Run) Failed() bool { return !r.Verified || r.Error != "" }

// Times returns the figure that is reported for each iteration, in
// nanoseconds and in order: half the round trip for ping-pong, and WallNS for
// everything else.
func (r *Run) Times() []float64 {
	divisor := 1.0
	if r.pingPong() {
		divisor = 2
	}
	times := make([]float64, len(r.WallNS))
	for i, ns := range r.WallNS {
		times[i] = float64(ns) / divisor
	}
	return times
}

// Percentile returns the nearest-rank percentile of [Run.Times], for p from 0
// (the minimum) to 100 (the maximum). It is NaN for a run with no samples.
func (r *Run) Percentile(p float64) float64 { return sample.Of(r.Times()).Percentile(p) }

// Throughput returns a merge's input bytes per second: all iterations' bytes
// over all iterations' time. It is 0 for send/recv.
func (r *Run) Throughput() float64 { return sample.Rate(float64(r.InputBytes), r.WallNS) }

// Bandwidth returns the bytes per second that all ranks together sent to other
// ranks: all iterations' bytes over all iterations' time. For a merge that is
// the exchange time of the slowest rank, hidden or not, and the bytes are those
// that travelled, compressed or not. It is 0 when nothing was sent.
func (r *Run) Bandwidth() float64 {
	if r.countsMessages() {
		return sample.Rate(r.batchBytes(), r.WallNS)
	}
	return sample.Rate(float64(r.total(func(k Rank) int64 { return k.SentBytes })), r.exchangeNS())
}

// Media names what the run's bytes crossed between ranks, as in "same GPU" or
// "host memory and network". It is empty when the run has no links.
func (r *Run) Media() string {
	return strings.Join(distinct(r.Links, func(l Link) string { return string(l.Medium) }), " and ")
}

// MediaLabel is [Run.Media] for a reader. It adds the interconnect where that is
// known, and marks a medium that was not proved, as in "peer GPU, inferred".
func (r *Run) MediaLabel() string { return mediaLabel(r.Links) }

// PeakBytes returns the sum of the ranks' peak pool use. Another engine has no pool; see [Engine.PeakBytes].
func (r *Run) PeakBytes() int64 { return r.total(func(k Rank) int64 { return k.PeakBytes }) }

// Bandwidth returns the link's bytes per second, or 0 if it was not timed.
func (l Link) Bandwidth() float64 { return sample.Rate(float64(l.Bytes), l.NS) }

// Bandwidth returns the copy's bytes per second, each byte counted once.
func (c Ceiling) Bandwidth() float64 { return sample.Rate(float64(c.Bytes), c.NS) }

func (r *Run) pattern() string { return cmp.Or(r.Pattern, "pingpong") }

func (r *Run) pingPong() bool { return r.countsMessages() && r.pattern() == "pingpong" }

func (r *Run) messages() float64 { return float64(cmp.Or(r.Messages, 2)) }

// uneven reports whether each pair of a send/recv run had a size of its own.
func (r *Run) uneven() bool { return r.Params["traffic"] != "" }

// batchBytes returns what the messages of one sample hold together.
func (r *Run) batchBytes() float64 {
	if r.uneven() { // Bytes is a rounded mean
		return float64(r.total(func(k Rank) int64 { return k.SentBytes }))
	}
	return float64(r.Bytes) * r.messages()
}

func (r *Run) total(field func(Rank) int64) (sum int64) {
	for _, rank := range r.Ranks {
		sum += field(rank)
	}
	return sum
}

// exchangeNS returns the slowest rank's exchange time in each iteration.
func (r *Run) exchangeNS() []int64 {
	if ns := phaseNS(r.Phases, "exchange"); ns != nil {
		return ns
	}
	return r.slowest(func(k Rank) []int64 { return k.ExchangeNS })
}

// phaseNS returns the times of the named phase, or nil.
func phaseNS(phases []Phase, name string) []int64 {
	if i := slices.IndexFunc(phases, func(p Phase) bool { return p.Name == name }); i >= 0 {
		return phases[i].NS
	}
	return nil
}

func (k Rank) phaseNS(name string) []int64 { return phaseNS(k.Phases, name) }

// exposedNS returns the longest time of any rank in which its exchange was not hidden, in
// each iteration. It is empty unless the phases overlap.
func (r *Run) exposedNS() []int64 { return r.slowest(func(k Rank) []int64 { return k.ExposedNS }) }

func (r *Run) slowest(samples func(Rank) []int64) (largest []int64) {
	for _, rank := range r.Ranks {
		largest = sample.Largest(largest, samples(rank))
	}
	return largest
}

// imbalance returns the largest rank's count over the mean: 1 when the work is
// even, the number of ranks when one has it all, and 0 when there is none.
func (r *Run) imbalance(field func(Rank) int64) float64 {
	var largest int64
	for _, rank := range r.Ranks {
		largest = max(largest, field(rank))
	}
	if largest == 0 {
		return 0
	}
	return float64(largest) * float64(len(r.Ranks)) / float64(r.total(field))
}

// betweenHosts reports whether a link leaves its host.
func (r *Run) betweenHosts(l Link) bool {
	if min(l.From, l.To) < 0 || max(l.From, l.To) >= len(r.Ranks) {
		return l.Medium == Network
	}
	return l.Medium == Network || r.Ranks[l.From].Host != r.Ranks[l.To].Host
}

func (r *Run) ceiling(medium Medium) (Ceiling, bool) {
	i := slices.IndexFunc(r.Ceilings, func(c Ceiling) bool { return c.Medium == medium && c.Bandwidth() > 0 })
	if i < 0 {
		return Ceiling{}, false
	}
	return r.Ceilings[i], true
}

func mediaLabel(links []Link) string { return strings.Join(distinct(links, Link.mediumLabel), " and ") }

func (l Link) mediumLabel() string {
	label := string(l.Medium)
	if l.Medium == PeerGPU {
		label += prefixed(" over ", l.Interconnect)
	}
	if l.inferred() {
		label += ", inferred"
	}
	return label
}

// inferred also holds for early result files, which lack the field.
func (l Link) inferred() bool { return l.Inferred || l.Medium == PeerGPU && l.Transport != "ipc" }

// distinct returns the different non-empty names of the items, sorted.
func distinct[T any](items []T, name func(T) string) []string {
	var names []string
	for _, item := range items {
		if n := name(item); n != "" && !slices.Contains(names, n) {
			names = append(names, n)
		}
	}
	slices.Sort(names)
	return names
}
