package files

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"runtime"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

// A piece is rows [from, to) of one block of one part.
type piece struct {
	part, block int
	from, to    int64
	firstRow    int64 // of the block, in its part
}

// Read returns one worker's share of the rows, in order: from Rows*rank/workers
// up to Rows*(rank+1)/workers, however they lie in files and row groups. Of
// Parquet it reads only the pages that hold them, and of Arrow their part of each batch. The
// records are in Go memory; there are none for a share with no rows.
func (s *Source) Read(rank, workers int) (_ []arrow.Record, err error) {
	defer keepToOneLine(&err)
	if rank < 0 || rank >= workers {
		return nil, fmt.Errorf("there is no rank %d among %d workers", rank, workers)
	}
	pieces := s.pieces(rank, workers)
	schema, records := s.Schema(), make([][]arrow.Record, len(pieces))
	err = inParallel(runtime.GOMAXPROCS(0), len(pieces), func(i int) error {
		return s.parts[pieces[i].part].guard(func() error {
			vectors, err := s.readPiece(pieces[i])
			if err == nil {
				records[i], err = toRecords(schema, vectors, 0, int(pieces[i].to-pieces[i].from))
			}
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return slices.Concat(records...), nil
}

// Bytes is ShareBytes for the whole table.
func (s *Source) Bytes() int64 { return s.ShareBytes(0, 1) }

// ShareBytes returns the decoded size of what Read would, with 8-byte string offsets
// and without validity bitmaps. It passes over the strings of Parquet and Arrow files to
// add up their lengths, but keeps none. Of a text file, each row counts as a mean one.
func (s *Source) ShareBytes(rank, workers int) int64 {
	if rank < 0 || rank >= workers {
		return 0
	}
	return s.share(rank, workers, runtime.GOMAXPROCS(0)).Bytes()
}

func positionsIn(part int, columns []*column) []int {
	positions := make([]int, len(columns))
	for i, c := range columns {
		positions[i] = c.positions[part]
	}
	return positions
}

func shareStart(rows int64, rank, workers int) int64 {
	high, low := bits.Mul64(uint64(rows), uint64(rank))
	start, _ := bits.Div64(high, low, uint64(workers))
	return int64(start)
}

// pieces returns where a worker's share of the rows lies.
func (s *Source) pieces(rank, workers int) (pieces []piece) {
	from, to := shareStart(s.Rows(), rank, workers), shareStart(s.Rows(), rank+1, workers)
	for i, p := range s.parts {
		var first int64
		for block, rows := range p.file.Blocks() {
			overlap := piece{part: i, block: block, from: max(from-first, 0), to: min(to-first, rows), firstRow: first}
			if overlap.from < overlap.to {
				pieces = append(pieces, overlap)
			}
			first += rows
		}
		from, to = from-first, to-first
	}
	return pieces
}

// readPiece returns a piece's values in the table's columns and types.
func (s *Source) readPiece(at piece) ([]vector.Vector, error) {
	vectors, err := s.parts[at.part].read(at, positionsIn(at.part, s.columns))
	if err != nil {
		return nil, err
	}
	for i, c := range s.columns {
		if vectors[i], err = c.convert(vectors[i], at.part); err != nil {
			return nil, err
		}
	}
	return vectors, nil
}

// convert gives values of one part the column's type.
func (c *column) convert(v vector.Vector, part int) (_ vector.Vector, err error) {
	if c.texts != nil {
		v, err = c.texts[part].Parse(v, c.field.Type)
	} else {
		v, err = widen(v, c.stated[part], c.field.Type)
	}
	if err != nil {
		return v, fmt.Errorf("column %q: %w", c.field.Name, err)
	}
	return v, nil
}

// toRecords returns rows [from, to) as one record, or as several if one would
// overflow a column's offsets or dictionary indices.
func toRecords(schema *arrow.Schema, vectors []vector.Vector, from, to int) ([]arrow.Record, error) {
	arrays := make([]arrow.Array, len(vectors))
	for i, whole := range vectors {
		rows := whole.Slice(from, to)
		var err error
		arrays[i], err = rows.Array(schema.Field(i).Type)
		if errors.Is(err, vector.ErrTooLong) && to-from > 1 {
			first, firstErr := toRecords(schema, vectors, from, (from+to)/2)
			second, secondErr := toRecords(schema, vectors, (from+to)/2, to)
			return append(first, second...), cmp.Or(firstErr, secondErr)
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", schema.Field(i).Name, err)
		}
	}
	return []arrow.Record{array.NewRecord(schema, arrays, int64(to-from))}, nil
}

// inParallel runs tasks 0 to n-1 on that many threads. It returns the error of
// the lowest task that failed, so that every process reports the same one.
func inParallel(threads, n int, task func(i int) error) error {
	failures := make([]error, n)
	parallel.Blocks(threads, int64(n), 1, func(_ int, i, _ int64) { failures[i] = task(int(i)) })
	return cmp.Or(failures...)
}
