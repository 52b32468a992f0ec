// Package files reads tables from Parquet, Arrow IPC, CSV and TSV files as
// Arrow records, each worker its own share, and writes a result as a folder of
// Parquet files.
//
// Opening is deterministic, so every process of a job can open the same path
// and see the same schema and row order. Every error is one line that names the
// file and the cause; a damaged file never panics.
package files

import (
	"errors"
	"runtime"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/csvfile"
	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/internal/sealed"
	"github.com/shufflebench/shufflebench/internal/tablefiles"
)

// Options chooses the columns of a table. A name that no column has exactly
// matches one that differs only in case, spaces, hyphens and underscores, and
// the schema then has the name as given here.
type Options struct {
	Keys    []string // always read; a key whose text is ambiguous is an error
	Columns []string // the only other columns to read; nil means all
	Dialect Dialect
}

// A Dialect settles what a text file leaves open. Its fields are merge-bench's flags,
// which is what messages call them. The zero value reads most files.
type Dialect struct {
	// Encoding names the character set, such as "windows-1251", of the files that have
	// no byte order mark and are not valid UTF-8.
	Encoding string
	// NoHeader makes the first row data. The columns are then column_1 and so on.
	NoHeader bool
	// NullValues are the only words that are null, beside an empty cell. Nil means NA,
	// NULL and the other usual ones.
	NullValues []string
	// Quoting is how a quote is written inside a quoted value: "double" or "" for
	// twice, "backslash" for after one, or "none" if no value is quoted.
	Quoting string
}

// A Source is a table in one or more files. It holds no open file and no rows,
// and is safe for concurrent use.
type Source struct {
	path    string // as given
	dialect Dialect
	files   []string
	parts   []*part    // the files that have rows, or all if none has
	names   *nameIndex // of all columns, read or not
	columns []*column
	notes   []string
	sharer
}

// Open opens the table in a file, in the files below a folder, or in those that
// a glob matches. Of text files it reads everything, since any row can change a
// column's type. Of Parquet and Arrow files it reads the metadata, and the few columns
// whose type depends on their values.
func Open(path string, o Options) (_ *Source, err error) {
	defer keepToOneLine(&err)
	s, err := find(path, o)
	if err != nil {
		return nil, err
	}
	for _, name := range o.Columns {
		if !s.names.has(name) {
			return nil, s.unknownColumn(name)
		}
	}
	if err := s.choose(o); err != nil {
		return nil, err
	}
	s.noteColumns()
	return s, nil
}

// find opens the files of a table, without choosing its columns yet.
func find(path string, o Options) (*Source, error) {
	if path == "" {
		return nil, errors.New("the path of a table is empty")
	}
	if err := csvfile.Dialect(o.Dialect).Validate(); err != nil {
		return nil, err
	}
	found, notes, err := tablefiles.List(path)
	if err != nil {
		return nil, err
	}
	s, keys := &Source{path: path, dialect: o.Dialect, parts: make([]*part, len(found))}, newNameIndex(o.Keys...)
	s.sharer = sealed.New(s.share)
	err = inParallel(runtime.GOMAXPROCS(0), len(found), func(i int) (err error) {
		s.parts[i], err = openPart(found[i], o.Dialect, keys)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.noteFiles(notes)
	for _, file := range found {
		s.files = append(s.files, file.Path)
	}
	// Writers give a part with no rows whatever columns and types they have at hand.
	if s.Rows() > 0 {
		s.parts = slices.DeleteFunc(s.parts, func(p *part) bool { return p.rows == 0 })
	}
	s.collectNames(newNameIndex(slices.Concat(o.Keys, o.Columns)...))
	return s, nil
}

// A lineError is an error whose text is safe on one line of a terminal, whatever the
// names of files and columns hold.
type lineError struct{ error }

func (e lineError) Error() string { return escape.Line(e.error.Error()) }
func (e lineError) Unwrap() error { return e.error }

func keepToOneLine(err *error) {
	if *err != nil {
		*err = lineError{*err}
	}
}

// Schema returns the columns that Read yields, in the order of the first file,
// followed by those of Hive folder names. All are nullable.
func (s *Source) Schema() *arrow.Schema {
	fields := make([]arrow.Field, len(s.columns))
	for i, c := range s.columns {
		fields[i] = c.field
	}
	return arrow.NewSchema(fields, nil)
}

// Rows returns the number of rows in all files.
func (s *Source) Rows() int64 {
	var rows int64
	for _, p := range s.parts {
		rows += p.rows
	}
	return rows
}
