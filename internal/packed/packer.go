// Package packed is the seam between an engine and the exchange: the form in which
// rows travel, and the steps by which an engine puts them in that form. Package
// columnar implements the steps, and knows nothing of ranks. Package exchange calls
// them, and knows nothing of keys or kernels.
package packed

import (
	"math"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar/memory"
)

// MaxRows is the most rows that one table of one rank may have before a join,
// since row numbers are 32 bits wide. Outputs have no such limit.
const MaxRows = math.MaxUint32 - 1<<16

// MaxBuckets is the widest fan-out of one scatter.
const MaxBuckets = 2048

// MaxBatches is the most batches of an exchange among so many ranks, each of which needs a bucket in every one.
func MaxBatches(ranks int) int { return MaxBuckets / ranks }

// A RowRange is rows [Start, Start+Rows) of a table.
type RowRange struct{ Start, Rows uint32 }

// A Shape describes a table without its rows.
type Shape struct {
	Rows, Bytes int64
	Columns     []ColumnShape
}

// A ColumnShape says which buffers a column has when it is packed.
type ColumnShape struct {
	Field arrow.Field
	// Width is the bytes that a row takes in Column.Values.
	Width             int64
	HasText, HasNulls bool
}

// A Packer splits some tables in an engine's memory into buckets, by a hash of their
// keys. Equal keys fall in the same bucket in all its tables, on every rank.
// A step may return before its work is done, but steps take effect in order.
type Packer interface {
	Shapes() []Shape
	// Partitions is how many parts suit a join of so many rows, when each of so many
	// destinations gets that many.
	Partitions(rows int64, destinations int) int
	// Count returns the rows of each table in each bucket.
	Count(buckets int, seed uint64) ([][]uint32, error)
	// Scatter moves a table's rows to the buckets of the last Count, all but the bytes
	// of its strings. Their sizes are known only afterwards.
	Scatter(table int, to Target) (Strings, error)
	// Sync waits for all earlier steps.
	Sync() error
	// Release frees the packer's scratch space.
	Release()
}

// A Target says where a scatter puts the rows. Positions count through all of Kept, if
// there is one, and then through all of Send.
type Target struct {
	// Starts has each bucket's first position.
	Starts []uint32
	// Kept, if not nil, takes the rows that stay.
	Kept, Send *Table
}

// Strings is what is left of a scatter. Each column with text needs a call of Send
// and then, if the target has a Kept, one of Keep.
type Strings interface {
	// Send allocates and fills the column's text in Target.Send. It returns the bytes
	// that each piece of Target.Kept needs.
	Send(column int) (keptBytes []int64, err error)
	// Keep fills the text of the rows that stay. The caller has allocated it.
	Keep(column int) error
	Release()
}

// A Stager takes some tables in host memory through an engine that cannot hold them.
// T is its type of table.
type Stager[T any] interface {
	Shapes() []Shape
	// Chunk allocates rows [from, to) of one table in the engine's memory, where from
	// is a multiple of 64. The packer holds that one table once the copies are done.
	Chunk(table int, from, to int64) (Packer, Copies, error)
	// Unpack makes a table, which takes over the buffers, of all the pieces.
	Unpack(*Table) (T, error)
	// Mirror allocates a table of the same shape in pool, which the copies fill.
	Mirror(table T, pool *memory.Pool) (T, Copies, error)
	// CopyIn and CopyOut copy to the engine's memory and from it, and wait for that
	// alone. One call of each may run beside the other steps, on other goroutines.
	CopyIn(Copies) error
	CopyOut(Copies) error
	Sync() error
}

// Copies lists buffers to be copied: each of Src to the one of Dst with its index.
type Copies struct{ Dst, Src []memory.Buffer }

// Add appends more copies.
func (c *Copies) Add(more Copies) {
	c.Dst, c.Src = append(c.Dst, more.Dst...), append(c.Src, more.Src...)
}

// Mirror replaces each buffer with a new one of its size, and adds the copy that
// fills that.
func (c *Copies) Mirror(allocate func(int64) (memory.Buffer, error), buffers ...*memory.Buffer) error {
	for _, buffer := range buffers {
		if buffer.Len() == 0 {
			continue
		}
		mirror, err := allocate(buffer.Len())
		if err != nil {
			return err
		}
		c.Dst, c.Src = append(c.Dst, mirror), append(c.Src, *buffer)
		*buffer = mirror
	}
	return nil
}
