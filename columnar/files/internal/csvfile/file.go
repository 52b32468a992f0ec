// Package csvfile reads CSV and TSV files as people save them: with any usual
// separator, character set and line end, a title above the header, and blank
// rows. Its cells are text; package text gives them types.
package csvfile

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/text"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// totalLabel starts the row of sums that spreadsheets often end with.
var totalLabel = regexp.MustCompile(`(?i)^(grand )?(totals?|sum):?$`)

// A File is what one pass over a delimited text file has found. It keeps no
// descriptor open, and none of the rows.
type File struct {
	path    string
	dialect Dialect
	layout  layout
	rows    int64
	columns []*column
	notes   []string
	skipped Skipped
}

type column struct {
	name      string
	position  int // in a row
	optional  bool
	values    text.Column
	bytes     int64
	firstNull text.Example // the first cell that a word makes null
}

// Open reads the whole file at path to find its header, rows and types. isKey
// tells the names that the header is expected to have.
func Open(path string, dialect Dialect, isKey func(name string) bool) (*File, error) {
	f := &File{path: path}
	var err error
	if f.dialect, err = dialect.forFile(path); err != nil {
		return nil, err
	}
	err = withText(path, f.dialect, func(in io.Reader) (err error) {
		f.layout, err = findLayout(in, f.dialect, isKey)
		return err
	})
	if err != nil {
		return nil, err
	}
	var lastLine int64
	var lastLabel []byte
	found, err := f.scan(f.setHeader, func(r row) bool {
		f.rows++
		lastLine, lastLabel = r.line, append(lastLabel[:0], r.cells[0].text...)
		for _, c := range f.columns[:min(len(f.columns), len(r.cells))] {
			if value, null := r.at(c.position); !null {
				c.values.Observe(value, r.line)
				c.bytes += int64(len(value))
			} else if len(value) > 0 && c.firstNull.Line == 0 {
				c.firstNull = text.Example{Value: string(value), Line: r.line}
			}
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	f.settle()
	if f.skipped = found.Skipped; found.Titles > 0 {
		f.notes = append(f.notes, fmt.Sprintf(
			"the header is on line %d; if the table starts above it and has none, give --no-header",
			f.layout.headerLine))
	}
	if found.legacyLine > 0 {
		f.notes = append(f.notes, fmt.Sprintf(
			"text that is not UTF-8, first on line %d, is read as Windows-1252; "+
				"for another character set give --encoding",
			found.legacyLine))
	}
	if totalLabel.Match(lastLabel) {
		f.notes = append(f.notes, fmt.Sprintf("the last row, %q on line %d, is read as data; delete it if it is a sum",
			lastLabel, lastLine))
	}
	return f, nil
}

func (f *File) setHeader(header []string) {
	for i, name := range header {
		f.columns = append(f.columns, &column{
			name: name, position: i, values: text.Column{NoBlanks: f.dialect.NullValues != nil},
		})
	}
}

// settle drops the empty columns that stray separators make, names the other
// nameless ones, and decides how each is read.
func (f *File) settle() {
	if f.dialect.NoHeader {
		// An empty last column may be only a separator that ends each line.
		last := f.columns[len(f.columns)-1]
		last.optional = last.bytes == 0 && last.firstNull.Line == 0 && len(f.columns) > 1
	} else {
		f.columns = slices.DeleteFunc(f.columns, func(c *column) bool { return c.name == "" && c.bytes == 0 })
	}
	var values []*text.Column
	for _, c := range f.columns {
		if c.name == "" {
			c.name = fmt.Sprintf("column_%d", c.position+1)
		}
		values = append(values, &c.values)
	}
	text.Settle(values, f.layout.separator == ';')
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

// IsOptional reports whether a column may be no more than a separator at the end of each line.
func (f *File) IsOptional(column int) bool { return f.columns[column].optional }

// Measure gives rows [from, to) their share of each column's text, which is known
// only for the whole file. It does not count values.
func (f *File) Measure(_ int, columns []int, from, to int64) ([]vector.Size, error) {
	sizes := make([]vector.Size, len(columns))
	for i, column := range columns {
		sizes[i].Bytes = int64(float64(f.columns[column].bytes) * (float64(to-from) / float64(f.rows)))
	}
	return sizes, nil
}

// Skipped counts the lines that are not read as rows.
func (f *File) Skipped() Skipped { return f.skipped }

// Notes says what was assumed.
func (f *File) Notes() []string { return f.notes }

// Blocks returns the number of rows, since a text file is read from its start.
func (f *File) Blocks() []int64 { return []int64{f.rows} }

// Read returns the cells of the given columns in rows [from, to).
func (f *File) Read(_ int, columns []int, from, to int64) ([]vector.Vector, error) {
	vectors := make([]vector.Vector, len(columns))
	for i := range vectors {
		vectors[i] = vector.New(vector.Variable, int(to-from))
	}
	var seen int64
	_, err := f.scan(func([]string) {}, func(r row) bool {
		if seen++; seen <= from {
			return true
		}
		for i, column := range columns {
			if value, null := r.at(f.columns[column].position); null {
				vectors[i].AppendNull()
			} else {
				vectors[i].Append(value)
			}
		}
		return seen < to
	})
	if err == nil && seen < to {
		err = errors.New("the file changed while it was being read")
	}
	return vectors, err
}
