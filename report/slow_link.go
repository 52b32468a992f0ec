package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

const (
	// slowShare is the part of its like's speed below which a link is marked.
	slowShare = 2.0 / 3
	// fewestSamples is how many it takes to tell a slow link from a stall.
	fewestSamples = 3
)

// slowLinks returns, by sender and receiver, each clearly slow link's speed as
// a share of its like's. The yardstick is the upper quartile of the links of
// one kind, since one bad rank among three slows four links of the six. The
// link's own fastest quarter must fall short too, so a few stalls mark nothing.
// Where all links stall now and then, that is not enough, so its fastest tenth must
// also be slower than the slowest tenth of the others.
//
// Concurrent pairs carry unequal loads, and a light load has a low bandwidth on
// any link. So there a link must also have taken clearly longer than its like.
func (r *Run) slowLinks() map[[2]int]float64 {
	speed := func(l Link, percentile float64) float64 {
		return float64(max(l.Bytes, 1)) / sample.Of(l.NS).Percentile(percentile)
	}
	slow := map[[2]int]float64{}
	_, kinds := r.kinds()
	for _, links := range kinds {
		links = slices.DeleteFunc(r.timed(links), r.sharesProcessors)
		speeds, times := make([]float64, len(links)), make([]float64, len(links))
		for i, l := range links {
			speeds[i], times[i] = speed(l, 50), sample.Of(l.NS).Median()
		}
		like, usualTime := sample.Of(speeds).Percentile(75), sample.Of(times).Percentile(25)
		var suspects []Link
		var rest []float64 // the speed of every other link in every iteration
		for _, l := range links {
			heavy := !r.traits().ConcurrentPairs || slowShare*sample.Of(l.NS).Percentile(25) > usualTime
			if heavy && speed(l, 25) < slowShare*like {
				suspects = append(suspects, l)
				continue
			}
			for _, ns := range l.NS {
				rest = append(rest, float64(max(l.Bytes, 1))/float64(ns))
			}
		}
		stalled := sample.Of(rest).Percentile(10)
		for _, l := range suspects {
			if len(l.NS) >= fewestSamples && speed(l, 10) < stalled {
				slow[[2]int{l.From, l.To}] = speed(l, 50) / like
			}
		}
	}
	return slow
}

// sharesProcessors reports whether a link's bytes are moved by CPUs that serve
// all other pairs meanwhile, so that a low speed is no sign of a fault.
func (r *Run) sharesProcessors(l Link) bool {
	return r.traits().ConcurrentPairs && (l.Medium == HostMemory || l.Medium == Loopback)
}

// slowLinkFindings has one finding for all the slow links, or none.
func (r *Run) slowLinkFindings() []Finding {
	shares := r.slowLinks()
	share := func(l Link) float64 { return shares[[2]int{l.From, l.To}] }
	slow := slices.DeleteFunc(slices.Clone(r.Links), func(l Link) bool { return share(l) == 0 })
	if len(slow) == 0 {
		return nil
	}
	worst := slices.MinFunc(slow, func(a, b Link) int { return cmp.Compare(share(a), share(b)) })
	var names []string
	var lost float64
	for _, l := range slow {
		names = append(names, fmt.Sprintf("%d to %d", l.From, l.To))
		if late := sample.MedianOrZero(l.NS) * (1 - share(l)); r.traits().ConcurrentPairs {
			lost = max(lost, late)
		} else {
			lost += late
		}
	}
	subject := fmt.Sprintf("the link from rank %d to rank %d", worst.From, worst.To)
	text := fmt.Sprintf("%s runs at %s of the speed of the other links of its kind (%s).",
		capitalized(subject), units.Percent(share(worst)), list(worst.Transport, worst.mediumLabel()))
	if len(slow) > 1 {
		subject = "the links " + enumerate(names)
		text = capitalized(subject) + " are slow. " + text + r.commonEnd(slow)
	}
	return []Finding{{Kind: "Slow link", Subject: subject, Text: text, Cost: r.shareOfIteration(lost)}}
}

// commonEnd names the one rank that all these links touch, if there is one.
func (r *Run) commonEnd(links []Link) string {
	ends := slices.DeleteFunc([]int{links[0].From, links[0].To}, func(rank int) bool {
		avoids := func(l Link) bool { return l.From != rank && l.To != rank }
		return rank >= len(r.Ranks) || slices.ContainsFunc(links, avoids)
	})
	if len(ends) != 1 {
		return ""
	}
	return " All of them touch " + nameRanks(ends) + r.place(ends) + ", so look there first."
}
