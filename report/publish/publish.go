// Package publish turns stored results into a Markdown report with plots. It
// needs nothing but the runs: no GPU, and not the machine that made them.
package publish

import (
	"cmp"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/page"
)

// Markdown writes the full report as one page, less its plots.
func Markdown(w io.Writer, runs []report.Run) error {
	d := newDocument(runs, true)
	d.overview()
	for _, s := range d.sections() {
		s.write()
	}
	d.foldedCases()
	return d.flush(w)
}

// Summary writes the compact form, for a pull-request comment, a job summary
// or, without markdown, a terminal.
func Summary(w io.Writer, runs []report.Run, markdown bool) error {
	const mostRows, mostOfAKind = 60, 10
	d := newDocument(runs, markdown)
	d.Heading(3, title)
	d.opening()
	d.findingList(d.findings(), mostOfAKind)
	d.summary(mostRows, benchmarks.All...)
	d.latestChanges(mostRows)
	d.engineSection(4, mostRows)
	d.variantSection(4, mostRows)
	return d.flush(w)
}

const (
	title   = "shufflebench results"
	allRows = math.MaxInt
)

// A document is a report in the making.
type document struct {
	*page.Page
	// trends holds the cases that have a history, and latest each case's last
	// sitting, which is what everything else shows.
	trends   []trend
	latest   []*cases.Case
	failures []report.Run
	// files holds the plots and pages by relative path; nil when the report is one page with no plots.
	files map[string][]byte
	// conclusions returns the findings and the comparisons, by kind.
	conclusions func() [][]page.Field
	// root leads from the page being written to the report's folder.
	root string
	// casePages has the path of each case's page, if it has one.
	casePages map[*cases.Case]string
	// plotted counts the plots of each kind so far, which number their files.
	plotted map[string]int
	err     error
}

// A renderer writes a benchmark's parts of a report.
type renderer struct {
	// summary returns the figures of its table in the summary: a row for each of [document.sweeps].
	summary func(*document, benchmarks.Benchmark) (header []string, rows [][]any)
	// overview returns those on the first page.
	overview func(*document, benchmarks.Benchmark) (header []string, rows [][]any)
	// section writes what follows its heading in the full report.
	section func(*document, benchmarks.Benchmark)
}

// renderers is indexed by what a benchmark counts.
var renderers = map[benchmarks.Unit]renderer{
	benchmarks.Rows: {
		summary: (*document).mergeSummary, overview: (*document).mergeOverview, section: (*document).mergeSection,
	},
	benchmarks.Messages: {
		summary: (*document).sendRecvSummary, overview: (*document).sendRecvOverview,
		section: (*document).sendRecvSection,
	},
}

func newDocument(runs []report.Run, markdown bool) *document {
	all, failures := cases.Group(runs)
	lines := cases.Lines(all)
	d := &document{Page: page.New(markdown), trends: trends(lines), latest: cases.Latest(lines), failures: failures}
	d.conclusions = sync.OnceValue(func() [][]page.Field { return slices.Concat(d.findings(), d.comparisons()) })
	return d
}

func (d *document) flush(w io.Writer) error {
	if d.err != nil {
		return d.err
	}
	return d.Flush(w)
}

// A section is a part of the report that lies behind its first page. It may write nothing.
type section struct {
	file, about string
	write       func()
}

func (d *document) sections() []section {
	var all []section
	for _, b := range benchmarks.All {
		all = append(all, section{file: b.Name, about: b.Title + ": all figures and plots", write: func() {
			if len(d.of(b)) > 0 {
				d.Heading(2, b.Title)
				d.summary(allRows, b)
				renderers[b.Counts].section(d, b)
			}
		}})
	}
	return append(all,
		section{file: "scaling", about: "Scaling with workers and with input size", write: func() {
			for _, merges := range d.ofRows() {
				d.scalingSection(merges)
			}
		}},
		section{file: "engines", about: "Engines on the same tables", write: func() { d.engineSection(2, allRows) }},
		section{file: "variants", about: "Variants of the exchange", write: func() { d.variantSection(2, allRows) }},
		section{file: "trend", about: "Trend over the earlier results", write: d.trendSection},
		section{file: "findings", about: "All findings", write: d.allFindings},
		section{file: "setup", about: "Hardware, software, commands and formulas", write: func() {
			d.hardware()
			d.commands()
			d.formulas()
		}})
}

// ofRows returns the cases of each benchmark that has rows and phases.
func (d *document) ofRows() (all [][]*cases.Case) {
	for _, b := range benchmarks.All {
		if merges := d.of(b); b.Counts == benchmarks.Rows && len(merges) > 0 {
			all = append(all, merges)
		}
	}
	return all
}

// of returns a benchmark's cases.
func (d *document) of(b benchmarks.Benchmark) []*cases.Case {
	return slices.DeleteFunc(slices.Clone(d.latest), func(c *cases.Case) bool { return c.First().Benchmark != b.Name })
}

// sweeps groups a benchmark's cases that differ only in size, smallest first.
// Where the benchmark sweeps no sizes, each case is alone.
func (d *document) sweeps(b benchmarks.Benchmark) [][]*cases.Case {
	if !b.Sweeps() {
		return slices.Collect(slices.Chunk(d.of(b), 1))
	}
	sweeps := cases.GroupBy(d.of(b), cases.WithoutSize)
	for _, sweep := range sweeps {
		slices.SortStableFunc(sweep, func(a, b *cases.Case) int {
			return cmp.Compare(a.First().Bytes, b.First().Bytes)
		})
	}
	return sweeps
}
