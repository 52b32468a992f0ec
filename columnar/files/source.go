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
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// Options chooses the columns of a table. A name that no column has exactly
// matches one that differs only in case, spaces, hyphens and underscores, and
// the schema then has the name as given here.
type Options struct {
	Keys    []string // always read; a key whose text is ambiguous is an error
	Columns []string // the only other columns to read; nil means all
}

// A Source is a table in one or more files. It holds no open file and no rows,
// and is safe for concurrent use.
type Source struct {
	path    string // as given
	parts   []*part
	names   []string // of all columns, read or not
	columns []*column
	notes   []string
}

// Open opens the table in a file, in the files below a folder, or in those that
// a glob matches. Of Parquet and Arrow files it reads the metadata; of text
// files everything, since any row can change a column's type.
func Open(path string, o Options) (*Source, error) {
	s, err := find(path, o.Keys)
	if err != nil {
		return nil, err
	}
	for _, name := range o.Columns {
		if !s.has(name) {
			return nil, s.unknownColumn(name)
		}
	}
	if err := s.choose(o); err != nil {
		return nil, err
	}
	s.noteText()
	return s, nil
}

// find opens the files of a table, without choosing its columns yet.
func find(path string, keys []string) (*Source, error) {
	if path == "" {
		return nil, errors.New("the path of a table is empty")
	}
	found, notes, err := list(path)
	if err != nil {
		return nil, err
	}
	s := &Source{path: path, parts: make([]*part, len(found)), notes: notes}
	err = inParallel(len(found), func(i int) (err error) {
		s.parts[i], err = openPart(found[i], keys)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, p := range s.parts {
		s.addNames(p)
		s.notes = append(s.notes, p.notes()...)
	}
	return s, nil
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
		rows += p.rows()
	}
	return rows
}

// Bytes estimates the decoded size of the chosen columns, with 8-byte string
// offsets and without validity bitmaps. It is exact for fixed-width columns.
// The lengths of strings in Parquet and Arrow files are sampled.
func (s *Source) Bytes() int64 {
	const offsetBytes = 8
	var total int64
	for _, c := range s.columns {
		switch width, _ := vector.WidthOf(c.field.Type); {
		case vector.ValueType(c.field.Type).ID() == arrow.BOOL:
			total += (s.Rows() + 7) / 8
		case width != vector.Variable:
			total += s.Rows() * int64(width)
		default:
			total += s.Rows() * offsetBytes
			for i, p := range s.parts {
				total += p.textBytes(c.positions[i])
			}
		}
	}
	return total
}

// Notes returns a line for each thing that was skipped or assumed and that a
// user should hear of, such as a title above a header.
func (s *Source) Notes() []string {
	const most = 10
	if len(s.notes) > most {
		return append(slices.Clone(s.notes[:most]), fmt.Sprintf("%s: %d more notes are left out", s.path, len(s.notes)-most))
	}
	return slices.Clone(s.notes)
}
