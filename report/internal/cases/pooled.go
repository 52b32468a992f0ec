package cases

import (
	"slices"

	"github.com/shufflebench/shufflebench/report"
)

// Pooled returns one run that holds the iterations of all launches, so that
// its rates are total bytes over total time.
func (c *Case) Pooled() *report.Run {
	pooled := *c.First()
	pooled.WallNS = c.concat(func(r *report.Run) []int64 { return r.WallNS })
	pooled.Phases = c.concatPhases(func(r *report.Run) []report.Phase { return r.Phases })
	pooled.Ranks, pooled.Links = slices.Clone(pooled.Ranks), slices.Clone(pooled.Links)
	for i := range pooled.Ranks {
		rank := &pooled.Ranks[i]
		rank.ExchangeNS = c.concat(func(r *report.Run) []int64 { return at(r.Ranks, i).ExchangeNS })
		// A long or old launch has no phases by rank. The samples of the others
		// would then not line up with the iterations.
		rank.Phases = slices.DeleteFunc(
			c.concatPhases(func(r *report.Run) []report.Phase { return at(r.Ranks, i).Phases }),
			func(p report.Phase) bool { return len(p.NS) != len(pooled.WallNS) })
	}
	for i, link := range pooled.Links {
		pooled.Links[i].NS = c.concat(func(r *report.Run) []int64 {
			if l := at(r.Links, i); l.From == link.From && l.To == link.To && l.Bytes == link.Bytes {
				return l.NS
			}
			return nil
		})
	}
	return &pooled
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
