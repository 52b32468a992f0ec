package publish

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// allSweeps returns the [document.sweeps] of every benchmark.
func (d *document) allSweeps() (all [][]*cases.Case) {
	for _, b := range benchmarks.All {
		all = append(all, d.sweeps(b)...)
	}
	return all
}

var unsafeInPath = regexp.MustCompile(`[^a-z0-9]+`)

// nameCasePages gives a page to each case or sweep, up to a limit. The path comes from the
// case's name, so that a link to it outlives the next report.
func (d *document) nameCasePages() {
	const mostPages, longestName = 500, 80
	d.casePages = map[*cases.Case]string{}
	taken, sweeps := map[string]bool{}, d.allSweeps()
	for _, sweep := range sweeps[:min(len(sweeps), mostPages)] {
		name := unsafeInPath.ReplaceAllString("case-"+strings.ToLower(cases.WithoutSize(sweep[0])), "-")
		name = strings.TrimRight(name[:min(len(name), longestName)], "-")
		path := "details/" + name + ".md"
		for n := 2; taken[path]; n++ {
			path = fmt.Sprintf("details/%s_%d.md", name, n)
		}
		taken[path], d.casePages[sweep[0]] = true, path
	}
}

// casePage has what the benchmark printed for a case's median launch.
func (d *document) casePage(sweep []*cases.Case) {
	c := sweep[0]
	d.Heading(2, commas(c.SweepWords, c.SharedWords))
	if len(c.Launches) > 1 {
		d.Textf("Of %s, this is the one whose time is the median.", units.Plural(len(c.Launches), "launch"))
	}
	d.timelinePlot(c)
	d.Raw(d.printed(sweep))
}

// foldedCases is the cases' pages, for a report that is all on one.
func (d *document) foldedCases() {
	const most = 60
	sweeps := d.allSweeps()
	if len(sweeps) == 0 {
		return
	}
	d.Heading(2, "Details")
	d.Textf("For each case, the launch whose time is the median.")
	for _, sweep := range sweeps[:min(len(sweeps), most)] {
		d.Folded(sweep[0].SweepWords, d.printed(sweep))
	}
	if len(sweeps) > most {
		d.Textf("The other %s are left out; a report in a folder has room for more.", units.Count(len(sweeps)-most))
	}
}

func (d *document) printed(sweep []*cases.Case) string {
	var runs []report.Run
	for _, c := range sweep {
		runs = append(runs, *c.Typical())
	}
	var text strings.Builder
	d.err = errors.Join(d.err, report.Print(&text, runs, report.PrintOptions{Markdown: true}))
	return text.String()
}
