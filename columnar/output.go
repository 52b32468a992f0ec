package columnar

import (
	"errors"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/dustin/go-humanize"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// A TooLargeError refuses a join whose output memory cannot hold.
type TooLargeError struct {
	Rows  int64 // of output on this rank
	Bytes int64 // that they need, not counting the text of strings
	cause error
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the join gives %s rows on this rank, which need %s (%d bytes); "+
		"keep fewer columns or join on keys with fewer duplicates: %v",
		humanize.Comma(e.Rows), humanize.IBytes(uint64(e.Bytes)), e.Bytes, e.cause)
}

// Unwrap gives the pool's error.
func (e *TooLargeError) Unwrap() error { return e.cause }

func isFull(err error) bool {
	_, full := errors.AsType[*memory.OutOfMemoryError](err)
	return full
}

// An output is a table being written by a join. The join's own pass gathers
// fixed-width values into place, bits as bytes, and for strings only the source
// rows' numbers; finish makes bitmaps and strings once the row count is known.
type output struct {
	engine         *Engine
	capacity       int64
	table, scratch *Table
	moves          [2][]backend.ColumnMove
	hasStrings     [2]bool
	rowNumbers     [2]memory.Buffer // of a side that has strings
	columns        []pendingColumn
}

type pendingColumn struct {
	side          int
	source        *Column // nil when the column is all null
	valid, values memory.Buffer
}

// newOutput makes room for capacity rows drawn from the sides that are not nil.
func (j *hashJoin) newOutput(sources [2]*Table, capacity int64) (*output, error) {
	pool := j.engine.pool
	out := &output{engine: j.engine, capacity: capacity, table: NewTable(pool, 0), scratch: NewTable(pool, 0)}
	n := len(j.plan.outputs)
	out.table.Columns, out.columns = make([]Column, 0, n), make([]pendingColumn, 0, n)
	var rowBytes int64
	for _, planned := range j.plan.outputs {
		column := Column{Field: planned.field}
		out.table.Columns = append(out.table.Columns, column)
		out.columns = append(out.columns, planned.pending(sources))
		rowBytes += packedWidth(column.width())
	}
	for i := range out.columns {
		if err := out.addMoves(i); err != nil {
			out.release()
			if isFull(err) {
				err = &TooLargeError{Rows: capacity, Bytes: capacity * rowBytes, cause: err}
			}
			return nil, err
		}
	}
	return out, nil
}

func (c outputColumn) pending(sources [2]*Table) pendingColumn {
	for side, table := range sources {
		if table != nil && c.source[side] != absent {
			source := &table.Columns[c.source[side]]
			if storedType(source.Field.Type).ID() == arrow.NULL {
				source = nil
			}
			return pendingColumn{side: side, source: source}
		}
	}
	return pendingColumn{}
}

func (o *output) addMoves(i int) (err error) {
	pending := &o.columns[i]
	source, moves := pending.source, &o.moves[pending.side]
	if source == nil {
		return nil
	}
	if source.Validity.Len() > 0 {
		if pending.valid, err = o.scratch.Allocate(o.capacity); err != nil {
			return err
		}
		*moves = append(*moves, source.validityMove(pending.valid, memory.Buffer{}))
	}
	width, owner := source.width(), o.table
	if width == Variable {
		return o.addRowNumbers(pending.side)
	}
	if _, differs := conversion(source.Field.Type, o.table.Columns[i].Field.Type); differs || width == Bit {
		owner = o.scratch
	}
	if pending.values, err = owner.Allocate(o.capacity * packedWidth(width)); err != nil {
		return err
	}
	*moves = append(*moves, source.valueMoves(pending.values, memory.Buffer{})...)
	return nil
}

func (o *output) addRowNumbers(side int) (err error) {
	if o.hasStrings[side] {
		return nil
	}
	o.hasStrings[side] = true
	numbers := &o.rowNumbers[side]
	if *numbers, err = o.scratch.Allocate(o.capacity * 4); err != nil {
		return err
	}
	o.moves[side] = append(o.moves[side], backend.RowNumbers(*numbers))
	return nil
}

// conversion gives how to read a key for a column of the keys' common type,
// and whether that changes its bytes.
func conversion(from, to arrow.DataType) (backend.Coding, bool) {
	source, target := describe(from), describe(to)
	coding := source.coding(target)
	return coding, source.width != target.width || source.class != target.class || coding.Factors[0] != 0
}

func (o *output) finish(rows int64) error {
	defer o.scratch.Release()
	o.table.Rows = rows
	for i, pending := range o.columns {
		column := &o.table.Columns[i]
		var err error
		if pending.source == nil || rows == 0 {
			err = o.fillNulls(column)
		} else {
			err = o.finishColumn(column, pending)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *output) fillNulls(column *Column) (err error) {
	rows := o.table.Rows
	if column.Validity, err = o.engine.zeros(o.table, bitmapBytes(rows)); err != nil {
		return err
	}
	switch width := column.width(); width {
	case Bit:
		column.Values, err = o.engine.zeros(o.table, bitmapBytes(rows))
	case Variable:
		column.Offsets, err = o.engine.zeros(o.table, offsetBytes(rows))
	default:
		column.Values, err = o.engine.zeros(o.table, rows*int64(width))
	}
	return err
}

func (o *output) finishColumn(column *Column, pending pendingColumn) (err error) {
	e, rows, source := o.engine, o.table.Rows, pending.source
	if pending.valid.Len() > 0 {
		if column.Validity, err = e.bitmap(o.table, pending.valid.Slice(0, rows)); err != nil {
			return err
		}
	}
	if source.width() == Variable {
		if column.Offsets, err = o.table.Allocate(offsetBytes(rows)); err != nil {
			return err
		}
		column.Values, err = e.backend.GatherStrings(backend.StringGather{
			Rows: o.rowNumbers[pending.side].Slice(0, rows*4), Offsets: column.Offsets,
			SrcOffsets: source.Offsets, Src: source.Values,
		}, o.table)
		return err
	}
	column.Values = pending.values.Slice(0, rows*packedWidth(source.width()))
	if source.width() == Bit {
		column.Values, err = e.bitmap(o.table, column.Values)
		return err
	}
	if coding, differs := conversion(source.Field.Type, column.Field.Type); differs {
		return o.widen(column, column.key(coding), source.Field.Type)
	}
	return nil
}

// widen converts one side's keys to the type that holds both sides'.
func (o *output) widen(column *Column, keys backend.Key, from arrow.DataType) (err error) {
	width := column.width()
	if column.Values, err = o.table.Allocate(o.table.Rows * int64(width)); err != nil {
		return err
	}
	fits, err := o.engine.backend.Cast(column.Values, width, arrow.IsFloating(column.Field.Type.ID()), keys)
	if err == nil && !fits {
		return fmt.Errorf("key %q has a %s value that %s, the type for both sides' keys, cannot hold: "+
			"give both sides one type, or the keys different names",
			column.Field.Name, from, column.Field.Type)
	}
	return err
}

func (o *output) release() {
	o.table.Release()
	o.scratch.Release()
}
