// Package publish turns stored results into a Markdown report with plots. It
// needs nothing but the runs: no GPU, and not the machine that made them.
package publish

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/chart"
	"github.com/shufflebench/shufflebench/report/internal/page"
)

// Markdown writes the full report, less its plots.
func Markdown(w io.Writer, runs []report.Run) error {
	return newDocument(runs, true).full(w)
}

// Summary writes the compact form, for a pull-request comment, a job summary
// or, without markdown, a terminal.
func Summary(w io.Writer, runs []report.Run, markdown bool) error {
	const mostRows = 60
	d := newDocument(runs, markdown)
	d.Heading(3, "shufflebench results")
	d.summary(mostRows)
	d.latestChanges(mostRows)
	d.engineSection(4, mostRows)
	d.variantSection(4, mostRows)
	return d.Flush(w)
}

// Folder writes the full report to dir/report.md and its plots to dir/plots,
// and returns the report's path. It makes the folders if need be, and replaces
// or removes only files that it wrote itself.
func Folder(dir string, runs []report.Run) (string, error) {
	d := newDocument(runs, true)
	d.files, d.plotted = map[string][]byte{}, map[string]int{}
	var text bytes.Buffer
	if err := d.full(&text); err != nil {
		return "", err
	}
	const name = "report.md"
	d.files[name] = append(text.Bytes(), "\n"+chart.Signature+"\n"...)
	for name := range d.files {
		if err := checkOurs(filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	plots := filepath.Join(dir, "plots")
	if err := os.MkdirAll(plots, 0o777); err != nil {
		return "", err
	}
	for _, name := range slices.Sorted(maps.Keys(d.files)) { // the plots before the page that shows them
		if err := atomicfile.WriteBytes(filepath.Join(dir, name), d.files[name]); err != nil {
			return "", err
		}
	}
	entries, err := os.ReadDir(plots)
	for _, entry := range entries {
		path := filepath.Join(plots, entry.Name())
		if d.files["plots/"+entry.Name()] == nil && filepath.Ext(path) == ".svg" && checkOurs(path) == nil {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return filepath.Join(dir, name), err
}

// checkOurs fails if there is a file at path that Folder did not write.
func checkOurs(path string) error {
	content, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && !bytes.HasSuffix(bytes.TrimSpace(content), []byte(chart.Signature)):
		return fmt.Errorf("%s exists and is not a generated report; move it, or choose another folder", path)
	}
	return err
}

// A document is a report in the making.
type document struct {
	*page.Page
	// trends holds the cases that have a history, and latest each case's last
	// sitting, which is what everything else shows.
	trends   []trend
	latest   []*cases.Case
	failures []report.Run
	// files holds the plots by relative path; nil when none are wanted.
	files map[string][]byte
	// plotted counts the plots of each kind so far, which number their files.
	plotted map[string]int
	err     error
}

// A renderer writes a benchmark's parts of a report.
type renderer struct {
	// summary returns its table in the summary: a row for each case or sweep.
	summary func(*document, benchmarks.Benchmark) (header []string, rows [][]any)
	// section writes what follows its heading in the full report.
	section func(*document, benchmarks.Benchmark)
}

// renderers is indexed by what a benchmark counts.
var renderers = map[benchmarks.Unit]renderer{
	benchmarks.Rows:     {summary: (*document).mergeSummary, section: (*document).mergeSection},
	benchmarks.Messages: {summary: (*document).sendRecvSummary, section: (*document).sendRecvSection},
}

func newDocument(runs []report.Run, markdown bool) *document {
	all, failures := cases.Group(runs)
	lines := cases.Lines(all)
	return &document{Page: page.New(markdown), trends: trends(lines), latest: cases.Latest(lines), failures: failures}
}

func (d *document) full(w io.Writer) error {
	d.Heading(1, "shufflebench results")
	d.summary(len(d.latest) + len(d.failures))
	d.engineSection(2, math.MaxInt)
	d.variantSection(2, math.MaxInt)
	for _, b := range benchmarks.All {
		if len(d.of(b)) > 0 {
			d.Heading(2, b.Title)
			renderers[b.Counts].section(d, b)
		}
	}
	d.trendSection()
	d.details()
	d.hardware()
	d.commands()
	d.formulas()
	if d.err != nil {
		return d.err
	}
	return d.Flush(w)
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
