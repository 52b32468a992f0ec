package publish

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/versions"
)

// An engineRow is one case among its peers, with the words that tell it from them.
type engineRow struct {
	*cases.Case
	reference *cases.Case
	// kind is "CPU" or "GPU", and method how the case was asked to do the work.
	tables, version, kind, method string
}

func engineRows(peers cases.Peers) []engineRow {
	partsVary := slices.ContainsFunc(peers.Cases, func(c *cases.Case) bool {
		return c.First().Workers != peers.Cases[0].First().Workers
	})
	rows := make([]engineRow, len(peers.Cases))
	pointers := make([]*engineRow, len(rows))
	for i, c := range peers.Cases {
		r := c.First()
		row := engineRow{Case: c, reference: peers.Reference(c), tables: peers.Label, kind: strings.ToUpper(r.Type)}
		if c.Native() {
			row.method = cases.Workers(r)
		} else if row.version = versions.OfEngine(c.Engine(), r.Versions); partsVary {
			row.method = parts(c)
		}
		method := cases.Method(r)
		delete(method, "engine-command") // long, so it goes with the settings
		row.method = commas(row.method, assignments(method, method.Names()),
			assignments(cases.Identity(r), []string{"label", "side"}))
		rows[i], pointers[i] = row, &rows[i]
	}
	for _, kind := range []func(*cases.Case) cases.Facts{
		func(c *cases.Case) cases.Facts { return cases.Variant(c.First()) },
		func(c *cases.Case) cases.Facts { return cases.Method(c.First()) },
		func(c *cases.Case) cases.Facts { return cases.Facts{"case": c.Label} },
	} {
		for _, namesakes := range cases.GroupBy(pointers, (*engineRow).key) {
			facts := make([]cases.Facts, len(namesakes))
			for i, row := range namesakes {
				facts[i] = kind(row.Case)
			}
			for i, row := range namesakes {
				row.method = commas(row.method, assignments(facts[i], cases.Varying(facts)))
			}
		}
	}
	return rows
}

// key is equal for rows that a reader cannot tell apart but by their tables.
func (row engineRow) key() string {
	return fmt.Sprintf("%q", []string{row.Engine(), row.version, row.kind, row.method})
}

func (row engineRow) label() string {
	return commas(strings.TrimSpace(row.Engine()+" "+row.version), row.kind, row.method)
}

func (row engineRow) ratio() float64 {
	return row.Each(cases.Time).Median() / row.reference.Each(cases.Time).Median()
}

// against names the reference.
func (row engineRow) against() string {
	if !row.reference.Native() {
		return "the fastest, " + row.reference.Engine()
	}
	return "native " + strings.ToUpper(row.reference.First().Type)
}

// settings lists what another engine says that it ran with, and the user's command for it.
func (row engineRow) settings() string {
	if row.Native() {
		return ""
	}
	r := row.First()
	own := cases.Facts(r.Engine.Settings)
	return commas(assignments(own, own.Names()), assignments(r.Params, []string{"engine-command"}))
}

// parts words the workers of another engine's case.
func parts(c *cases.Case) string { return cases.Workers(c.First()) }

// assignments lists those of the named facts that have a value, as name=value.
func assignments(facts cases.Facts, names []string) string {
	var words []string
	for _, name := range names {
		if facts[name] != "" {
			words = append(words, name+"="+facts[name])
		}
	}
	return commas(words...)
}

// commas joins the words that are not empty.
func commas(words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), ", ")
}
