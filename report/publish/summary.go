package publish

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// opening says what ran where.
func (d *document) opening() {
	launches := 0
	for _, c := range d.latest {
		launches += len(c.Launches)
	}
	text := units.Plural(len(d.latest), "case") + ", " + units.Plural(launches, "verified run")
	if len(d.failures) > 0 {
		text += ", " + units.Plural(len(d.failures), "failed run")
	}
	var hardware []string
	for _, group := range cases.GroupBy(d.latest, processor) {
		hardware = append(hardware, processor(group[0]))
	}
	if hardware = slices.DeleteFunc(hardware, func(s string) bool { return s == "" }); len(hardware) > 0 {
		text += ", on " + some(hardware)
	}
	if len(d.trends) > 0 {
		text += ". These are the latest results of each case; earlier ones count only in the trend"
	}
	d.Textf("%s.", text)
}

// summary gives the main figures of some benchmarks' cases. Its tables stop at mostRows.
func (d *document) summary(mostRows int, of ...benchmarks.Benchmark) {
	more := 0
	var shown []*cases.Case
	for _, b := range of {
		header, rows := renderers[b.Counts].summary(d, b)
		d.caseTable(b, header, rows[:min(len(rows), mostRows)], false)
		more, shown = more+max(len(rows)-mostRows, 0), append(shown, d.of(b)...)
	}
	if more > 0 {
		d.Textf("The full report has %s.", units.Plural(more, "more row"))
	}
	if len(shown) > 0 {
		d.Textf(percentileNote + " The range spans the launches' medians. A rate is total bytes over total time.")
	}
	if slices.ContainsFunc(shown, sendsMessages) {
		d.Textf(messageTimeNote + " " + ceilingNote)
	}
	d.memoryNote(shown)
}

const percentileNote = "The p50 is the median of the launches' medians, and the p99 is over all their iterations. " +
	"A star marks one from under 100 iterations, which is only their maximum."

// caseTable puts before each row of a benchmark's table the name that a suite gave its case or sweep, and
// says once what they all share. The description stands in for a missing name, or beside it if there is room.
func (d *document) caseTable(b benchmarks.Benchmark, header []string, rows [][]any, roomForBoth bool) {
	if len(rows) == 0 {
		return
	}
	sweeps := d.sweeps(b)
	if shared := sweeps[0][0].SharedWords; shared != "" {
		d.Textf("In every %s case: %s.", strings.ToLower(b.Title), shared)
	}
	for i := range rows {
		c := sweeps[i][0]
		name, link := "", page.Link{Text: c.SweepWords}
		if c.First().Case != "" && roomForBoth {
			name = cases.WithoutSize(c)
		} else if c.First().Case != "" {
			link.Text = cases.WithoutSize(c)
		}
		if path := d.casePages[c]; path != "" {
			link.Path = d.root + path
		}
		rows[i] = append([]any{name, link}, rows[i]...)
	}
	d.Table(append([]string{"case", strings.ToLower(b.Title)}, header...), rows)
}

func p50(c *cases.Case) units.Quantity { return units.Nanoseconds(c.Each(cases.Time).Median()) }

// p99 takes a case's pooled launches.
func p99(pooled *report.Run) units.Quantity {
	figure := units.Nanoseconds(pooled.Percentile(99))
	if len(pooled.WallNS) < sample.Needed(99) {
		return figure.Marked("*")
	}
	return figure
}

// processor names what did a case's work.
func processor(c *cases.Case) string {
	return cmp.Or(c.Setup[cases.GPUModel], c.Setup[cases.CPUModel])
}

func spread(c *cases.Case) units.Quantity {
	if len(c.Launches) < 2 {
		return units.Quantity{}
	}
	times := c.Each(cases.Time)
	return units.Nanoseconds(times[0]).To(times[len(times)-1])
}

// bandwidth never gives a rate without what the bytes crossed, when known.
func bandwidth(r *report.Run) units.Quantity {
	if r.Engine != nil {
		return units.Quantity{}
	}
	if r.Media() == "" {
		return units.BytesPerSecond(r.Bandwidth())
	}
	return units.BytesPerSecond(r.Bandwidth()).Noted(r.MediaLabel())
}

func peak(c *cases.Case) units.Quantity {
	bytes := int64(c.Each(cases.Memory).Median())
	switch {
	case bytes <= 0:
		return units.Quantity{}
	case c.Native():
		return units.Size(bytes)
	}
	return units.Size(bytes).Noted("processes")
}

// memoryNote explains the mark that [peak] puts on another engine's figure, if any case has one.
func (d *document) memoryNote(shown []*cases.Case) {
	if slices.ContainsFunc(shown, func(c *cases.Case) bool { return c.Each(cases.ProcessMemory).Median() > 0 }) {
		d.Textf("Peak memory marked (processes) is all the host memory of another engine's processes, " +
			"and none of a GPU's, so it does not compare with ours, which counts only pools and hash tables.")
	}
}
