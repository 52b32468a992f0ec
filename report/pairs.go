package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// timed returns the links that have times of their own. Early result files also
// time the pairs of a merge inside one card, which shows only their order in its queue.
func (r *Run) timed(links []Link) []Link {
	return slices.DeleteFunc(slices.Clone(links), func(l Link) bool {
		return sample.Sum(l.NS) == 0 || r.traits().ConcurrentPairs && l.Medium == SameGPU
	})
}

// widestGrid is the most ranks whose pairs are printed as a square table.
const widestGrid = 16

// pairs prints the bandwidth of each timed link, and marks the slow ones.
func (p *printer) pairs(r *Run) {
	timed := r.timed(r.Links)
	if len(timed) == 0 {
		return
	}
	caption, slow := "Bandwidth per pair, with all pairs sending at once", r.slowLinks()
	var fields []page.Field
	if !r.traits().ConcurrentPairs {
		caption, fields = "Bandwidth per pair at "+units.Bytes(r.Bytes), r.copySpeeds()
	}
	cell := func(l Link) units.Quantity {
		figure := units.BytesPerSecond(l.Bandwidth())
		if r.countsMessages() && l.Bytes == 0 {
			figure = units.Nanoseconds(sample.Of(l.NS).Median())
		}
		if _, marked := slow[[2]int{l.From, l.To}]; marked {
			return figure.Marked("! ")
		}
		return figure
	}
	p.Caption(caption + prefixed(", across ", mediaLabel(timed)))
	if r.Workers <= widestGrid {
		p.grid(r.Workers, timed, cell)
	} else {
		p.slowestPairs(timed, cell)
	}
	var marked []string
	for _, l := range timed {
		if share, ok := slow[[2]int{l.From, l.To}]; ok {
			marked = append(marked, fmt.Sprintf("%d to %d (%s)", l.From, l.To, units.Percent(share)))
		}
	}
	const meaning = "marked !, with their median speed against links of the same transport and medium: "
	p.Fields(append(fields, page.Field{Name: "Slow links", Value: prefixed(meaning, list(marked...))})...)
}

func (p *printer) grid(workers int, links []Link, cell func(Link) units.Quantity) {
	header := []string{"from"}
	rows := make([][]any, workers)
	for rank := range workers {
		header = append(header, "to "+strconv.Itoa(rank))
		rows[rank] = append([]any{strconv.Itoa(rank)}, slices.Repeat([]any{units.None}, workers)...)
	}
	for _, l := range links {
		if min(l.From, l.To) >= 0 && max(l.From, l.To) < workers {
			rows[l.From][1+l.To] = cell(l)
		}
	}
	p.Table(header, rows)
}

func (p *printer) slowestPairs(links []Link, cell func(Link) units.Quantity) {
	links = slices.SortedStableFunc(slices.Values(links), func(a, b Link) int {
		return cmp.Compare(a.Bandwidth(), b.Bandwidth())
	})
	var rows [][]any
	for _, l := range links[:min(len(links), widestGrid)] {
		rows = append(rows, []any{strconv.Itoa(l.From), strconv.Itoa(l.To), l.mediumLabel(), cell(l)})
	}
	p.Table([]string{"from", "to", "medium", "bandwidth"}, rows)
	p.Textf("These are the slowest %d of %s; the median pair has %s. The result file holds them all.",
		len(rows), units.Plural(len(links), "pair"), units.Rate(links[(len(links)-1)/2].Bandwidth()))
}
