package page

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// Table adds a table whose rows are as long as its header. A column with
// nothing in it is left out, and a column of figures is aligned to the right.
//
// A cell is a string, which is shown as it is, or a [units.Quantity]. The table
// chooses the units, so that one column has one unit.
func (p *Page) Table(header []string, rows [][]any) {
	if len(rows) == 0 {
		return
	}
	columns := make([][]units.Quantity, len(header))
	for _, row := range rows {
		for column := range header {
			q, _ := row[column].(units.Quantity)
			columns[column] = append(columns[column], q)
		}
	}
	figures := units.Format(columns)
	texts := make([][]string, len(rows))
	for i, row := range rows {
		for column, name := range header {
			switch cell := row[column].(type) {
			case string:
				texts[i] = append(texts[i], cell)
			case units.Quantity:
				texts[i] = append(texts[i], figures[column][i])
			default:
				p.err = errors.Join(p.err, fmt.Errorf("column %q has a cell of type %T", name, cell))
				return
			}
		}
	}
	p.layOut(header, texts)
}

func (p *Page) layOut(header []string, rows [][]string) {
	plain := escape.Line
	if p.markdown {
		plain = markdownText
	}
	all := append([][]string{header}, rows...)
	cells := make([][]string, len(all))
	var alignment tw.Alignment
	for column := range header {
		if !slices.ContainsFunc(rows, func(row []string) bool { return row[column] != "" }) {
			continue
		}
		align := tw.AlignRight
		if slices.ContainsFunc(rows, func(row []string) bool { return !figure(row[column]) }) {
			align = tw.AlignLeft
		}
		alignment = append(alignment, align)
		for i, row := range all {
			cells[i] = append(cells[i], plain(row[column]))
		}
	}

	var text strings.Builder
	table := tablewriter.NewTable(&text,
		tablewriter.WithRenderer(p.renderer()),
		tablewriter.WithAlignment(alignment),
		tablewriter.WithHeaderAutoFormat(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone),
		tablewriter.WithRowAutoWrap(tw.WrapNone),
	)
	table.Header(cells[0])
	p.err = errors.Join(p.err, table.Bulk(cells[1:]), table.Render())
	var lines []string
	for line := range strings.Lines(text.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	p.block(strings.Join(lines, "\n"))
}

func (p *Page) renderer() tw.Renderer {
	if p.markdown {
		return renderer.NewMarkdown()
	}
	return renderer.NewBlueprint(tw.Rendition{
		Borders:  tw.BorderNone,
		Symbols:  tw.NewSymbols(tw.StyleASCII),
		Settings: tw.Settings{Separators: tw.Separators{BetweenColumns: tw.Off}},
	})
}

func figure(cell string) bool {
	cell = strings.TrimLeft(cell, "*!+-< ")
	return cell == "" || cell == units.None || '0' <= cell[0] && cell[0] <= '9'
}
