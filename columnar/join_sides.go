package columnar

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// prepare chooses the strategy, and puts both sides in the form that its method takes.
func (j *hashJoin) prepare(partitions [2][][]packed.RowRange, join Join) (err error) {
	if j.plan, err = join.planTables(j.tables); err != nil {
		return err
	}
	j.exact = j.plan.isExact(j.tables)
	if err := j.describeSides(partitions); err != nil || j.hasEmptySide() {
		j.Strategy = packed.Strategy{Method: packed.Unpartitioned, Build: smallSide(j.tables)}
		return err
	}
	var copies [2]backend.Side
	if partitions[leftSide] == nil && partitions[rightSide] == nil &&
		j.engine.choose(choiceOf(j.tables, partitions, join.Kind)) == packed.Partitioned {
		if copies, err = j.partitionSides(); err != nil {
			return err
		}
		partitions = [2][][]packed.RowRange{copies[leftSide].Partitions, copies[rightSide].Partitions}
		j.options.Partitioned()
	}
	if j.Strategy = j.engine.strategy(j.tables, partitions, join.Kind); j.Method == packed.Unpartitioned {
		// The plan may have counted on partitions, whose tables take less memory.
		if err := j.buildTable(); !isFull(err) || !hasPartitions(partitions) {
			return err
		}
		j.Strategy = packed.Strategy{Method: packed.Partitioned, Build: rightSide}
	}
	if copies[leftSide].Partitions != nil {
		j.sides = copies
	}
	return j.makeWords(leftSide, rightSide)
}

func (j *hashJoin) buildTable() (err error) {
	if err = j.makeWords(j.Build); err == nil {
		j.hashTable, err = j.engine.backend.Build(j.job(nil), j.scratch)
	}
	return err
}

// describeSides leaves out words that take a pass, and the moves' destinations: an engine may
// copy what the moves read before it is known how much room they need.
func (j *hashJoin) describeSides(partitions [2][][]packed.RowRange) (err error) {
	var moves [2][]backend.ColumnMove
	if j.plan.keeps.Pairs {
		out, err := j.newOutput(j.tables, 0)
		if err != nil {
			return err
		}
		moves = out.moves
	}
	for side, table := range j.tables {
		keys := j.plan.keys[side].read(table)
		j.sides[side] = backend.Side{
			Words: ownWords(keys), Keys: keys, Partitions: partitions[side], Moves: moves[side],
		}
		if j.plan.keeps.KeepsAlone(side) {
			if j.sides[side].Matched, err = j.engine.zeros(j.scratch, table.Rows); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *hashJoin) hasEmptySide() bool {
	return j.tables[leftSide].Rows == 0 || j.tables[rightSide].Rows == 0
}

func (j *hashJoin) makeWords(sides ...int) (err error) {
	for _, side := range sides {
		if s := &j.sides[side]; s.Values.Len() == 0 && err == nil {
			s.Words, err = j.engine.words(s.Keys, j.scratch)
		}
	}
	return err
}

// partitionSides is for an engine that [steps.JoinsInPlace] found able to.
func (j *hashJoin) partitionSides() (copies [2]backend.Side, err error) {
	if err := j.makeWords(leftSide, rightSide); err != nil {
		return copies, err
	}
	return j.engine.backend.(backend.Partitioner).PartitionSides(j.sides, j.exact, j.scratch)
}
