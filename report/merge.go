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

func (p *printer) merges(runs []Run) {
	for i := range runs {
		r := &runs[i]
		if r.Engine != nil {
			p.engineMerge(r)
		} else {
			p.merge(r)
		}
		if p.iterations {
			p.mergeIterations(r)
		}
	}
}

func (p *printer) merge(r *Run) {
	p.Fields(r.findingFields()...)
	fields := []page.Field{
		{Name: "Result", Value: r.mergeResult()},
		{Name: "Time", Value: r.mergeTime()},
		{Name: "Limited by", Value: r.Bottleneck().Text},
		{Name: "Join", Value: r.joinMethods()},
		{Name: "Throughput", Value: r.mergeThroughput()},
		{Name: "Bandwidth", Value: r.mergeBandwidth()},
	}
	fields = slices.Concat(fields, r.copySpeeds(), r.savings())
	p.Fields(append(fields,
		page.Field{Name: "Peak memory", Value: r.mergeMemory()},
		page.Field{Name: "Spilled", Value: r.spill()},
		page.Field{Name: "Imbalance", Value: r.mergeImbalance()},
		page.Field{Name: "Settings", Value: pairs(r.Params, "=")})...)
	p.phases(r, "slowest rank")
	p.phasesByRank(r)
	p.ranks(r)
	p.paths(r, r.exchangeNS())
	p.pairs(r)
}

// shuffleOnly reports whether the run stopped after the exchange, and so has no output rows.
func (r *Run) shuffleOnly() bool { return r.Params["shuffle-only"] == "true" }

func (r *Run) mergeResult() string {
	if r.shuffleOnly() {
		return units.Plural(r.Rows, "row") + " shuffled, verified"
	}
	return units.Plural(r.Rows, "row") + ", verified"
}

// joinMethods words how the ranks joined, as in "unpartitioned, built on the left". Each
// rank chooses for itself, so there may be several. It is empty if the run does not say.
func (r *Run) joinMethods() string {
	return strings.Join(distinct(r.Ranks, func(k Rank) string {
		if k.JoinMethod == "" {
			return ""
		}
		return k.JoinMethod + ", built on the " + k.BuildSide
	}), "; ")
}

func (r *Run) mergeTime() string {
	text := fmt.Sprintf("%s (p50 of %s", units.Time(r.Percentile(50)), units.Plural(len(r.WallNS), "iteration"))
	if r.Warmups > 0 {
		text += " after " + units.Plural(r.Warmups, "warm-up")
	}
	return text + ")"
}

func (r *Run) mergeThroughput() string {
	if r.Throughput() == 0 {
		return ""
	}
	return fmt.Sprintf("%s (%s of input)", units.Rate(r.Throughput()), units.Bytes(r.InputBytes))
}

func (r *Run) mergeBandwidth() string {
	switch {
	case r.Workers == 1:
		return "none: one worker sends nothing"
	case len(r.Ranks) == 0:
		return ""
	case r.Bandwidth() == 0:
		return "none: no bytes went to another rank"
	}
	sent := r.total(func(k Rank) int64 { return k.SentBytes })
	return fmt.Sprintf("%s in all (%s)",
		units.Rate(r.Bandwidth()), list(r.MediaLabel(), units.Bytes(sent)+" sent to other ranks"))
}

func (r *Run) mergeMemory() string {
	pools, engines := r.PeakBytes(), r.total(func(k Rank) int64 { return k.EngineBytes })
	if pools == 0 {
		return ""
	}
	text := units.Bytes(pools) + " in all pools"
	if engines > 0 {
		text += " and " + units.Bytes(engines) + " in the engines' tables"
	}
	if r.InputBytes > 0 {
		text += fmt.Sprintf(", %.2f times the input", float64(pools+engines)/float64(r.InputBytes))
	}
	return text
}

func (r *Run) spill() string {
	spilled := r.total(func(k Rank) int64 { return k.SpilledBytes })
	loaded := r.total(func(k Rank) int64 { return k.LoadedBytes })
	if spilled+loaded == 0 {
		return ""
	}
	text := fmt.Sprintf("%s to pinned host memory and %s from it", units.Bytes(spilled), units.Bytes(loaded))
	rounds := slices.MaxFunc(r.Ranks, func(a, b Rank) int { return cmp.Compare(a.Rounds, b.Rounds) }).Rounds
	if rounds > 0 {
		text += ", in " + units.Plural(rounds, "round")
	}
	rate := r.spillRate()
	text += "; " + units.Rate(rate) + " in the busier direction over the whole iteration"
	if pinned, ok := r.ceiling(HostDevice); ok {
		text += fmt.Sprintf(" (%s of the plain host-device copy)", units.Percent(ofCeiling(rate, pinned)))
	}
	return text
}

func (r *Run) mergeImbalance() string {
	received := r.imbalance(func(k Rank) int64 { return k.ReceivedRows })
	if len(r.Ranks) < 2 || received == 0 {
		return ""
	}
	text := fmt.Sprintf("largest rank over the mean: %.2f for received rows", received)
	if output := r.imbalance(func(k Rank) int64 { return k.OutputRows }); output > 0 && !r.shuffleOnly() {
		text += fmt.Sprintf(", %.2f for output rows", output)
	}
	return text
}

// phases gives the percentiles of the whole iteration and of each phase.
func (p *printer) phases(r *Run, heading string) {
	ps := percentiles{50, 90, 95, 99}
	var rows [][]any
	for _, phase := range append([]Phase{{Name: "iteration", NS: r.WallNS}}, r.shownPhases()...) {
		rows = append(rows, append([]any{phase.Name}, ps.cells(sample.Of(phase.NS))...))
	}
	p.Table(append([]string{heading}, ps.header()...), rows)
	p.starNote(ps, len(r.WallNS))
	p.overlapNote(r)
}

// phasesByRank gives each rank's median time in each phase.
func (p *printer) phasesByRank(r *Run) {
	if len(r.Ranks) < 2 || len(r.Ranks[0].Phases) == 0 {
		return
	}
	header := []string{"p50 of rank"}
	for _, phase := range r.Phases {
		header = append(header, phase.Name)
	}
	var rows [][]any
	for _, k := range r.Ranks {
		row := []any{strconv.Itoa(k.Rank)}
		for _, phase := range r.Phases {
			row = append(row, units.Nanoseconds(sample.MedianOrZero(k.phaseNS(phase.Name))))
		}
		rows = append(rows, row)
	}
	p.Table(header, rows)
}

func (p *printer) ranks(r *Run) {
	severalHosts := len(distinct(r.Ranks, func(k Rank) string { return k.Host })) > 1
	var rows [][]any
	for _, k := range r.Ranks {
		var host, filtered, output string
		var sent, received, bandwidth units.Quantity
		if severalHosts {
			host = k.Host
		}
		if r.filtered() {
			filtered = units.Count(k.FilteredRows)
		}
		if !r.shuffleOnly() {
			output = units.Count(k.OutputRows)
		}
		if r.Workers > 1 {
			sent, received = units.Size(k.SentBytes), units.Size(k.ReceivedBytes)
			bandwidth = units.BytesPerSecond(sample.Rate(float64(k.SentBytes), k.ExchangeNS))
		}
		rows = append(rows, []any{
			strconv.Itoa(k.Rank), host, units.Count(k.InputRows), filtered, units.Count(k.ReceivedRows), output,
			bytesIfAny(k.UncompressedBytes), sent, received, bandwidth,
			bytesIfAny(k.PeakBytes + k.EngineBytes), bytesIfAny(k.LimitBytes),
			bytesIfAny(k.SpilledBytes), bytesIfAny(k.LoadedBytes),
		})
	}
	p.Table([]string{"rank", "host", "input rows", "dropped rows", "received rows", "output rows", "uncompressed",
		"sent", "received", "bandwidth", "peak memory", "limit", "spilled", "loaded"}, rows)
}

func (p *printer) mergeIterations(r *Run) {
	header := []string{"iteration", "time", "throughput"}
	phases := r.shownPhases()
	for _, phase := range phases {
		header = append(header, phase.Name)
	}
	var rows [][]any
	for i, ns := range r.WallNS {
		throughput := sample.Rate(float64(r.InputBytes), r.WallNS[i:i+1])
		row := []any{strconv.Itoa(i), units.Nanoseconds(ns), units.BytesPerSecond(throughput)}
		for _, phase := range phases {
			var cell any = units.None
			if i < len(phase.NS) {
				cell = units.Nanoseconds(phase.NS[i])
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	p.Table(header, rows)
}

func bytesIfAny(n int64) units.Quantity {
	if n == 0 {
		return units.Quantity{}
	}
	return units.Size(n)
}
