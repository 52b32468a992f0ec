package parquetfile

import (
	"cmp"
	"fmt"
	"os"

	"github.com/apache/arrow/go/v15/parquet"

	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
)

// eachChunk calls use for each of the given flat columns in one row group.
func (f *File) eachChunk(block int, columns []int, use func(i int, c *chunk) error) error {
	in, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer in.Close()
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	for i, column := range columns {
		if err := use(i, f.chunk(in, block, f.leaves[column], s)); err != nil {
			return fmt.Errorf("column %q, row group %d: %w", f.fields[column].Name, block, err)
		}
	}
	return nil
}

// Read decodes rows [from, to) of the given flat columns in one row group. It reads
// only the pages that hold them. INT96 stays as it is, for [FromInt96].
func (f *File) Read(block int, columns []int, from, to int64) ([]vector.Vector, error) {
	vectors := make([]vector.Vector, len(columns))
	return vectors, f.eachChunk(block, columns, func(i int, c *chunk) (err error) {
		var text vector.Size
		if c.decoder.width == vector.Variable { // growing to an unknown size would take twice the memory
			ahead := *c
			if text, err = ahead.measure(from, to); err != nil {
				return err
			}
		}
		stored, err := c.read(from, to, text.Bytes)
		if err == nil {
			vectors[i], err = f.toLogical(stored, columns[i], new([]byte))
		}
		return err
	})
}

// Scan decodes what Read would of one column, but hands it to visit in small batches,
// each valid until visit returns. An error of visit's is returned as it is.
func (f *File) Scan(block, column int, from, to int64, visit func(batch vector.Vector) error) error {
	var visitErr error
	err := f.eachChunk(block, []int{column}, func(_ int, c *chunk) error {
		return c.scan(from, to, func(stored vector.Vector) error {
			batch, err := f.toLogical(stored, column, &c.converted)
			if err != nil {
				return err
			}
			visitErr = visit(batch)
			return visitErr
		})
	})
	return cmp.Or(visitErr, err)
}

// Measure returns the sizes of what Read would.
func (f *File) Measure(block int, columns []int, from, to int64) ([]vector.Size, error) {
	sizes := make([]vector.Size, len(columns))
	return sizes, f.eachChunk(block, columns, func(i int, c *chunk) (err error) {
		sizes[i], err = c.measure(from, to)
		return err
	})
}

func (f *File) physicalType(column int) parquet.Type {
	return f.footer.Schema.Column(f.leaves[column]).PhysicalType()
}

// IsInt96 reports whether a flat column holds the timestamps of Spark, Hive and Impala.
func (f *File) IsInt96(column int) bool { return f.physicalType(column) == parquet.Types.Int96 }

// Dictionary returns the dictionary of a string or binary column's first row
// group, which is empty if it has none.
func (f *File) Dictionary(column int) (dictionary vector.Vector, err error) {
	err = f.eachChunk(0, []int{column}, func(_ int, c *chunk) error {
		_, err := c.measure(0, min(c.rows, 1))
		dictionary, c.decoder.dictionary = c.decoder.dictionary, vector.Vector{} // or the next chunk would reuse it
		return err
	})
	return dictionary, err
}
