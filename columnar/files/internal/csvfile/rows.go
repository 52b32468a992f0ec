package csvfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Skipped counts the lines of a file that could be rows, but are not read as such.
type Skipped struct {
	Titles  int64 // lines of text above the header
	Empty   int64 // rows of only empty cells; in a table of one column, blank lines
	Headers int64 // repeats of the header
}

// findings are what a pass over a file sees besides its rows.
type findings struct {
	Skipped
	legacyLine int64 // of the first cell that was not UTF-8, or 0
}

// A row is one row of the table, valid until the next.
type row struct {
	cells     []cell
	line      int64
	nullWords []string
	allQuoted bool
}

// at returns a cell's text, and whether it is null: empty, or one of the words. Quotes
// make such a word text, as R writes Namibia's "NA", unless the whole row is quoted anyway.
func (r row) at(position int) (text []byte, null bool) {
	if position >= len(r.cells) {
		return nil, true
	}
	c := r.cells[position]
	isWord := slices.ContainsFunc(r.nullWords, func(word string) bool { return word == string(c.text) })
	return c.text, len(c.text) == 0 || isWord && (!c.quoted || r.allQuoted)
}

// scan calls onHeader once, then onRow for each row until it returns false.
func (f *File) scan(onHeader func([]string), onRow func(row) bool) (found findings, err error) {
	err = withText(f.path, f.dialect, func(in io.Reader) error {
		s := newScanner(in, f.layout.separator, f.dialect)
		defer func() { found.legacyLine = s.legacyLine }()
		if err := f.skipToHeader(s, &found); err != nil {
			return err
		}
		header := make([]string, len(s.cells))
		_, needed := filled(s.cells)
		var err error
		if !f.dialect.NoHeader {
			for i, c := range s.cells {
				header[i] = strings.TrimSpace(string(c.text))
			}
			err = s.next()
		}
		onHeader(header)
		for ; err == nil; err = s.next() {
			switch count, width := filled(s.cells); {
			case count == 0 && len(header) > 1 && len(s.cells) == 1: // a blank line
			case count == 0 && (len(s.cells) > 1 || !s.cells[0].quoted):
				// A lone "" is how a row of one null is written.
				found.Empty++
			case len(s.cells) < needed || width > len(header):
				return raggedError(s, needed)
			case count > 1 && slices.EqualFunc(s.cells, header, func(c cell, name string) bool {
				return string(c.text) == name
			}):
				found.Headers++
			case !onRow(f.row(s)):
				return nil
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	})
	return found, err
}

// skipToHeader leaves the header, or the first row of a file with none, in s.cells.
func (f *File) skipToHeader(s *scanner, found *findings) error {
	for s.linesRead+1 < f.layout.headerLine {
		if f.dialect.NoHeader && (s.linesRead > 0 || !f.layout.named) {
			// No title is expected, so a line that is not a row is an error.
			if err := s.next(); err != nil {
				return err
			}
			found.Empty++
			continue
		}
		if err := s.readLine(); err != nil {
			return err
		}
		if len(bytes.Trim(s.rest, separators+" \r\n")) > 0 && !separatorLine.Match(s.rest) {
			found.Titles++
		}
	}
	return s.next()
}

func (f *File) row(s *scanner) row {
	r := row{cells: s.cells, line: s.line, nullWords: f.dialect.NullValues}
	if r.nullWords == nil {
		r.nullWords = defaultNullWords
	}
	r.allQuoted = !slices.ContainsFunc(s.cells, func(c cell) bool { return !c.quoted && len(c.text) > 0 })
	return r
}

func raggedError(s *scanner, columns int) error {
	cure := "the file may be cut short, or have a note among its rows; complete or delete that line"
	if len(s.cells) > columns {
		cure = fmt.Sprintf("put quotes around values that contain %q", string(s.separator))
	}
	if slices.ContainsFunc(s.cells, func(c cell) bool { return c.quoted }) {
		cure += "; " + quotingCure
	}
	model := "header"
	if s.dialect.NoHeader {
		model = "first row"
	}
	return fmt.Errorf("line %d, which starts with %.30q, has %d cells where the %s has %d: %s",
		s.line, s.cells[0].text, len(s.cells), model, columns, cure)
}
