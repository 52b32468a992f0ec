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

// findings returns what the runs show, by kind. What is wrong comes before what is merely so.
func (d *document) findings() [][]page.Field {
	return [][]page.Field{
		d.failureFindings(), d.culpritFindings(), d.noticed("Limit broken", (*cases.Case).Breaches),
		d.noiseFindings(), d.changeFindings(), d.bottleneckFindings(), d.warningFindings(),
	}
}

// findingList adds the first findings of each kind, and counts the others.
func (d *document) findingList(byKind [][]page.Field, mostOfAKind int) {
	var shown []page.Field
	for _, findings := range byKind {
		shown = append(shown, findings[:min(len(findings), mostOfAKind)]...)
	}
	d.Fields(shown...)
	if more := len(slices.Concat(byKind...)) - len(shown); more > 0 {
		d.Textf("The full report lists %s more under “All findings”.", units.Count(more))
	}
}

// allFindings writes nothing if the first page has them all.
func (d *document) allFindings() {
	byKind := d.conclusions()
	if slices.ContainsFunc(byKind, func(findings []page.Field) bool { return len(findings) > overviewFindings }) {
		d.Heading(2, "All findings")
		d.Fields(slices.Concat(byKind...)...)
	}
}

func (d *document) failureFindings() (findings []page.Field) {
	for _, r := range d.failures {
		name := "Failed"
		if !r.Started.IsZero() { // in a history, it may be long mended
			name += r.Started.UTC().Format(" on 2006-01-02")
		}
		findings = append(findings, page.Field{Name: name, Value: cases.Name(&r) + ": " + r.Failure()})
	}
	return findings
}

// A culprit is a finding that most launches of a case share.
type culprit struct {
	report.Finding
	in             *cases.Case
	hosts          string // where the launches ran
	seen, launches int
}

// culpritFindings names slow ranks, slow links and skew, the costliest first, and each once for all its cases.
func (d *document) culpritFindings() (findings []page.Field) {
	var all []culprit
	places := map[string]bool{}
	for _, c := range d.latest {
		// Like machines share a case, and a healthy one must not outvote a faulty one.
		for _, launches := range cases.GroupBy(c.Launches, hosts) {
			all, places[hosts(launches[0])] = append(all, culprits(c, launches)...), true
		}
	}
	slices.SortStableFunc(all, func(a, b culprit) int { return cmp.Compare(b.Cost, a.Cost) })
	key := func(c culprit) string { return fmt.Sprintf("%q", []string{c.Kind, c.Subject, c.hosts}) }
	for _, same := range cases.GroupBy(all, key) {
		worst := same[0]
		text := worst.Text + " Seen in"
		if worst.launches > 1 {
			text += fmt.Sprintf(" %d of %d launches of", worst.seen, worst.launches)
		}
		var in []*cases.Case
		for _, c := range same {
			in = append(in, c.in)
		}
		if text += " " + someCases(in); len(places) > 1 && worst.hosts != "" {
			text += ", on " + worst.hosts
		}
		findings = append(findings, page.Field{Name: worst.Kind, Value: text + "."})
	}
	return findings
}

// culprits returns what over half of the launches find, in the words of the one that it costs the median.
func culprits(c *cases.Case, launches []report.Run) (found []culprit) {
	var all []report.Finding
	for _, r := range launches {
		all = append(all, r.Findings()...)
	}
	for _, same := range cases.GroupBy(all, func(f report.Finding) string { return f.Kind + ": " + f.Subject }) {
		if 2*len(same) > len(launches) {
			slices.SortFunc(same, func(a, b report.Finding) int { return cmp.Compare(a.Cost, b.Cost) })
			found = append(found, culprit{
				Finding: same[(len(same)-1)/2], in: c, hosts: hosts(launches[0]),
				seen: len(same), launches: len(launches),
			})
		}
	}
	return found
}

func hosts(r report.Run) string {
	var names []string
	for _, m := range r.Machines {
		names = append(names, m.Host)
	}
	return commas(names...)
}

// warningFindings lists what the benchmarks noticed, so that no figure is shown without its
// caveat. Those about a GPU's state are among the findings on noise.
func (d *document) warningFindings() []page.Field {
	return d.noticed("Warning", func(c *cases.Case) (texts []string) {
		for _, r := range c.Launches {
			texts = append(texts, r.Warnings...)
		}
		ofGPUs := c.GPUWarnings()
		return slices.DeleteFunc(texts, func(text string) bool { return slices.Contains(ofGPUs, text) })
	})
}

// noticed has a finding for each different text, with the cases that gave it.
func (d *document) noticed(name string, texts func(*cases.Case) []string) (findings []page.Field) {
	var order []string
	concerned := map[string][]*cases.Case{}
	for _, c := range d.latest {
		for _, text := range texts(c) {
			if len(concerned[text]) == 0 {
				order = append(order, text)
			} else if concerned[text][len(concerned[text])-1] == c {
				continue
			}
			concerned[text] = append(concerned[text], c)
		}
	}
	for _, text := range order {
		where := "In " + someCases(concerned[text]) + ": "
		findings = append(findings, page.Field{Name: name, Value: where + text + "."})
	}
	return findings
}

// someCases describes the first of some cases, and counts the others.
func someCases(all []*cases.Case) string {
	text := quoted(all[0])
	if others := len(all) - 1; others > 0 {
		text += " and " + units.Plural(others, "other case")
	}
	return text
}

// quoted sets a case's description, which has commas, off from the sentence around it.
func quoted(c *cases.Case) string { return "“" + c.Words + "”" }
