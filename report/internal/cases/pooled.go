package cases

import (
	"math"
	"slices"

	"github.com/shufflebench/shufflebench/report"
)

// Pooled returns one run that holds the iterations of all launches, so that
// its rates are total bytes over total time. Compressed bytes differ a little between
// launches, so what a rank or a link sent is the mean over those iterations.
func (c *Case) Pooled() *report.Run {
	pooled := *c.First()
	pooled.WallNS = c.concat(func(r *report.Run) []int64 { return r.WallNS })
	pooled.Phases = c.concatPhases(func(r *report.Run) []report.Phase { return r.Phases })
	pooled.Ranks, pooled.Links = slices.Clone(pooled.Ranks), slices.Clone(pooled.Links)
	for i := range pooled.Ranks {
		rank := &pooled.Ranks[i]
		rank.ExchangeNS = c.concat(func(r *report.Run) []int64 { return at(r.Ranks, i).ExchangeNS })
		rank.ExposedNS = c.concat(func(r *report.Run) []int64 { return at(r.Ranks, i).ExposedNS })
		rank.SentBytes = c.mean(func(r *report.Run) (int64, int) { return at(r.Ranks, i).SentBytes, len(r.WallNS) })
		rank.ReceivedBytes = c.mean(func(r *report.Run) (int64, int) {
			return at(r.Ranks, i).ReceivedBytes, len(r.WallNS)
		})
		// A long or old launch has no phases by rank. The samples of the others
		// would then not line up with the iterations.
		rank.Phases = slices.DeleteFunc(
			c.concatPhases(func(r *report.Run) []report.Phase { return at(r.Ranks, i).Phases }),
			func(p report.Phase) bool { return len(p.NS) != len(pooled.WallNS) })
	}
	for i, link := range pooled.Links {
		same := func(r *report.Run) report.Link {
			if l := at(r.Links, i); l.From == link.From && l.To == link.To {
				return l
			}
			return report.Link{}
		}
		pooled.Links[i].NS = c.concat(func(r *report.Run) []int64 { return same(r).NS })
		pooled.Links[i].Bytes = c.mean(func(r *report.Run) (int64, int) { return same(r).Bytes, len(same(r).NS) })
	}
	return &pooled
}

// mean weights each launch's bytes by its number of samples. With no samples at all, it
// returns the first launch's bytes.
func (c *Case) mean(of func(*report.Run) (bytes int64, samples int)) int64 {
	first, _ := of(c.First())
	var excess, count float64 // over the first, so that equal counts stay exact at any size
	for i := range c.Launches {
		bytes, samples := of(&c.Launches[i])
		excess, count = excess+float64(bytes-first)*float64(samples), count+float64(samples)
	}
	return first + int64(math.Round(excess/max(count, 1)))
}

// concat returns the samples of all launches, in order.
func (c *Case) concat(samples func(*report.Run) []int64) (all []int64) {
	for i := range c.Launches {
		all = append(all, samples(&c.Launches[i])...)
	}
	return all
}

// concatPhases returns the first launch's phases, each with its samples from all launches.
func (c *Case) concatPhases(of func(*report.Run) []report.Phase) []report.Phase {
	pooled := slices.Clone(of(c.First()))
	for i, phase := range pooled {
		pooled[i].NS = c.concat(func(r *report.Run) []int64 {
			return at(of(r), slices.IndexFunc(of(r), func(p report.Phase) bool { return p.Name == phase.Name })).NS
		})
	}
	return pooled
}

// at returns items[i], or the zero value where there is none.
func at[T any](items []T, i int) (item T) {
	if 0 <= i && i < len(items) {
		item = items[i]
	}
	return item
}
