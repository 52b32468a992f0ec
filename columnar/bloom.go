package columnar

import (
	"errors"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// FillFilter makes filter that of the keys on one side of a join.
func (s steps) FillFilter(filter packed.Bloom, tables [2]*Table, join Join, side int) error {
	scratch := NewTable(s.engine.pool, 0)
	defer scratch.Release()
	words, err := s.engine.wordsOf(tables, join, side, scratch)
	if err == nil {
		err = s.engine.backend.Fill(filter.Bits, 0)
	}
	if err != nil {
		return err
	}
	return s.engine.backend.Insert(filter, words)
}

// Or is that of [backend.Filterer].
func (s steps) Or(dst, src memory.Buffer) error { return s.engine.backend.Or(dst, src) }

// Passing copies the rows on one side of a join whose keys may be in a filter of the other side's.
func (s steps) Passing(filter packed.Bloom, tables [2]*Table, join Join, side int) (*Table, error) {
	// This is a semi join whose flags the filter sets.
	e, table := s.engine, tables[side]
	j := &hashJoin{engine: e, plan: &joinPlan{}, tables: [2]*Table{leftSide: table}, scratch: NewTable(e.pool, 0)}
	defer j.scratch.Release()
	for i, field := range table.fields() {
		j.plan.outputs = append(j.plan.outputs, outputColumn{field: field, source: [2]int{i, absent}})
	}
	words, err := e.wordsOf(tables, join, side, j.scratch)
	if err != nil {
		return nil, err
	}
	flags := &j.sides[leftSide].Matched
	if *flags, err = j.scratch.Allocate(table.Rows); err != nil {
		return nil, err
	}
	if err := e.backend.Test(filter, words, *flags); err != nil {
		return nil, err
	}
	if err := j.writeFlagged(leftSide, 1); err != nil {
		if tooLarge, ok := errors.AsType[*TooLargeError](err); ok { // which would speak of the join's output
			err = tooLarge.cause
		}
		return nil, err
	}
	return j.output[0], nil
}

// wordsOf gives the words of the keys on one side of a join.
func (e *Engine) wordsOf(tables [2]*Table, join Join, side int, scratch *Table) (backend.Words, error) {
	plan, err := join.planTables(tables)
	if err != nil {
		return backend.Words{}, err
	}
	return e.words(plan.keys[side].read(tables[side]), scratch)
}
