package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// A Finding is a part of a run that held up the rest.
type Finding struct {
	// Kind is "Slow rank", "Slow link" or "Skew". Later releases may add others.
	Kind string
	// Subject names the ranks or links, as in "rank 2". It holds no measurement, so
	// launches that have the same fault agree on it.
	Subject string
	// Text says what was seen, in sentences for a reader. Its wording may change.
	Text string
	// Cost estimates the share of an iteration that was lost, from 0 to 1.
	Cost float64
}

// Findings returns what the samples show of slow ranks, slow links and skew, the
// costliest first. A healthy run has none.
func (r *Run) Findings() []Finding {
	if r.Failed() {
		return nil
	}
	links := r.slowLinkFindings()
	findings := slices.Concat(links, r.skewFindings(), r.slowRankFindings(len(links) > 0))
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Cost, a.Cost) })
	return findings
}

// shareOfIteration returns nanoseconds as a part of the median iteration.
func (r *Run) shareOfIteration(ns float64) float64 { return min(max(ns/r.Percentile(50), 0), 1) }

func (r *Run) findingFields() (fields []page.Field) {
	for _, f := range r.Findings() {
		fields = append(fields, page.Field{Name: f.Kind, Value: f.Text})
	}
	return fields
}

// nameRanks words some ranks, as in "rank 2" or "ranks 4, 5 and 6".
func nameRanks(ranks []int) string {
	names := make([]string, len(ranks))
	for i, rank := range ranks {
		names[i] = strconv.Itoa(rank)
	}
	if len(names) == 1 {
		return "rank " + names[0]
	}
	return "ranks " + enumerate(names)
}

// enumerate lists as many words as there are GPUs in a large node.
func enumerate(words []string) string { return units.List(words, 8) }

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
