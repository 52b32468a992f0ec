package publish

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// A limited is a case with its bottleneck.
type limited struct {
	report.Bottleneck
	in *cases.Case
}

// bottleneckFindings sums up the cases by the phase that limits them, the commonest first.
// A sweep counts by its largest size, since small messages are limited by latency.
func (d *document) bottleneckFindings() (findings []page.Field) {
	var all []limited
	for _, sweep := range d.allSweeps() {
		c := sweep[len(sweep)-1]
		if b := c.Bottleneck(); b.Phase != "" && (b.OfCeiling > 0 || !sendsMessages(c)) {
			all = append(all, limited{Bottleneck: b, in: c})
		}
	}
	groups := cases.GroupBy(all, func(l limited) string { return l.in.First().Benchmark + " " + l.Phase })
	slices.SortStableFunc(groups, func(a, b []limited) int { return len(b) - len(a) })
	for _, same := range groups {
		if sendsMessages(same[0].in) {
			findings = append(findings, page.Field{Name: "Largest messages", Value: ceilingRange(same)})
			continue
		}
		text := "It takes " + span(same, func(l limited) float64 { return l.Share }, units.Percent) + " of the time in "
		if len(same) == 1 {
			text += quoted(same[0].in) + "."
		} else {
			text += units.Plural(len(same), "case") + "."
		}
		if reached := ceilingRange(same); reached != "" {
			text += " " + reached
		}
		findings = append(findings, page.Field{Name: "Limited by the " + same[0].Phase, Value: text})
	}
	return findings
}

// ceilingRange says how near their ceilings the cases are that have one, and which is farthest.
func ceilingRange(all []limited) string {
	known := slices.DeleteFunc(slices.Clone(all), func(l limited) bool { return l.OfCeiling == 0 })
	if len(known) == 0 {
		return ""
	}
	reached := span(known, func(l limited) float64 { return l.OfCeiling }, units.Percent)
	farthest := slices.MinFunc(known, func(a, b limited) int { return cmp.Compare(a.OfCeiling, b.OfCeiling) })
	switch {
	case len(known) > 1:
		return fmt.Sprintf("The cases reach %s of their ceiling, a plain copy. Farthest from it is %s.",
			reached, quoted(farthest.in))
	case len(all) == 1 && !sendsMessages(farthest.in): // which the sentence before has named
		return "That case reaches " + reached + " of its ceiling, a plain copy."
	}
	return quoted(farthest.in) + " reaches " + reached + " of its ceiling, a plain copy."
}

// span words the least and the most of a figure, or the one figure if they read the same.
func span[T any](items []T, figure func(T) float64, words func(float64) string) string {
	var figures []float64
	for _, item := range items {
		figures = append(figures, figure(item))
	}
	least, most := words(slices.Min(figures)), words(slices.Max(figures))
	if least == most {
		return least
	}
	return least + " to " + most
}
