// Package csvfile reads CSV and TSV files as people save them: with any usual
// separator, character set and line end, a title above the header, and blank
// rows. Its cells are text; package text gives them types.
package csvfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/text"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// nullWords stand for a missing value in a column of any type.
var nullWords = []string{"NA", "N/A", "#N/A", "NULL", `\N`}

// totalLabel starts the row of sums that spreadsheets often end with.
var totalLabel = regexp.MustCompile(`(?i)^(grand )?(totals?|sum):?$`)

// A File is what one pass over a delimited text file has found. It keeps no
// descriptor open, and none of the rows.
type File struct {
	path    string
	layout  layout
	rows    int64
	columns []*column
	notes   []string
}

type column struct {
	name      string
	position  int // in a row
	values    text.Column
	bytes     int64
	firstNull text.Example // the first of the nullWords
}

// skipped counts the lines of a file that are not rows of its table.
type skipped struct {
	titles, blanks, headers int64
	legacyLine              int64
}

// Open reads the whole file at path to find its header, rows and types. isKey
// tells the names that the header is expected to have.
func Open(path string, isKey func(name string) bool) (*File, error) {
	f := &File{path: path}
	err := withText(path, func(in io.Reader) (err error) {
		f.layout, err = findLayout(in, isKey)
		return err
	})
	if err != nil {
		return nil, err
	}
	var lastLine int64
	var lastLabel []byte
	skips, err := f.scan(f.setHeader, func(cells []cell, line int64) bool {
		f.rows++
		lastLine, lastLabel = line, append(lastLabel[:0], cells[0].text...)
		for _, c := range f.columns {
			if value := cellAt(cells, c.position); !isNull(value, cells) {
				c.values.Observe(value.text, line)
				c.bytes += int64(len(value.text))
			} else if len(value.text) > 0 && c.firstNull.Line == 0 {
				c.firstNull = text.Example{Value: string(value.text), Line: line}
			}
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	f.settle()
	f.notes = skips.notes(f.layout.headerLine)
	if totalLabel.Match(lastLabel) {
		f.notes = append(f.notes, fmt.Sprintf("the last row, %q on line %d, is read as data; delete it if it is a sum", lastLabel, lastLine))
	}
	return f, nil
}

func (f *File) setHeader(header []string) {
	for i, name := range header {
		f.columns = append(f.columns, &column{name: name, position: i})
	}
}

// settle drops the empty columns that stray separators make, names the other
// nameless ones, and decides how each is read.
func (f *File) settle() {
	f.columns = slices.DeleteFunc(f.columns, func(c *column) bool { return c.name == "" && c.bytes == 0 })
	var values []*text.Column
	for _, c := range f.columns {
		if c.name == "" {
			c.name = fmt.Sprintf("column_%d", c.position+1)
		}
		values = append(values, &c.values)
	}
	text.Settle(values, f.layout.separator == ';')
}

func (s skipped) notes(headerLine int64) (notes []string) {
	add := func(count int64, format string, arguments ...any) {
		if count > 0 {
			notes = append(notes, fmt.Sprintf(format, arguments...))
		}
	}
	add(s.titles, "the header is on line %d; the text above it is skipped", headerLine)
	add(s.blanks, "rows with only empty cells are skipped (%d)", s.blanks)
	add(s.headers, "rows that repeat the header are skipped (%d)", s.headers)
	add(s.legacyLine, "text that is not UTF-8, first on line %d, is read as Windows-1252", s.legacyLine)
	return notes
}

// scan calls onHeader once, then onRow for each row until it returns false.
func (f *File) scan(onHeader func([]string), onRow func(cells []cell, line int64) bool) (skips skipped, err error) {
	err = withText(f.path, func(in io.Reader) error {
		s := newScanner(in, f.layout.separator)
		defer func() { skips.legacyLine = s.legacyLine }()
		for s.linesRead+1 < f.layout.headerLine {
			if err := s.readLine(); err != nil {
				return err
			}
			if len(bytes.Trim(s.rest, separators+" \r\n")) > 0 && !separatorLine.Match(s.rest) {
				skips.titles++
			}
		}
		if err := s.next(); err != nil {
			return err
		}
		header := make([]string, len(s.cells))
		for i, c := range s.cells {
			header[i] = strings.TrimSpace(string(c.text))
		}
		_, named := filled(s.cells)
		onHeader(header)
		for {
			if err := s.next(); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			switch count, width := filled(s.cells); {
			case count == 0:
				skips.blanks += int64(min(len(s.cells)-1, 1))
			case len(s.cells) < named || width > len(header):
				return raggedError(s, named)
			case count > 1 && slices.EqualFunc(s.cells, header, func(c cell, name string) bool { return string(c.text) == name }):
				skips.headers++
			case !onRow(s.cells, s.line):
				return nil
			}
		}
	})
	return skips, err
}

func raggedError(s *scanner, columns int) error {
	cure := "the file may be cut short, or have a note among its rows; complete or delete that line"
	if len(s.cells) > columns {
		cure = fmt.Sprintf("put quotes around values that contain %q", string(s.separator))
	}
	return fmt.Errorf("line %d, which starts with %.30q, has %d cells where the header has %d: %s", s.line, s.cells[0].text, len(s.cells), columns, cure)
}

func cellAt(cells []cell, position int) cell {
	if position < len(cells) {
		return cells[position]
	}
	return cell{}
}

// isNull reports whether c is empty or one of the nullWords. Quotes make such a
// word text, as R writes Namibia's "NA", unless the whole row is quoted anyway.
func isNull(c cell, row []cell) bool {
	if len(c.text) == 0 {
		return true
	}
	if len(c.text) > len("NULL") || !slices.ContainsFunc(nullWords, func(word string) bool { return word == string(c.text) }) {
		return false
	}
	return !c.quoted || !slices.ContainsFunc(row, func(c cell) bool { return !c.quoted && len(c.text) > 0 })
}

// Fields returns the columns, each of type string.
func (f *File) Fields() []arrow.Field {
	fields := make([]arrow.Field, len(f.columns))
	for i, c := range f.columns {
		fields[i] = arrow.Field{Name: c.name, Type: arrow.BinaryTypes.String, Nullable: true}
	}
	return fields
}

// Values returns what the values of a column have in common.
func (f *File) Values(column int) *text.Column { return &f.columns[column].values }

// FirstNullWord returns the first cell of a column that a word such as NA makes
// null, and false if there is none.
func (f *File) FirstNullWord(column int) (text.Example, bool) {
	return f.columns[column].firstNull, f.columns[column].firstNull.Line > 0
}

// TextBytes returns the total length of a column's cells.
func (f *File) TextBytes(column int) int64 { return f.columns[column].bytes }

// Notes says what was skipped or assumed.
func (f *File) Notes() []string { return f.notes }

// Blocks returns the number of rows, since a text file is read from its start.
func (f *File) Blocks() []int64 { return []int64{f.rows} }

// Read returns the cells of the given columns in rows [from, to).
func (f *File) Read(_ int, columns []int, from, to int64) ([]vector.Vector, error) {
	vectors := make([]vector.Vector, len(columns))
	for i := range vectors {
		vectors[i] = vector.New(vector.Variable, int(to-from))
	}
	var row int64
	_, err := f.scan(func([]string) {}, func(cells []cell, _ int64) bool {
		if row++; row <= from {
			return true
		}
		for i, column := range columns {
			if value := cellAt(cells, f.columns[column].position); isNull(value, cells) {
				vectors[i].AppendNull()
			} else {
				vectors[i].Append(value.text)
			}
		}
		return row < to
	})
	if err == nil && row < to {
		err = errors.New("the file changed while it was being read")
	}
	return vectors, err
}
