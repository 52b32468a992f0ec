package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// PrintOptions chooses the form of a printed report.
type PrintOptions struct {
	// Markdown writes GitHub's Markdown in place of text for a terminal.
	Markdown bool
	// Iterations adds a row for each timed iteration.
	Iterations bool
}

// Print writes the report that a benchmark shows after a launch. Neighbouring
// send/recv runs that differ only in size share one table. A failed run is
// named, with no figures.
func Print(w io.Writer, runs []Run, o PrintOptions) error {
	p := &printer{Page: page.New(o.Markdown), iterations: o.Iterations}
	for len(runs) > 0 {
		first, n := &runs[0], 1
		for n < len(runs) && sameSweep(first, &runs[n]) {
			n++
		}
		p.Heading(3, first.title())
		if first.Failed() {
			p.Fields(page.Field{Name: "Failed", Value: first.Failure()})
		} else {
			bodies[first.traits().Counts](p, runs[:n])
			p.warnings(runs[:n])
		}
		p.provenance(runs[:n])
		runs = runs[n:]
	}
	return p.Flush(w)
}

// Failure says why the run failed; it is empty when it did not.
func (r *Run) Failure() string {
	if !r.Failed() {
		return ""
	}
	return cmp.Or(r.Error, "the answer was not verified")
}

type printer struct {
	*page.Page
	iterations bool
}

// bodies prints the figures of one launch's verified runs, by what their benchmark counts.
var bodies = map[benchmarks.Unit]func(*printer, []Run){
	benchmarks.Rows:     (*printer).merges,
	benchmarks.Messages: (*printer).sweep,
}

func sameSweep(a, b *Run) bool {
	return a.traits().Sweeps() && !a.uneven() && a.Benchmark == b.Benchmark && !a.Failed() && !b.Failed() &&
		a.title() == b.title() && maps.Equal(a.Params, b.Params)
}

func (r *Run) title() string {
	title := r.Benchmark
	if r.countsMessages() && !r.Failed() {
		title += " " + r.pattern()
	}
	engine := r.engineName()
	title += prefixed(" by ", engine)
	if r.Type != "" {
		title += " on the " + strings.ToUpper(r.Type)
	}
	if r.Workers > 0 && engine != "" {
		title += ", tables in " + units.Plural(r.Workers, "part")
	} else if r.Workers > 0 {
		title += ", " + units.Plural(r.Workers, "worker")
	}
	if r.Workers > 1 && r.Transport != "" {
		title += " over " + r.Transport
	}
	if name := list(r.Case, r.Label); name != "" {
		title += " (" + name + ")"
	}
	return title
}

// percentiles is the set of percentiles that a table shows between its
// minimum and maximum.
type percentiles []float64

func (ps percentiles) header() []string {
	header := []string{"min"}
	for _, p := range ps {
		header = append(header, fmt.Sprintf("p%g", p))
	}
	return append(header, "max")
}

// cells marks with a star each percentile that is only the maximum again.
func (ps percentiles) cells(s sample.Sample) []any {
	cells := []any{units.Nanoseconds(s.Percentile(0))}
	for _, p := range ps {
		cell := units.Nanoseconds(s.Percentile(p))
		if len(s) > 0 && len(s) < sample.Needed(p) {
			cell = cell.Marked("*")
		}
		cells = append(cells, cell)
	}
	return append(cells, units.Nanoseconds(s.Percentile(100)))
}

// starNote explains the stars of a table whose smallest sample has size n.
func (p *printer) starNote(ps percentiles, n int) {
	var needs []string
	for _, percent := range ps {
		if needed := sample.Needed(percent); n < needed {
			needs = append(needs, fmt.Sprintf("p%g needs %s", percent, units.Count(needed)))
		}
	}
	if len(needs) > 0 {
		p.Textf("* Too few samples to tell from the maximum: %s.", strings.Join(needs, ", "))
	}
}

// warnings lists what the benchmark noticed and what the samples show.
func (p *printer) warnings(runs []Run) {
	var texts, reasons []string
	for _, run := range runs {
		for _, text := range run.Warnings {
			if !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
		if reason := unsettled(run.WallNS); reason != "" {
			if len(runs) > 1 {
				reason = "at " + units.Bytes(run.Bytes) + " " + reason
			}
			reasons = append(reasons, reason)
		}
	}
	if shown := 3; len(reasons) > shown {
		reasons = append(reasons[:shown:shown], "likewise at "+units.Plural(len(reasons)-shown, "more size"))
	}
	if len(reasons) > 0 {
		const advice = "Add warm-up iterations, or use a quieter machine."
		texts = append(texts, "the run had not settled: "+strings.Join(reasons, "; ")+". "+advice)
	}
	var fields []page.Field
	for _, text := range texts {
		fields = append(fields, page.Field{Name: "Warning", Value: text})
	}
	p.Fields(fields...)
}
