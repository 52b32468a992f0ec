package columnar

import (
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// Join joins two tables, partition by partition, and waits for the result. The output is
// one table or several, with the columns that [Join.Schema] gives and rows in no
// particular order. An output that memory cannot hold is counted, and refused with a
// [*TooLargeError].
func (s steps) Join(tables [2]*Table, partitions [2][][]packed.RowRange, join Join) ([]*Table, error) {
	j := &hashJoin{engine: s.engine, tables: tables, scratch: NewTable(s.engine.pool, 0)}
	defer j.scratch.Release()
	err := j.prepare(partitions, join)
	if err == nil {
		err = j.run()
	}
	if err == nil {
		err = s.Sync()
	}
	if err != nil {
		for _, table := range j.output {
			table.Release()
		}
		return nil, err
	}
	return j.output, nil
}

// A hashJoin is one call of Join.
type hashJoin struct {
	engine  *Engine
	plan    *joinPlan
	tables  [2]*Table
	sides   [2]backend.Side
	scratch *Table
	output  []*Table
}

func (j *hashJoin) prepare(partitions [2][][]packed.RowRange, join Join) (err error) {
	if j.plan, err = join.planTables(j.tables); err != nil {
		return err
	}
	for side, table := range j.tables {
		s := &j.sides[side]
		s.Keys, s.Partitions = j.plan.keys[side].read(table), partitions[side]
		if s.Words, err = j.engine.words(s.Keys, j.scratch); err != nil {
			return err
		}
		if j.plan.keeps.KeepsAlone(side) {
			if s.Matched, err = j.engine.zeros(j.scratch, table.Rows); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *hashJoin) run() error {
	keeps := j.plan.keeps
	if keeps.Pairs {
		if err := j.writePairs(); err != nil {
			return err
		}
	} else if _, err := j.match(nil); err != nil {
		return err
	}
	for side := range j.tables {
		if !keeps.KeepsAlone(side) {
			continue
		}
		var flag byte // of the rows to output; no kind keeps both sorts
		if keeps.Matched[side] {
			flag = 1
		}
		if err := j.writeFlagged(side, flag); err != nil {
			return err
		}
	}
	return nil
}

// match runs the backend's join into out, or for a nil out only sets the left
// side's flags.
func (j *hashJoin) match(out *output) (int64, error) {
	left, right := j.sides[leftSide], j.sides[rightSide]
	if left.Rows == 0 || right.Rows == 0 {
		return 0, nil
	}
	nullWords := j.plan.NullsEqual && (left.Keys.HasNulls() || right.Keys.HasNulls())
	job := backend.Match{Build: right, Probe: left, Exact: left.Keys.Narrow && !nullWords, FlagsOnly: out == nil}
	if out != nil {
		job.Capacity = out.capacity
		job.Probe.Moves, job.Build.Moves = out.moves[leftSide], out.moves[rightSide]
		if left.Rows <= 2*right.Rows {
			job.Build, job.Probe = job.Probe, job.Build
		}
	}
	return j.engine.backend.Match(job)
}

// writePairs joins in one pass into room for a pair per row of the larger
// side, which is enough when either side's keys are unique. Counting first
// would double the cost of those joins; this way only larger outputs, which
// take long to write anyway, need the second pass.
func (j *hashJoin) writePairs() error {
	var full *memory.OutOfMemoryError
	out, err := j.newOutput(j.tables, max(j.tables[leftSide].Rows, j.tables[rightSide].Rows))
	if errors.As(err, &full) {
		out, err = j.newOutput(j.tables, 0)
	}
	if err != nil {
		return err
	}
	rows, err := j.match(out)
	if err == nil && rows > out.capacity {
		out.release()
		if out, err = j.newOutput(j.tables, rows); err != nil {
			return err
		}
		var again int64
		if again, err = j.match(out); err == nil && again != rows {
			err = fmt.Errorf("the join counted %d rows and then wrote %d: its input changed meanwhile", rows, again)
		}
	}
	return j.keep(out, rows, err)
}

// writeFlagged outputs the rows of one side whose flag is want.
func (j *hashJoin) writeFlagged(side int, want byte) error {
	flags := j.sides[side].Matched
	rows, err := j.engine.backend.Select(flags, want, nil)
	if err != nil || rows == 0 && len(j.output) > 0 {
		return err
	}
	var sources [2]*Table
	sources[side] = j.tables[side]
	out, err := j.newOutput(sources, rows)
	if err != nil {
		return err
	}
	if rows > 0 {
		_, err = j.engine.backend.Select(flags, want, out.moves[side])
	}
	return j.keep(out, rows, err)
}

// keep finishes an output and adds it to the result, unless err came first.
func (j *hashJoin) keep(out *output, rows int64, err error) error {
	if err == nil {
		err = out.finish(rows)
	}
	if err != nil {
		out.release()
		return err
	}
	j.output = append(j.output, out.table)
	return nil
}

func (e *Engine) zeros(owner *Table, n int64) (memory.Buffer, error) {
	buffer, err := owner.Allocate(n)
	if err != nil || n == 0 {
		return buffer, err
	}
	return buffer, e.backend.Fill(buffer, 0)
}
