// Package page lays out a report for a terminal or as Markdown.
//
// Every method takes plain text and escapes it, so a label or a path from a
// result file cannot break a table or inject markup.
package page

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/shufflebench/shufflebench/internal/escape"
)

// A Page collects blocks of text, with an empty line between them.
type Page struct {
	markdown bool
	text     bytes.Buffer
	err      error
}

// New returns an empty page for a terminal, or for Markdown.
func New(markdown bool) *Page { return &Page{markdown: markdown} }

// Flush writes the page to w and returns the first error of any block.
func (p *Page) Flush(w io.Writer) error {
	if p.err != nil {
		return p.err
	}
	_, err := p.text.WriteTo(w)
	return err
}

// Heading adds a heading of level 1 or more.
func (p *Page) Heading(level int, text string) {
	if p.markdown {
		p.block(strings.Repeat("#", level) + " " + markdownText(text))
		return
	}
	text = escape.Line(text)
	p.block(text + "\n" + strings.Repeat("=", min(utf8.RuneCountInString(text), terminalWidth)))
}

// Caption names the block that follows.
func (p *Page) Caption(text string) {
	if p.markdown {
		p.block("**" + markdownText(strings.TrimSpace(text)) + "**")
	} else {
		p.block(escape.Line(text) + ":")
	}
}

// Textf adds a paragraph, which must not start with a user's text.
func (p *Page) Textf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); p.markdown {
		p.block(markdownText(text))
	} else {
		p.block(wrap(escape.Line(text), 0))
	}
}

// A Field is a name and its value. One with no value is left out.
type Field struct{ Name, Value string }

// Fields adds a list of named values.
func (p *Page) Fields(fields ...Field) {
	width := 0
	for _, f := range fields {
		if f.Value != "" {
			width = max(width, utf8.RuneCountInString(escape.Line(f.Name))+2)
		}
	}
	var lines []string
	for _, f := range fields {
		switch {
		case f.Value == "":
		case p.markdown:
			lines = append(lines, "- **"+markdownText(strings.TrimSpace(f.Name))+":** "+markdownText(f.Value))
		default:
			lines = append(lines, fmt.Sprintf("%-*s%s", width, escape.Line(f.Name), wrap(escape.Line(f.Value), width)))
		}
	}
	p.block(strings.Join(lines, "\n"))
}

// Commands adds shell commands, one a line, never wrapped.
func (p *Page) Commands(commands ...[]string) {
	lines := make([]string, len(commands))
	for i, command := range commands {
		lines[i] = escape.Shell(command)
	}
	if p.markdown {
		// No line can close the fence: Shell quotes a word with a backtick.
		p.block("```sh\n" + strings.Join(lines, "\n") + "\n```")
	} else {
		p.block("  " + strings.Join(lines, "\n  "))
	}
}

// A Link is text that leads to another page. With no path it is only text. The path is not escaped.
type Link struct{ Text, Path string }

func (p *Page) link(l Link) string {
	switch {
	case !p.markdown:
		return escape.Line(l.Text)
	case l.Path == "":
		return markdownText(l.Text)
	}
	return "[" + markdownText(l.Text) + "](" + l.Path + ")"
}

// Links adds a list of links.
func (p *Page) Links(links ...Link) {
	var lines []string
	for _, l := range links {
		lines = append(lines, "- "+p.link(l))
	}
	p.block(strings.Join(lines, "\n"))
}

// Raw adds text that is laid out already, such as another page's. It is not escaped.
func (p *Page) Raw(text string) { p.block(strings.TrimRight(text, "\n")) }

// Image adds a picture to a Markdown page. The path is not escaped.
func (p *Page) Image(description, path string) {
	p.block("![" + markdownText(description) + "](" + path + ")")
}

// Folded adds Markdown that a reader opens with a click. It is not escaped.
func (p *Page) Folded(summary, markdown string) {
	entities := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@"+wordJoiner)
	summary = entities.Replace(escape.Line(summary))
	p.block("<details><summary>" + summary + "</summary>\n\n" + markdown + "\n</details>")
}

func (p *Page) block(text string) {
	if text == "" {
		return
	}
	if p.text.Len() > 0 {
		p.text.WriteByte('\n')
	}
	p.text.WriteString(text + "\n")
}

const terminalWidth = 100

// wrap breaks text at spaces to fit a terminal, given that every line starts
// at the column indent.
func wrap(text string, indent int) string {
	var out strings.Builder
	column := indent
	for i, word := range strings.Split(text, " ") {
		width := utf8.RuneCountInString(word)
		switch {
		case i == 0:
		case column+1+width > terminalWidth:
			out.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		default:
			out.WriteByte(' ')
			column++
		}
		out.WriteString(word)
		column += width
	}
	return out.String()
}
