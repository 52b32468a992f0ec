package columnar

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
	"github.com/shufflebench/shufflebench/internal/sealed"
)

// steps is an engine as package shuffle drives it: the work on one rank before and
// after an exchange. Its methods may return before that work is done.
type steps struct{ engine *Engine }

type sealedSteps = sealed.Box[steps]

// Pool returns the pool that the engine works in.
func (s steps) Pool() *memory.Pool { return s.engine.pool }

// Sync waits for all earlier steps.
func (s steps) Sync() error { return s.engine.backend.Sync() }

// Codec returns the engine's compression, which works where its memory is.
func (s steps) Codec() packed.Codec { return s.engine.backend }

// CheckJoin says why two tables cannot be joined, before any row moves.
func (s steps) CheckJoin(left, right *Table, join Join) error {
	_, err := join.planTables([2]*Table{left, right})
	return err
}

// Packer returns what splits tables in the engine's memory by their key columns, which
// on names for each. It leaves the tables unchanged.
func (s steps) Packer(tables []*Table, on [][]string, nullsEqual bool) (packed.Packer, error) {
	keyed, err := keyTables(tables, on, nullsEqual, s.engine.accept)
	if err != nil {
		return nil, err
	}
	return newPacker(s.engine, keyed...), nil
}

// Stager is Packer for tables in host memory that the engine cannot hold.
func (s steps) Stager(tables []*Table, on [][]string, nullsEqual bool) (packed.Stager[*Table], error) {
	keyed, err := keyTables(tables, on, nullsEqual, acceptForStaging)
	if err != nil {
		return nil, err
	}
	return &stager{steps: s, tables: keyed}, nil
}

// A keyedTable is a table, and how to read its keys.
type keyedTable struct {
	*Table
	keys keyColumns
}

func keyTables(tables []*Table, on [][]string, nullsEqual bool, accept func(*Table) error) ([]keyedTable, error) {
	fields := make([][]arrow.Field, len(tables))
	for i, table := range tables {
		if err := accept(table); err != nil {
			return nil, fmt.Errorf("the %stable: %w", tablePrefix(i, len(tables)), err)
		}
		fields[i] = table.fields()
	}
	keys, err := bindKeys(fields, on, nullsEqual)
	if err != nil {
		return nil, err
	}
	keyed := make([]keyedTable, len(tables))
	for i, table := range tables {
		keyed[i] = keyedTable{Table: table, keys: keys[i]}
	}
	return keyed, nil
}

func shapesOf(tables []keyedTable) []packed.Shape {
	shapes := make([]packed.Shape, len(tables))
	for i, table := range tables {
		columns := make([]packed.ColumnShape, len(table.Columns))
		for c := range columns {
			column := &table.Columns[c]
			width := column.width()
			columns[c] = packed.ColumnShape{
				Field: column.Field, Width: packedWidth(width),
				HasText: width == Variable, HasNulls: column.Validity.Len() > 0,
			}
		}
		shapes[i] = packed.Shape{Rows: table.Rows, Bytes: table.Bytes(), Columns: columns}
	}
	return shapes
}
