// Package generate makes the two tables of a benchmark merge, in host or GPU
// memory. A seed gives the same rows in either.
//
// With N rows on each of W ranks and a matching fraction F, rank r's left keys
// are rN..rN+N-1. Let s = floor(N/W) and m = trunc(s x F), raised to 1 when F
// and s are both above 0. Rank r's right table takes, for each rank i, m
// distinct keys at random from [iN+rs, iN+rs+s). Its other keys count up from
// WN+rN, and then all its keys are shuffled. The inner join has W² x m rows. A
// Shape varies this rule.
//
// Tables of unequal sizes, with L left and R right rows on each rank, have the
// left keys rL..rL+L-1. Of all WR right rows, round(WR x F) hold a left key, and
// at least one when F, L and R are above 0. They take every left key once, in
// random order, before they take any again.
package generate

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/datagen"
)

// A Shape says which keys the tables hold. The zero value is dense.
//
//	dense         the package's rule as it stands
//	sparse        the same keys, mapped one to one onto 64 bits
//	string        the same keys, mapped one to one onto 16-byte strings
//	zipf:S        the matching right keys follow Zipf's law with exponent S
//	duplicates:K  each left key stands K times, and 1/K as many right rows match
type Shape string

// ParseShape checks a shape and returns its canonical spelling, so that shapes
// that mean the same compare equal.
func ParseShape(text string) (Shape, error) {
	shape, err := datagen.ParseShape(text)
	if err != nil {
		return "", err
	}
	return Shape(shape.String()), nil
}

// A Spec describes the tables of all ranks.
type Spec struct {
	Rows    int64   // of each table on each rank; 0 or more
	Workers int     // ranks; 1 or more
	Match   float64 // the fraction of right rows that hold a left key; 0 to 1
	Seed    uint64
	Keys    Shape
	// PayloadColumns counts the int64 columns after "key"; 0 to 1024. The first,
	// "payload", numbers a rank's rows from 0. "payload2" and the rest are random.
	PayloadColumns int
	// NullFraction is the chance that a key of either side is null; 0 to 1.
	NullFraction float64
	// RightRows, unless nil, takes the place of Rows for the right table; 0 or more.
	RightRows *int64
}

// rows returns the rows of each table on each rank.
func (s Spec) rows() [2]int64 { return [2]int64{s.Rows, *cmp.Or(s.RightRows, &s.Rows)} }

func (s Spec) rule() (*datagen.Rule, error) {
	return datagen.New(datagen.Params{
		Rows: s.rows(), Workers: s.Workers, Match: s.Match, Seed: s.Seed,
		Keys: string(s.Keys), PayloadColumns: s.PayloadColumns, NullFraction: s.NullFraction,
	})
}

// Validate reports the first field that is out of range.
func (s Spec) Validate() error {
	_, err := s.rule()
	return err
}

func (s Spec) hasStrings() bool {
	shape, err := datagen.ParseShape(string(s.Keys))
	return err == nil && shape.Kind == datagen.String
}

// Schema returns the schema that both tables have.
func (s Spec) Schema() *arrow.Schema {
	fields := []arrow.Field{{Name: "key", Type: arrow.PrimitiveTypes.Int64, Nullable: s.NullFraction > 0}}
	if s.hasStrings() {
		fields[0].Type = arrow.BinaryTypes.String
	}
	for column := range s.PayloadColumns {
		name := "payload"
		if column > 0 {
			name = fmt.Sprint(name, column+1)
		}
		fields = append(fields, arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64})
	}
	return arrow.NewSchema(fields, nil)
}

// keyBytes returns the sizes of the key column's buffers.
func (s Spec) keyBytes(rows int64) (validity, offsets, values int64) {
	if s.NullFraction > 0 {
		validity = (rows + 63) / 64 * 8
	}
	if s.hasStrings() {
		return validity, 8 * (rows + 1), datagen.StringBytes * rows
	}
	return validity, 0, 8 * rows
}

// Bytes returns the size of the buffers of one table of one rank that has Rows rows.
func (s Spec) Bytes() int64 {
	validity, offsets, values := s.keyBytes(s.Rows)
	return validity + offsets + values + 8*s.Rows*int64(s.PayloadColumns)
}

// Tables makes a rank's two tables in pool. The GPU does the work if the pool
// has one, also for pinned memory. The caller releases the tables.
func (s Spec) Tables(pool *memory.Pool, rank int) (left, right *columnar.Table, err error) {
	tables, err := s.first(2, pool, rank)
	if err != nil {
		return nil, nil, err
	}
	return tables[datagen.Left], tables[datagen.Right], nil
}

// Left is [Spec.Tables] for the left table alone.
func (s Spec) Left(pool *memory.Pool, rank int) (*columnar.Table, error) {
	tables, err := s.first(1, pool, rank)
	if err != nil {
		return nil, err
	}
	return tables[datagen.Left], nil
}

// first makes the first n of a rank's tables.
func (s Spec) first(n int, pool *memory.Pool, rank int) ([]*columnar.Table, error) {
	r, err := s.rule()
	if err != nil {
		return nil, err
	}
	if rank < 0 || rank >= s.Workers {
		return nil, fmt.Errorf("rank %d: need 0 to %d", rank, s.Workers-1)
	}
	tables := make([]*columnar.Table, n)
	for side := 0; side < n && err == nil; side++ {
		tables[side] = columnar.NewTable(pool, s.rows()[side])
		err = s.allocate(tables[side])
	}
	switch {
	case err != nil:
	case pool.Kind() == memory.Host:
		fillOnHost(r, uint64(rank), tables)
	default:
		err = fillOnDevice(pool.Device(), r, uint64(rank), tables)
	}
	if err != nil {
		for _, table := range tables {
			table.Release()
		}
		return nil, fmt.Errorf("generating tables: %w", err)
	}
	return tables, nil
}

func (s Spec) allocate(table *columnar.Table) (err error) {
	take := func(n int64) (buffer memory.Buffer) {
		if err == nil {
			buffer, err = table.Allocate(n)
		}
		return buffer
	}
	validity, offsets, values := s.keyBytes(table.Rows)
	for _, field := range s.Schema().Fields() {
		table.Columns = append(table.Columns, columnar.Column{
			Field: field, Validity: take(validity), Offsets: take(offsets), Values: take(values),
		})
		validity, offsets, values = 0, 0, 8*table.Rows
	}
	return err
}
