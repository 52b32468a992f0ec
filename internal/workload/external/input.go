package external

import (
	"errors"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/files"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/datagen"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
	"github.com/shufflebench/shufflebench/internal/joinkind"
	"github.com/shufflebench/shufflebench/internal/parallel"
	"github.com/shufflebench/shufflebench/internal/sealed"
)

// The two sides, as indexes.
const (
	left  = joinkind.Left
	right = joinkind.Right
)

var sideNames = [2]string{"left", "right"}

// A pair holds a table for each side.
type pair = [2]*columnar.Table

// An input is a job's tables before they are made.
type input struct {
	schemas [2]*arrow.Schema
	// rows and bytes are those of both tables, the latter roughly.
	rows, bytes int64
	// part makes what one of our own workers would hold, in either memory.
	part func(rank int, pool *memory.Pool, mapped *parallel.Memory) (pair, error)
}

func (s *Spec) input(threads int) (input, error) {
	switch {
	case s.Files != nil:
		return s.filesInput(threads)
	case s.Dataset != nil:
		return s.datasetInput(threads)
	}
	g, other := s.Generated, s.Generated
	if g.RightRows != nil {
		other.Rows = *g.RightRows
	}
	return input{
		schemas: [2]*arrow.Schema{g.Schema(), g.Schema()},
		rows:    (g.Rows + other.Rows) * int64(s.Workers),
		bytes:   harness.MultiplyBytes(harness.AddBytes(g.Bytes(), other.Bytes()), int64(s.Workers)),
		part: func(rank int, pool *memory.Pool, _ *parallel.Memory) (tables pair, err error) {
			tables[left], tables[right], err = g.Tables(pool, rank)
			return tables, err
		},
	}, nil
}

func (s *Spec) datasetInput(threads int) (in input, err error) {
	set, err := dataset.New(*s.Dataset)
	if err != nil {
		return in, err
	}
	for side, table := range set.Tables {
		row, _ := table.RowBytes()
		in.schemas[side], in.rows = table.Schema(), in.rows+table.Rows
		in.bytes = harness.AddBytes(in.bytes, datagen.Count(row*float64(table.Rows)))
	}
	in.part = func(rank int, pool *memory.Pool, _ *parallel.Memory) (tables pair, err error) {
		for side, table := range set.Tables {
			from, to := table.Share(rank, s.Workers)
			if tables[side], err = table.Make(pool, from, to, threads); err != nil {
				break
			}
		}
		return tables, err
	}
	return in, nil
}

func (s *Spec) filesInput(threads int) (in input, err error) {
	var sources [2]*files.Source
	if sources[left], sources[right], err = files.OpenPair(*s.Files); err != nil {
		return in, exit.Wrap(exit.BadInput, err)
	}
	for side, source := range sources {
		in.schemas[side], in.rows = source.Schema(), in.rows+source.Rows()
		in.bytes = harness.AddBytes(in.bytes, source.Bytes())
	}
	in.part = func(rank int, _ *memory.Pool, mapped *parallel.Memory) (tables pair, err error) {
		for side, source := range sources {
			if tables[side], err = sealed.Open(source)(rank, s.Workers, threads).Table(mapped); err != nil {
				break
			}
		}
		return tables, exit.Wrap(exit.BadInput, err)
	}
	return in, nil
}

// withPart lends one rank's tables to use.
func (in input) withPart(rank int, use func(pair) error) (err error) {
	pool, err := memory.NewPool(memory.Options{})
	if err != nil {
		return err
	}
	var mapped parallel.Memory
	defer func() { err = errors.Join(err, pool.Close(), mapped.Free()) }()
	tables, err := in.part(rank, pool, &mapped)
	if err != nil {
		return err
	}
	return use(tables)
}
