package verify

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// A ResultChecker checks the results that another engine hands back, in host memory. It
// sees no exchange. It finds the columns by name, and takes each in any equivalent type.
type ResultChecker struct{ checker *Checker }

// NewResultChecker works out what a join of two whole tables must produce, and does not
// keep them. g has one rank. Both keys of a pair must have one type.
func NewResultChecker(g *group.Group, join columnar.Join, threads int, tables [2]*columnar.Table) (
	_ *ResultChecker, err error,
) {
	for side, table := range tables {
		fields := table.Schema().Fields()
		for i := range fields {
			fields[i].Type = comparedAs(fields[i].Type)
		}
		if tables[side], err = conform(table, fields, threads); err != nil {
			return nil, fmt.Errorf("the %s table %w", sideNames[side], err)
		}
	}
	checker, err := New(g, nil, Job{Join: join, Threads: threads}, tables[:]...)
	return &ResultChecker{checker}, err
}

// comparedAs returns the type in which the values of a column are hashed. An engine may keep
// either of two floats that are equal as keys, so those must not be told apart.
func comparedAs(t arrow.DataType) arrow.DataType {
	switch t = stored(t); {
	case arrow.IsFloating(t.ID()):
		return arrow.PrimitiveTypes.Float64
	case t.ID() == arrow.FIXED_SIZE_BINARY:
		return arrow.BinaryTypes.LargeBinary
	}
	return t
}

// conform returns a table's columns in the order and types of fields. An error reads on from "the table".
func conform(table *columnar.Table, fields []arrow.Field, threads int) (*columnar.Table, error) {
	conformed, spare := &columnar.Table{Rows: table.Rows}, slices.Clone(table.Columns)
	for _, field := range fields {
		i := slices.IndexFunc(spare, func(c columnar.Column) bool { return c.Field.Name == field.Name })
		if i < 0 {
			return nil, fmt.Errorf("has no column %q", field.Name)
		}
		converted, err := Convert(spare[i], table.Rows, field.Type, threads)
		if err != nil {
			return nil, fmt.Errorf("has a column %q that %w", field.Name, err)
		}
		conformed.Columns, spare = append(conformed.Columns, converted), slices.Delete(spare, i, i+1)
	}
	if len(spare) > 0 {
		return nil, fmt.Errorf("has a column too many, %q", spare[0].Field.Name)
	}
	return conformed, nil
}

// Rows is [Checker.Rows].
func (r *ResultChecker) Rows() int64 { return r.checker.Rows() }

// Add sums a piece of an iteration's result. Columns that cannot be right are a *MismatchError.
func (r *ResultChecker) Add(piece *columnar.Table) error {
	c := r.checker
	piece, err := conform(piece, c.layout.output, c.job.Threads)
	if err != nil {
		return mismatch("the result %v", err)
	}
	return c.KeptOutput(piece)
}

// Verify ends an iteration. It returns a *MismatchError unless its pieces make the right result.
func (r *ResultChecker) Verify() error {
	seen := r.checker.seen
	if r.checker.seen = (tally{}); seen.Malformed != "" {
		return mismatch("%s", seen.Malformed)
	}
	return compare("the join produced", seen.Output, r.checker.expected.Output)
}
