package cases

import (
	"fmt"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// Breaches words each absolute limit that a case's median launch does not keep.
func (c *Case) Breaches() (reasons []string) {
	limits := c.First().Limits
	if time := c.Each(Time).Median(); limits.MaxNS > 0 && time > float64(limits.MaxNS) {
		reasons = append(reasons,
			fmt.Sprintf("time is %s, over its max-time of %s", units.Time(time), units.Time(float64(limits.MaxNS))))
	}
	if limits.MinBandwidth == 0 {
		return reasons
	}
	least := float64(limits.MinBandwidth)
	switch what, rate := lowestBandwidth(c); {
	case !c.Native():
		reasons = append(reasons, "another engine gives no bandwidth, so its min-bandwidth of "+units.Rate(least)+
			" is not met; give the engine a [[case]] without that limit")
	case rate == 0:
		reasons = append(reasons,
			"no bytes went to another rank, so its min-bandwidth of "+units.Rate(least)+" is not met")
	case rate < least:
		reasons = append(reasons,
			fmt.Sprintf("%s is %s, under its min-bandwidth of %s", what, units.Rate(rate), units.Rate(least)))
	}
	return reasons
}

// lowestBandwidth returns the case's bandwidth or, for a matrix, that of its slowest
// link, which the others would hide.
func lowestBandwidth(c *Case) (what string, rate float64) {
	what, rate = "bandwidth", c.Each((*report.Run).Bandwidth).Median()
	if c.First().Pattern != "matrix" {
		return what, rate
	}
	for i, link := range c.First().Links {
		own := c.Each(func(r *report.Run) float64 {
			if i >= len(r.Links) {
				return 0
			}
			return r.Links[i].Bandwidth()
		}).Median()
		if own < rate {
			what, rate = fmt.Sprintf("bandwidth from rank %d to rank %d", link.From, link.To), own
		}
	}
	return what, rate
}
