package columnar

import (
	"errors"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// A stager implements [packed.Stager].
type stager struct {
	steps
	tables []keyedTable
}

func acceptForStaging(table *Table) error {
	if slices.ContainsFunc(table.Buffers(), memory.Buffer.OnDevice) {
		return errors.New("it is in GPU memory, and a merge in rounds starts from host memory")
	}
	return table.validate()
}

func (s *stager) Shapes() []packed.Shape { return shapesOf(s.tables) }

func (s *stager) CopyIn(c packed.Copies) error {
	return s.engine.backend.Transfer(backend.HostToEngine, c.Dst, c.Src)
}

func (s *stager) CopyOut(c packed.Copies) error {
	return s.engine.backend.Transfer(backend.EngineToHost, c.Dst, c.Src)
}

func (s *stager) Chunk(table int, from, to int64) (packed.Packer, packed.Copies, error) {
	input := s.tables[table]
	view, textBase := input.slice(from, to)
	loaded, copies, err := s.Mirror(view, s.engine.pool)
	if err != nil {
		return nil, copies, err
	}
	p := newPacker(s.engine, keyedTable{Table: loaded, keys: input.keys})
	return &chunkPacker{packer: p, textBase: textBase}, copies, nil
}

// Mirror allocates a table of the same shape in pool, and lists the copies that fill it.
func (steps) Mirror(table *Table, pool *memory.Pool) (mirror *Table, copies packed.Copies, err error) {
	mirror = NewTable(pool, table.Rows)
	mirror.Columns = slices.Clone(table.Columns)
	for i := range mirror.Columns {
		c := &mirror.Columns[i]
		if err := copies.Mirror(mirror.Allocate, &c.Validity, &c.Offsets, &c.Values); err != nil {
			mirror.Release()
			return nil, packed.Copies{}, err
		}
	}
	return mirror, copies, nil
}

// slice views rows [from, to) of a table in host memory, where from is a multiple of 8.
// Each column's offsets still start at its entry of textBase, and not at 0.
func (t *Table) slice(from, to int64) (view *Table, textBase []int64) {
	view, textBase = &Table{Rows: to - from, Columns: slices.Clone(t.Columns)}, make([]int64, len(t.Columns))
	cut := func(buffer *memory.Buffer, start, end int64) {
		if buffer.Len() > 0 {
			*buffer = buffer.Slice(start, end-start)
		}
	}
	for i := range view.Columns {
		c := &view.Columns[i]
		cut(&c.Validity, from/8, (to+7)/8)
		switch width := int64(c.width()); {
		case width == Bit:
			cut(&c.Values, from/8, (to+7)/8)
		case width != Variable:
			cut(&c.Values, from*width, to*width)
		case to > from:
			offsets := memory.View[int64](c.Offsets)
			textBase[i] = offsets[from]
			cut(&c.Values, offsets[from], offsets[to])
			cut(&c.Offsets, from*8, offsetBytes(to))
		}
	}
	return view, textBase
}

// A chunkPacker is a packer that owns its one table, a copy of a slice.
type chunkPacker struct {
	*packer
	textBase []int64
}

// Count comes first after the copy, and so is what makes the offsets start at 0.
func (c *chunkPacker) Count(buckets int, seed uint64) ([][]uint32, error) {
	for i, base := range c.textBase {
		if base != 0 {
			if err := c.engine.backend.Rebase(c.tables[0].Columns[i].Offsets, base); err != nil {
				return nil, err
			}
		}
	}
	c.textBase = nil
	return c.packer.Count(buckets, seed)
}

func (c *chunkPacker) Release() {
	c.tables[0].Release()
	c.packer.Release()
}
