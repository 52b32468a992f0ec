package publish

import (
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// comparisons returns, by kind, the conclusions of the sections that hold cases against each other.
func (d *document) comparisons() [][]page.Field {
	var variants, scaling []page.Field
	for _, a := range cases.FindAlternatives(d.latest, d.failures) {
		variants = append(variants, page.Field{Name: "Variants", Value: variantCaption(a) + ": " + winner(a)})
	}
	for _, merges := range d.ofRows() {
		for _, s := range scalings(merges) {
			scaling = append(scaling, page.Field{Name: "Scaling", Value: s.label + ". " + s.sentence()})
		}
	}
	return [][]page.Field{d.engineFindings(), variants, scaling}
}

// engineFindings gives the range of each other engine's ratios, over all the tables that it joined.
func (d *document) engineFindings() (findings []page.Field) {
	var rows []engineRow
	for _, peers := range cases.FindPeers(d.latest) {
		rows = append(rows, engineRows(peers)...)
	}
	rows = slices.DeleteFunc(rows, func(row engineRow) bool { return row.Native() || row.reference == row.Case })
	key := func(row engineRow) string { return fmt.Sprintf("%q", []string{row.Engine(), row.kind, row.against()}) }
	for _, same := range cases.GroupBy(rows, key) {
		row := same[0]
		text := fmt.Sprintf("On the %s, %s takes %s times as long as %s, in %s.", row.kind,
			cases.EngineName(row.Engine()), span(same, engineRow.ratio, units.Ratio), row.against(),
			units.Plural(len(same), "case"))
		findings = append(findings, page.Field{Name: "Engines", Value: text})
	}
	return findings
}
