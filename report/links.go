package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// A kind is what links must share to be compared or added up.
type kind struct {
	betweenHosts bool
	transport    string
	medium       Medium
}

// kinds splits the run's links by kind, in order of first appearance.
func (r *Run) kinds() (order []kind, links map[kind][]Link) {
	links = map[kind][]Link{}
	for _, l := range r.Links {
		k := kind{r.betweenHosts(l), l.Transport, l.Medium}
		if links[k] == nil {
			order = append(order, k)
		}
		links[k] = append(links[k], l)
	}
	return order, links
}

// paths prints each kind of link and why it was chosen. Given the exchange's
// times, it adds the traffic. All kinds share that time, so their rates add up
// to the run's bandwidth.
func (p *printer) paths(r *Run, exchangeNS []int64) {
	order, links := r.kinds()
	var rows [][]string
	var notes []page.Field
	for _, k := range order {
		where := "within a host"
		if k.betweenHosts {
			where = "between hosts"
		}
		var sent, rate string
		if len(exchangeNS) > 0 {
			var bytes int64
			for _, l := range links[k] {
				bytes += l.Bytes
			}
			sent, rate = units.Bytes(bytes), units.Rate(sample.Rate(float64(bytes), exchangeNS))
		}
		rows = append(rows, []string{where, k.transport, string(k.medium), units.Count(len(links[k])), sent, rate})
		why := distinct(links[k], func(l Link) string { return list(l.Reason, l.Detail) })
		if shown := 3; len(why) > shown {
			why = append(why[:shown], fmt.Sprintf("%d more in the result file", len(why)-shown))
		}
		notes = append(notes, page.Field{Name: "Path", Value: prefixed(k.transport+" "+where+": ", strings.Join(why, "; "))})
	}
	p.Table([]string{"traffic", "transport", "medium", "pairs", "sent", "over exchange time"}, rows)
	p.Fields(notes...)
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// slowShare is the part of its like's speed below which a link is marked.
const slowShare = 2.0 / 3

// slowLinks returns, by sender and receiver, each clearly slow link's speed as
// a share of its like's. The yardstick is the upper quartile of the links of
// one kind, since one bad rank among three slows four links of the six. The
// link's own fastest quarter must fall short too, so a few stalls mark nothing.
func (r *Run) slowLinks() map[[2]int]float64 {
	speed := func(l Link, percentile float64) float64 {
		return float64(max(l.Bytes, 1)) / sample.Of(l.NS).Percentile(percentile)
	}
	slow := map[[2]int]float64{}
	_, kinds := r.kinds()
	for _, links := range kinds {
		links = slices.DeleteFunc(links, func(l Link) bool { return sample.Sum(l.NS) == 0 })
		speeds := make([]float64, len(links))
		for i, l := range links {
			speeds[i] = speed(l, 50)
		}
		like := sample.Of(speeds).Percentile(75)
		for i, l := range links {
			if speed(l, 25) < slowShare*like {
				slow[[2]int{l.From, l.To}] = speeds[i] / like
			}
		}
	}
	return slow
}

// widestGrid is the most ranks whose pairs are printed as a square table.
const widestGrid = 16

// pairs prints the bandwidth of each timed link. Only a matrix marks slow
// links: in a merge, pairs share their time and carry unequal loads.
func (p *printer) pairs(r *Run) {
	timed := slices.DeleteFunc(slices.Clone(r.Links), func(l Link) bool { return sample.Sum(l.NS) == 0 })
	if len(timed) == 0 {
		return
	}
	caption := "Bandwidth per pair, with all pairs sending at once"
	var slow map[[2]int]float64
	if r.Benchmark == SendRecv {
		caption, slow = "Bandwidth per pair at "+units.Bytes(r.Bytes), r.slowLinks()
	}
	cell := func(l Link) string {
		text := units.Rate(l.Bandwidth())
		if r.Benchmark == SendRecv && l.Bytes == 0 {
			text = units.Time(sample.Of(l.NS).Median())
		}
		if _, marked := slow[[2]int{l.From, l.To}]; marked {
			return "! " + text
		}
		return text
	}
	p.Caption(caption + prefixed(", across ", media(timed)))
	if r.Workers <= widestGrid {
		p.grid(r.Workers, timed, cell)
	} else {
		p.slowestPairs(timed, cell)
	}
	if r.Benchmark != SendRecv {
		return
	}
	fields := r.copySpeeds()
	var marked []string
	for _, l := range timed {
		if share, ok := slow[[2]int{l.From, l.To}]; ok {
			marked = append(marked, fmt.Sprintf("%d to %d (%s)", l.From, l.To, units.Percent(share)))
		}
	}
	const meaning = "marked !, with their median speed against links of the same transport and medium: "
	p.Fields(append(fields, page.Field{Name: "Slow links", Value: prefixed(meaning, list(marked...))})...)
}

func (p *printer) grid(workers int, links []Link, cell func(Link) string) {
	header := []string{"from"}
	rows := make([][]string, workers)
	for rank := range workers {
		header = append(header, "to "+strconv.Itoa(rank))
		rows[rank] = append([]string{strconv.Itoa(rank)}, slices.Repeat([]string{units.None}, workers)...)
	}
	for _, l := range links {
		if min(l.From, l.To) >= 0 && max(l.From, l.To) < workers {
			rows[l.From][1+l.To] = cell(l)
		}
	}
	p.Table(header, rows)
}

func (p *printer) slowestPairs(links []Link, cell func(Link) string) {
	links = slices.SortedStableFunc(slices.Values(links), func(a, b Link) int { return cmp.Compare(a.Bandwidth(), b.Bandwidth()) })
	var rows [][]string
	for _, l := range links[:min(len(links), widestGrid)] {
		rows = append(rows, []string{strconv.Itoa(l.From), strconv.Itoa(l.To), string(l.Medium), cell(l)})
	}
	p.Table([]string{"from", "to", "medium", "bandwidth"}, rows)
	p.Textf("These are the slowest %d of %s; the median pair has %s. The result file holds them all.",
		len(rows), units.Plural(len(links), "pair"), units.Rate(links[(len(links)-1)/2].Bandwidth()))
}
