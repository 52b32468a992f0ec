package backend

import (
	"math"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// A Choice is what a join's method is chosen from.
type Choice struct {
	// Small is the side with fewer rows.
	Small, Large Size
	// Partitioned says that an exchange has partitioned the rows already. Otherwise the
	// partitioned method must first move them all, and Small has over packed.SmallRows.
	Partitioned bool
	FlagsOnly   bool
}

// IsLopsided reports whether the sides' rows differ by [packed.Lopsided] times or more.
func (c Choice) IsLopsided() bool { return packed.Lopsided*c.Small.Rows <= c.Large.Rows }

// MostPairs bounds the join's pairs, by Cauchy and Schwarz. They reach it if the same keys
// repeat on both sides.
func (c Choice) MostPairs() float64 {
	return math.Sqrt(float64(c.Small.Rows) * c.Small.Copies * float64(c.Large.Rows) * c.Large.Copies)
}

// A Size describes one input of a join.
type Size struct {
	Rows, Bytes      int64
	Columns, Strings int // the first counts the second too
	// Copies is about how many rows share a row's key, itself included. It is 1 unless
	// the rows are partitioned.
	Copies float64
}

// A Side is one input of a join.
type Side struct {
	// Words has no Values on the probe side of an unpartitioned join, unless the key is its
	// own words. The engine then makes them, and finds the nulls, as it goes.
	Words
	Keys Keys
	// Partitions lists each partition's rows. An unpartitioned join does not read it.
	Partitions [][]Span
	// Moves get this side's row of each pair.
	Moves []ColumnMove
	// Matched, unless empty, has a byte a row, set to 1 if the row has a match.
	Matched memory.Buffer
	// Origins is empty unless a [Partitioner] moved the rows. It then has each one's number
	// in Keys and Matched, as a uint32.
	Origins memory.Buffer
}

// A Match finds the pairs of a build and a probe row with equal keys. Both sides have rows.
type Match struct {
	Build, Probe Side
	// Exact is whether equal words mean equal keys.
	Exact bool
	// FlagsOnly asks for one side's Matched and nothing else, not even the count. In a
	// partitioned join that is the probe side.
	FlagsOnly bool
	// Capacity is the rows that the moves have room for.
	Capacity int64
}

// A Partitioner is an engine that can partition the sides of a join for its own use, faster
// than an exchange does.
type Partitioner interface {
	// PartitionSides gives sides for [Backend.Match] whose words and moves read partitioned
	// copies. The moves have no destinations yet, and keep their order.
	PartitionSides(sides [2]Side, exact bool, scratch Allocator) ([2]Side, error)
}

// A HashTable holds each distinct key of a whole build side once, with its rows. Its
// methods take the job that it was built for, in which only the room for output differs.
type HashTable interface {
	// Sample tries n probe rows: SampleRow(i, n, rows) for each i below n. It gives how many
	// of them match, and the pairs that they make.
	Sample(job Match, n int64) (hits, pairs int64, err error)
	// Probe is as [Backend.Match], in time linear in the input and in the pairs that fit.
	Probe(job Match) (int64, error)
}

// An Aligner is a HashTable that can also output each probe row once, in order, with or without
// a partner. The probe side is then copied and not gathered, and no row needs a second pass.
type Aligner interface {
	// CanAlign reports whether no key repeats.
	CanAlign() bool
	// Align writes probe row i and its partner to row i of the moves, and sets the flags. Where
	// there is no partner, the build side's bits are 0, its row number is Build.Rows+1,
	// and its other values are undefined.
	Align(job Match) error
}

// SampleRow picks one row at random from the ith of n equal stretches of rows, so that
// neither sorted nor periodic keys mislead a sample. n is at most rows.
func SampleRow(i, n, rows int64) int64 {
	return int64((uint64(i)*uint64(rows) + Mix(uint64(i)+1)&math.MaxUint32*uint64(rows)>>32) / uint64(n))
}
