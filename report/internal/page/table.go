package page

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/shufflebench/shufflebench/report/internal/units"
)

// Table adds a table whose rows are as long as its header. A column with
// nothing in it is left out, and a column of figures is aligned to the right.
//
// A cell is a string, which is shown as it is, a [Link] or a [units.Quantity]. The table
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
	texts := make([][]Link, len(rows))
	for i, row := range rows {
		for column, name := range header {
			switch cell := row[column].(type) {
			case string:
				texts[i] = append(texts[i], Link{Text: cell})
			case Link:
				texts[i] = append(texts[i], cell)
			case units.Quantity:
				texts[i] = append(texts[i], Link{Text: figures[column][i]})
			default:
				p.err = errors.Join(p.err, fmt.Errorf("column %q has a cell of type %T", name, cell))
				return
			}
		}
	}
	p.layOut(header, texts)
}

func (p *Page) layOut(header []string, rows [][]Link) {
	cells := make([][]string, 1+len(rows))
	var alignment tw.Alignment
	for column := range header {
		if !slices.ContainsFunc(rows, func(row []Link) bool { return row[column].Text != "" }) {
			continue
		}
		align := tw.AlignRight
		if slices.ContainsFunc(rows, func(row []Link) bool { return !figure(row[column].Text) }) {
			align = tw.AlignLeft
		}
		alignment = append(alignment, align)
		cells[0] = append(cells[0], p.link(Link{Text: header[column]}))
		for i, row := range rows {
			cells[1+i] = append(cells[1+i], p.link(row[column]))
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

// figure reports whether a cell is empty or a number with its unit. A phrase may begin with a number too.
func figure(cell string) bool {
	cell, _, _ = strings.Cut(strings.TrimLeft(cell, "*!+-< "), " (")
	return cell == "" || '0' <= cell[0] && cell[0] <= '9' && !strings.Contains(cell, " rows")
}
