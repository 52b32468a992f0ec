package publish

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// summary says what ran where, what failed, and each case's main figures. Its
// lists and tables stop at mostRows.
func (d *document) summary(mostRows int) {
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
		text += ", on " + strings.Join(hardware[:min(len(hardware), mostRows)], " and ")
	}
	if len(d.trends) > 0 {
		text += ". These are the latest results of each case; earlier ones count only in the trend"
	}
	d.Textf("%s.", text)

	var failures []page.Field
	for _, r := range d.failures[:min(len(d.failures), mostRows)] {
		name := "Failed"
		if !r.Started.IsZero() { // in a history, it may be long mended
			name += r.Started.UTC().Format(" on 2006-01-02")
		}
		failures = append(failures, page.Field{Name: name, Value: cases.Name(&r) + ": " + r.Failure()})
	}
	d.Fields(failures...)

	more := max(len(d.failures)-mostRows, 0)
	for _, b := range benchmarks.All {
		header, rows := renderers[b.Counts].summary(d, b)
		d.Table(header, rows[:min(len(rows), mostRows)])
		more += max(len(rows)-mostRows, 0)
	}
	if more > 0 {
		d.Textf("The full report has %s.", units.Plural(more, "more row"))
	}
	d.warnings()
	if len(d.latest) > 0 {
		d.Textf("A time is the median of the launches' medians, " +
			"and its range spans the launches. A rate is total bytes over total time.")
	}
	d.memoryNote()
}

// warnings lists what the benchmarks noticed, each with the first case it
// concerns, so that a summary never shows a figure without its caveat.
func (d *document) warnings() {
	const most = 10
	var texts []string
	concerned := map[string][]*cases.Case{}
	for _, c := range d.latest {
		for _, r := range c.Launches {
			for _, text := range r.Warnings {
				if len(concerned[text]) == 0 {
					texts = append(texts, text)
				} else if concerned[text][len(concerned[text])-1] == c {
					continue
				}
				concerned[text] = append(concerned[text], c)
			}
		}
	}
	var fields []page.Field
	for _, text := range texts[:min(len(texts), most)] {
		where := concerned[text][0].Label
		if others := len(concerned[text]) - 1; others > 0 {
			where += " and " + units.Plural(others, "other")
		}
		fields = append(fields, page.Field{Name: "Warning", Value: where + ": " + text})
	}
	if len(texts) > most {
		fields = append(fields, page.Field{
			Name: "Warning", Value: "the result files hold " + units.Count(len(texts)-most) + " more",
		})
	}
	d.Fields(fields...)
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
func (d *document) memoryNote() {
	if slices.ContainsFunc(d.latest, func(c *cases.Case) bool { return c.Each(cases.ProcessMemory).Median() > 0 }) {
		d.Textf("Peak memory marked (processes) is all the host memory of another engine's processes, " +
			"and none of a GPU's, so it does not compare with ours, which counts only pools and hash tables.")
	}
}
