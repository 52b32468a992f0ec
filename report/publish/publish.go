// Package publish turns stored results into a Markdown report with plots. It
// needs nothing but the runs: no GPU, and not the machine that made them.
package publish

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/shufflebench/shufflebench/internal/atomicfile"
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
	return d.Flush(w)
}

// Folder writes the full report to dir/report.md and its plots to dir/plots,
// and returns the report's path. It makes the folders if need be, and replaces
// or removes only files that it wrote itself.
func Folder(dir string, runs []report.Run) (string, error) {
	d := newDocument(runs, true)
	d.files = map[string][]byte{}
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
		if path := filepath.Join(plots, entry.Name()); d.files["plots/"+entry.Name()] == nil && filepath.Ext(path) == ".svg" && checkOurs(path) == nil {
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
	err   error
}

func newDocument(runs []report.Run, markdown bool) *document {
	all, failures := cases.Group(runs)
	lines := cases.Lines(all)
	return &document{Page: page.New(markdown), trends: trends(lines), latest: cases.Latest(lines), failures: failures}
}

func (d *document) full(w io.Writer) error {
	d.Heading(1, "shufflebench results")
	d.summary(len(d.latest) + len(d.failures))
	d.mergeSection()
	d.sendRecvSection()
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

// mostPlots is how many plots of one kind a report holds.
const mostPlots = 12

// plots adds charts of one kind, in files named after it.
func (d *document) plots(kind, description string, charts []chart.Chart) {
	if d.files == nil {
		return
	}
	for i, c := range charts[:min(len(charts), mostPlots)] {
		path := "plots/" + kind + ".svg"
		if i > 0 {
			path = fmt.Sprintf("plots/%s-%d.svg", kind, i+1)
		}
		picture, err := c.SVG()
		d.files[path], d.err = picture, errors.Join(d.err, err)
		d.Image(description, path)
	}
	if len(charts) > mostPlots {
		d.Textf("%d more such plots are left out; report on fewer files to see them.", len(charts)-mostPlots)
	}
}

// lines spreads series over as many charts like template as they need.
func lines(template chart.Lines, series []chart.Series) (charts []chart.Chart) {
	if len(series) == 0 {
		return nil
	}
	count := (len(series) + chart.MostSeries - 1) / chart.MostSeries
	for some := range slices.Chunk(series, (len(series)+count-1)/count) {
		template.Series = some
		charts = append(charts, template)
	}
	return charts
}

func (d *document) of(benchmark string) []*cases.Case {
	return slices.DeleteFunc(slices.Clone(d.latest), func(c *cases.Case) bool { return c.First().Benchmark != benchmark })
}
