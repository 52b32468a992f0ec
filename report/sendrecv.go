package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// sweep prints send/recv runs that differ only in size.
func (p *printer) sweep(runs []Run) {
	first := &runs[0]
	p.Fields(runs[len(runs)-1].findingFields()...) // the grids below mark the other sizes' slow links
	p.Fields(
		page.Field{Name: "Result", Value: "verified"},
		page.Field{Name: "Medium", Value: first.MediaLabel()},
		page.Field{Name: "Traffic", Value: first.unevenTraffic()},
		page.Field{Name: "Latency", Value: first.latencyMeaning()},
		page.Field{Name: "CPUs", Value: first.affinity()},
		page.Field{Name: "Settings", Value: pairs(first.Params, "=")})

	ps := percentiles{50, 90, 99, 99.9}
	fewest := math.MaxInt
	batched := !first.pingPong() || first.messages() > 2
	var ceilings []Ceiling
	for _, r := range runs {
		ceilings = append(ceilings, r.Ceilings...)
	}
	copied := distinct(ceilings, func(c Ceiling) string { return string(c.Medium) })
	var rows [][]any
	for _, r := range runs {
		var messages string
		if batched {
			messages = units.Count(int64(r.messages()))
		}
		row := append([]any{units.ExactSize(r.Bytes), units.Count(len(r.WallNS)), messages},
			ps.cells(sample.Of(r.Times()))...)
		row = append(row, units.BytesPerSecond(r.Bandwidth()), messageRate(sample.Rate(r.messages(), r.WallNS)))
		for _, medium := range copied {
			var plainCopy units.Quantity
			if c, ok := r.ceiling(Medium(medium)); ok {
				plainCopy = units.BytesPerSecond(c.Bandwidth())
			}
			row = append(row, plainCopy)
		}
		rows = append(rows, row)
		fewest = min(fewest, len(r.WallNS))
	}
	header := slices.Concat([]string{"size", "samples", "batch"}, ps.header(), []string{"bandwidth", "messages/s"})
	if first.uneven() {
		header[0] = "mean size"
	}
	for _, medium := range copied {
		header = append(header, "plain copy ("+medium+")")
	}
	p.Table(header, rows)
	p.starNote(ps, fewest)
	p.paths(first, nil)
	for i := range runs {
		if runs[i].Pattern == "matrix" {
			p.pairs(&runs[i])
		}
		if p.iterations {
			p.sendRecvIterations(&runs[i])
		}
	}
}

func (r *Run) latencyMeaning() string {
	switch r.pattern() {
	case "pingpong":
		if r.messages() > 2 {
			return "half the round trip of a whole batch, which counts the messages out and back"
		}
		return "half the round trip"
	case "matrix":
		return "the time of one turn for every pair; bandwidth is that of one pair at a time"
	}
	return "the time until a whole batch of messages has arrived; bandwidth counts all ranks and directions"
}

// unevenTraffic sums up messages of different sizes, and is empty for other runs.
func (r *Run) unevenTraffic() string {
	if !r.uneven() || len(r.Links) == 0 || len(r.Ranks) == 0 {
		return ""
	}
	largest := slices.MaxFunc(r.Links, func(a, b Link) int { return cmp.Compare(a.Bytes, b.Bytes) })
	sender := slices.MaxFunc(r.Ranks, func(a, b Rank) int { return cmp.Compare(a.SentBytes, b.SentBytes) })
	receiver := slices.MaxFunc(r.Ranks, func(a, b Rank) int { return cmp.Compare(a.ReceivedBytes, b.ReceivedBytes) })
	return fmt.Sprintf("%s in %s of up to %s; rank %d sends the most (%s), and rank %d receives the most (%s)",
		units.Bytes(int64(r.batchBytes())), units.Plural(len(r.Links), "message"), units.Bytes(largest.Bytes),
		sender.Rank, units.Bytes(sender.SentBytes), receiver.Rank, units.Bytes(receiver.ReceivedBytes))
}

// affinity lists the ranks' CPU masks, or the one that they share.
func (r *Run) affinity() string {
	if masks := distinct(r.Ranks, func(k Rank) string { return k.CPUs }); len(masks) < 2 {
		return list(masks...)
	}
	var parts []string
	for _, k := range r.Ranks {
		parts = append(parts, "rank "+strconv.Itoa(k.Rank)+" on "+k.CPUs)
	}
	return list(parts...)
}

func (p *printer) sendRecvIterations(r *Run) {
	if r.uneven() {
		p.Caption("Iterations")
	} else {
		p.Caption("Iterations at " + units.Bytes(r.Bytes))
	}
	var rows [][]any
	for i, ns := range r.Times() {
		rate := sample.Rate(r.batchBytes(), r.WallNS[i:i+1])
		rows = append(rows, []any{strconv.Itoa(i), units.Nanoseconds(ns), units.BytesPerSecond(rate)})
	}
	p.Table([]string{"iteration", "latency", "bandwidth"}, rows)
}

func messageRate(perSecond float64) string {
	if perSecond < 100 {
		return strconv.FormatFloat(perSecond, 'f', 2, 64)
	}
	return units.Count(int64(math.Round(perSecond)))
}
