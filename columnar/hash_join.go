package columnar

import (
	"errors"
	"fmt"
	"math"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// Join joins two tables and waits for the result. A table that is not partitioned has nil
// partitions. The output is one table or several, with the columns that [Join.Schema] gives
// and rows in no particular order. An output that memory cannot hold is counted, and refused
// with a [*TooLargeError].
func (s steps) Join(
	tables [2]*Table, partitions [2][][]packed.RowRange, join Join,
) ([]*Table, packed.Strategy, error) {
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
		return nil, j.Strategy, err
	}
	return j.output, j.Strategy, nil
}

// A hashJoin is one call of Join.
type hashJoin struct {
	packed.Strategy
	engine    *Engine
	plan      *joinPlan
	tables    [2]*Table
	sides     [2]backend.Side
	hashTable backend.HashTable // of an unpartitioned join
	scratch   *Table
	output    []*Table
}

func (j *hashJoin) prepare(partitions [2][][]packed.RowRange, join Join) (err error) {
	if j.plan, err = join.planTables(j.tables); err != nil {
		return err
	}
	j.Strategy = j.engine.strategy(j.tables, partitions, join.Kind)
	for side, table := range j.tables {
		s := &j.sides[side]
		s.Keys, s.Partitions = j.plan.keys[side].read(table), partitions[side]
		if j.Method == packed.Unpartitioned && side != j.Build {
			s.Words = ownWords(s.Keys)
		} else if s.Words, err = j.engine.words(s.Keys, j.scratch); err != nil {
			return err
		}
		if j.plan.keeps.KeepsAlone(side) {
			if s.Matched, err = j.engine.zeros(j.scratch, table.Rows); err != nil {
				return err
			}
		}
	}
	if j.Method == packed.Unpartitioned && !j.hasEmptySide() {
		return j.buildTable()
	}
	return nil
}

func (j *hashJoin) hasEmptySide() bool {
	return j.tables[leftSide].Rows == 0 || j.tables[rightSide].Rows == 0
}

// buildTable shows the engine the columns that will be output, which it may keep beside the keys.
func (j *hashJoin) buildTable() (err error) {
	var out *output
	if j.plan.keeps.Pairs {
		if out, err = j.newOutput(j.tables, 0); err != nil {
			return err
		}
	}
	j.hashTable, err = j.engine.backend.Build(j.job(out), j.scratch)
	return err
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

// job describes the join into out, or for a nil out one that only sets the left side's flags.
func (j *hashJoin) job(out *output) backend.Match {
	build, probe := j.sides[j.Build], j.sides[1-j.Build]
	nullWords := j.plan.NullsEqual && (build.Keys.HasNulls() || probe.Keys.HasNulls())
	job := backend.Match{Build: build, Probe: probe, Exact: build.Keys.Narrow && !nullWords, FlagsOnly: out == nil}
	if out != nil {
		job.Capacity, job.Build.Moves, job.Probe.Moves = out.capacity, out.moves[j.Build], out.moves[1-j.Build]
	}
	return job
}

// match runs the job for out.
func (j *hashJoin) match(out *output) (int64, error) {
	switch {
	case j.hasEmptySide():
		return 0, nil
	case j.hashTable != nil:
		return j.hashTable.Probe(j.job(out))
	}
	return j.engine.backend.Match(j.job(out))
}

// sampleRows is enough for the margin below to be 2% of the probe rows at most.
const sampleRows = 1 << 16

// likelyPairs guesses the pairs from above. A pair for each row of the larger side is
// enough when either side's keys are unique. But a small table often picks few rows of
// a large one, and that room would then dwarf the output, so a sample decides there.
func (j *hashJoin) likelyPairs() (int64, error) {
	build, probe := j.tables[j.Build].Rows, j.tables[1-j.Build].Rows
	switch {
	case j.hasEmptySide():
		return 0, nil
	case j.hashTable == nil || probe < max(2*build, sampleRows):
		return max(build, probe), nil
	}
	found, err := j.hashTable.Sample(j.job(nil), sampleRows)
	// Five standard deviations of a count, and a little more for one near zero.
	pairs := int64((float64(found) + 5*math.Sqrt(float64(found)) + 16) * float64(probe) / sampleRows)
	if found <= sampleRows {
		pairs = min(pairs, probe)
	}
	return pairs, err
}

// writePairs joins in one pass into room for the likely pairs. Counting first would
// nearly double the cost of most joins; this way only those with more pairs, which take
// long to write anyway, need the second pass.
func (j *hashJoin) writePairs() error {
	room, err := j.likelyPairs()
	if err != nil {
		return err
	}
	var full *memory.OutOfMemoryError
	out, err := j.newOutput(j.tables, room)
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
