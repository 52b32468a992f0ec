// Package backend is the seam between the columnar package and its two
// engines. It knows no Arrow type: a column arrives as moves of machine words,
// and keys as one 64-bit word a row, so that what depends on types, nulls or
// the kind of join is written once, above it.
package backend

import (
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// MaxRows is the most rows that one input may have.
const MaxRows = packed.MaxRows

// A Backend runs the passes of a partition and a join. Calls take effect in
// order. One that returns only an error may return before its work is done, and
// its buffers may go back to the pool at once.
type Backend interface {
	Filterer
	packed.Codec

	// Partitions is how many parts suit a join of so many rows a rank.
	Partitions(rows int64, ranks int) int
	// Words fills out.Values and, unless it is empty, out.Valid.
	Words(keys Keys, out Words) error
	// Count gives the rows in each bucket, for each input.
	Count(inputs ...Routed) ([]Histogram, error)
	Scatter(Scatter) error
	// Choose picks the method of a join.
	Choose(Choice) packed.Method
	// Match is the partitioned join. It gives the number of pairs. If that is above
	// the capacity, the moves' contents are undefined.
	Match(Match) (int64, error)
	// Build starts the unpartitioned join. The job's moves have no destinations yet.
	Build(job Match, scratch Allocator) (HashTable, error)
	// Select writes the rows whose byte in flags equals want to moves with room
	// for them all, and gives their number. With no moves it only counts.
	Select(flags memory.Buffer, want byte, moves []ColumnMove) (int64, error)

	// Pack makes a bitmap of bytes that are 0 or 1, which may start and end anywhere. The bitmap
	// is whole, aligned words. The bits past the last in its byte become 0.
	Pack(bits, bytes memory.Buffer) error
	// Scan makes n+1 int64 offsets of n uint32 lengths, and gives the offsets at
	// the rows asked for.
	Scan(offsets, lengths memory.Buffer, at ...int64) ([]int64, error)
	// Rebase subtracts base from each int64.
	Rebase(offsets memory.Buffer, base int64) error
	MoveStrings(StringMove) error
	// GatherStrings fills the offsets, and gives the bytes in a buffer of owner's.
	GatherStrings(job StringGather, owner Allocator) (memory.Buffer, error)
	// Cast writes a key column's values as signed integers of the given width,
	// or as float64s, and says whether all of them fit.
	Cast(dst memory.Buffer, width int, float bool, src Key) (bool, error)
	Fill(dst memory.Buffer, value byte) error

	// Sync waits for all earlier calls.
	Sync() error
	// Transfer copies each src to its dst and waits for that alone. It may run
	// beside other calls, on another goroutine, one call each way at a time.
	Transfer(dir Direction, dst, src []memory.Buffer) error
	Close() error
}

// Allocator is [packed.Allocator].
type Allocator = packed.Allocator

// Direction is that of a copy between the engine's memory and the host's.
type Direction uint8

// The directions.
const (
	HostToEngine Direction = iota
	EngineToHost
)

// Form is what a move takes from its source row. The numbers are those of
// moves.cuh.
type Form uint8

// The forms of move.
const (
	Value     Form = iota // Width bytes
	BitValue              // a bit of a bitmap, as a byte; 1 if Src is empty
	Length                // the uint32 difference of two int64 offsets
	RowNumber             // the row's own number, as a uint32; Src is empty
)

// A ColumnMove moves one machine word a row. A column is one move or several: a wide
// value's pieces follow each other, in order.
type ColumnMove struct {
	Form Form
	// Width is the bytes written: 1, 2, 4 or 8.
	Width int
	// Stride is the bytes from row to row, a multiple of Width.
	Stride   int
	Src, Dst memory.Buffer
	// Beyond takes a scatter's rows from position Kept on.
	Beyond memory.Buffer
}

// Pieces returns the moves of a whole value, given that of its first piece.
func (m ColumnMove) Pieces() (pieces []ColumnMove) {
	for at := 0; at < m.Stride; at += m.Width {
		piece := m
		piece.Src, piece.Dst, piece.Beyond = Skip(m.Src, at), Skip(m.Dst, at), Skip(m.Beyond, at)
		pieces = append(pieces, piece)
	}
	return pieces
}

// Skip drops the first n bytes of a buffer that is not empty.
func Skip(buffer memory.Buffer, n int) memory.Buffer {
	if buffer.Len() == 0 {
		return buffer
	}
	return buffer.Slice(int64(n), buffer.Len()-int64(n))
}

// RowNumbers is the move of the rows' own numbers.
func RowNumbers(dst memory.Buffer) ColumnMove {
	return ColumnMove{Form: RowNumber, Width: 4, Stride: 4, Dst: dst}
}

// Routed is a table's words with the rule that gives each row a bucket: the
// high half of Mix(word+Seed), scaled to the number of buckets. A row that can
// match nothing uses its number as its word, so that nulls spread evenly.
type Routed struct {
	Words
	Buckets int
	Seed    uint64
}

// MaxBuckets is the widest fan-out of one scatter.
const MaxBuckets = packed.MaxBuckets

// A Histogram counts rows by bucket.
type Histogram struct {
	Rows []uint32
	// ByThread splits Rows among the host engine's threads.
	ByThread [][]uint32
}

// A Scatter moves each row to its bucket. Order within a bucket is undefined,
// and the same in every move.
type Scatter struct {
	Routed
	Histogram Histogram
	// Starts has each bucket's first position.
	Starts []uint32
	// Kept is the first position that goes to ColumnMove.Beyond.
	Kept  int64
	Moves []ColumnMove
}

// A Span is rows [Start, Start+Rows) of a table.
type Span = packed.RowRange

// A StringMove gathers the bytes of strings whose new offsets are known.
type StringMove struct {
	// Starts has an int64 for each string: where in Src it is.
	Starts, Src  memory.Buffer
	Offsets, Dst memory.Buffer
	// Runs, unless empty, bounds ranges of rows that each go through Src
	// from its start to its end, as a scatter's buckets do. Working on them side
	// by side reads Src from memory once.
	Runs []int64
}

// A StringGather makes a string column of some rows of another.
type StringGather struct {
	// Rows has at least one uint32, and Offsets room for one int64 more than that.
	Rows, Offsets   memory.Buffer
	SrcOffsets, Src memory.Buffer
}

// Partitions brings the wanted partitions a rank within a limit on buckets. It
// keeps several even for a tiny table, so that their order can change.
func Partitions(wanted int64, ranks, buckets int) int {
	const few = 8
	return int(max(1, min(max(min(wanted, int64(buckets/ranks)), few), int64(MaxBuckets/ranks))))
}
