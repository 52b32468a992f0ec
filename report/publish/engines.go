package publish

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/chart"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// engineSection compares the engines that joined the same tables, under a heading of
// the given level. Its tables stop at mostRows.
func (d *document) engineSection(level, mostRows int) {
	var groups [][]engineRow
	for _, peers := range cases.FindPeers(d.latest) {
		groups = append(groups, engineRows(peers))
	}
	all := slices.Concat(groups...)
	if len(all) == 0 {
		return
	}
	shown := all[:min(len(all), mostRows)]
	if !slices.ContainsFunc(all, func(row engineRow) bool { return row.kind != all[0].kind }) {
		for i := range shown {
			shown[i].kind = ""
		}
	}
	d.Heading(level, "Engines")
	d.ratioTable(shown)
	if more := len(all) - len(shown); more > 0 {
		d.Textf("The full report has %s.", units.Plural(more, "more row"))
	}
	d.Textf("A ratio is a case's time over that of its reference on the same tables, so above 1 is slower. " +
		"The reference is the fastest native case, of the same type if there is one.")
	if slices.ContainsFunc(shown, func(row engineRow) bool { return !row.reference.Native() }) {
		d.Textf("Where no native case ran, the reference is the fastest case.")
	}
	if slices.ContainsFunc(shown, func(row engineRow) bool { return row.First().Params["scheduler-address"] != "" }) {
		d.Textf("A case with a scheduler-address ran on that cluster, whose hardware may differ from ours.")
	}
	d.plots("engines", "Each engine's time over that of its reference", ratioCharts(groups))
	d.settingsTable(shown)
}

func (d *document) ratioTable(all []engineRow) {
	var rows [][]any
	for i, row := range all {
		tables, against := row.tables, row.against()
		if i > 0 && tables == all[i-1].tables {
			tables = ""
		}
		if row.reference == row.Case {
			against = "itself"
		}
		rows = append(rows, []any{
			tables, row.Engine(), row.version, row.kind, row.method,
			units.Nanoseconds(row.Each(cases.Time).Median()), spread(row.Case), units.Ratio(row.ratio()), against,
			peak(row.Case),
		})
	}
	d.Table([]string{
		"tables", "engine", "version", "type", "run with", "time", "range", "ratio", "to", "peak memory",
	}, rows)
}

// settingsTable has a row for each engine of the table of ratios, and names the tables
// only where that engine's settings differ between them.
func (d *document) settingsTable(all []engineRow) {
	var rows [][]any
	for _, same := range cases.GroupBy(all, engineRow.key) {
		variants := cases.GroupBy(same, engineRow.settings)
		for _, variant := range variants {
			var tables []string
			for _, row := range variant {
				if len(variants) > 1 {
					tables = append(tables, row.tables)
				}
			}
			if row := variant[0]; row.settings() != "" {
				rows = append(rows, []any{
					row.Engine(), row.version, row.kind, row.method, strings.Join(tables, "; "), row.settings(),
				})
			}
		}
	}
	d.Table([]string{"engine", "version", "type", "run with", "tables", "the engine's settings"}, rows)
}

// ratioCharts gives each reference a group of dots, so that no two ratios stand
// together unless they can be compared.
func ratioCharts(groups [][]engineRow) (charts []chart.Chart) {
	const mostRows = 40
	var page []chart.RatioGroup
	rows := 0
	flush := func() {
		if len(page) > 0 {
			charts = append(charts, chart.Ratios{
				Title: "Engines on the same tables", Label: "time over the reference's; above 1 is slower",
				Groups: page,
			})
		}
		page, rows = nil, 0
	}
	for _, group := range groups {
		reference := func(row engineRow) string { return fmt.Sprintf("%p", row.reference) }
		for _, same := range cases.GroupBy(group, reference) {
			if len(same) == 1 && same[0].reference == same[0].Case {
				continue
			}
			dots := chart.RatioGroup{Heading: same[0].tables + ": ratio to " + same[0].against()}
			for _, row := range same {
				dot := chart.Ratio{Label: row.label(), Value: row.ratio(), Ours: row.Native()}
				dots.Ratios = append(dots.Ratios, dot)
			}
			if rows+len(same) >= mostRows {
				flush()
			}
			page, rows = append(page, dots), rows+len(same)+1
		}
	}
	flush()
	return charts
}
