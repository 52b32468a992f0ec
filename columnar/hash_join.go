package columnar

import (
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// Join joins two tables and waits for the result. A table that is not partitioned has nil
// partitions. The output is one table or several, with the columns that [Join.Schema] gives
// and rows in no particular order. An output that memory cannot hold is counted, and refused
// with a [*TooLargeError].
func (s steps) Join(
	tables [2]*Table, partitions [2][][]packed.RowRange, join Join, o packed.JoinOptions,
) ([]*Table, packed.Strategy, error) {
	j := &hashJoin{engine: s.engine, options: o, tables: tables, scratch: NewTable(s.engine.pool, 0)}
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
	options   packed.JoinOptions
	plan      *joinPlan
	tables    [2]*Table
	sides     [2]backend.Side
	exact     bool
	hashTable backend.HashTable // of an unpartitioned join
	scratch   *Table
	output    []*Table
}

func (j *hashJoin) run() error {
	keeps := j.plan.keeps
	var err error
	switch aligner := j.aligner(); {
	case aligner != nil:
		err, keeps.Unmatched[leftSide] = j.writeAligned(aligner), false
	case keeps.Pairs:
		err = j.writePairs()
	default:
		_, err = j.match(nil)
	}
	if err != nil {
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

// job describes the join into out. A nil one has no room.
func (j *hashJoin) job(out *output) backend.Match {
	job := backend.Match{
		Build: j.sides[j.Build], Probe: j.sides[1-j.Build], Exact: j.exact, FlagsOnly: !j.plan.keeps.Pairs,
	}
	if out != nil {
		job.Capacity = out.capacity
		for side, moves := range out.moves {
			for i, move := range moves {
				j.sides[side].Moves[i].Dst = move.Dst
			}
		}
	}
	return job
}

// match runs the job for out.
func (j *hashJoin) match(out *output) (int64, error) {
	switch {
	case j.hasEmptySide():
		return 0, nil
	case j.Method == packed.Unpartitioned:
		return j.hashTable.Probe(j.job(out))
	}
	return j.engine.backend.Match(j.job(out))
}

// likelyPairs guesses the pairs from above. A pair for each row of the larger side is
// enough when either side's keys are unique. But a small table often picks few rows of
// a large one, and that room would then dwarf the output, so a sample decides there.
func (j *hashJoin) likelyPairs() (int64, error) {
	build, probe := j.tables[j.Build].Rows, j.tables[1-j.Build].Rows
	exchanged := j.sides[1-j.Build].Partitions != nil
	switch {
	case j.hasEmptySide():
		return 0, nil
	case j.Method == packed.Partitioned || float64(probe) < packed.SampledFrom(build, exchanged):
		return max(build, probe), nil
	}
	hits, pairs, err := j.hashTable.Sample(j.job(nil), packed.SampleRows)
	share := packed.AllowForChance(float64(hits)) / packed.SampleRows
	if pairs == hits {
		share = min(share, 1)
	}
	copies := max(float64(pairs)/float64(max(hits, 1)), 1)
	return int64(share * copies * float64(probe)), err
}

// writePairs joins in one pass into room for the likely pairs. Counting first would
// nearly double the cost of most joins; this way only those with more pairs, which take
// long to write anyway, need the second pass.
func (j *hashJoin) writePairs() error {
	likely, err := j.likelyPairs()
	if err != nil {
		return err
	}
	// Batches are equal shares of the keys, so each leaves about as much room unused as the others. That
	// holds even for one with a frequent key, which adds as much to the guess as to the pairs.
	out, err := j.newOutput(j.tables, max(likely-j.options.UnusedRoom*3/4, 0))
	if isFull(err) {
		out, err = j.newOutput(j.tables, 0)
	}
	if err != nil {
		return err
	}
	rows, err := j.match(out)
	j.UnusedRoom = max(likely-rows, 0)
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
