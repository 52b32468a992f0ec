package files

import (
	"cmp"
	"fmt"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/files/internal/parquetfile"
	"github.com/shufflebench/shufflebench/columnar/files/internal/vector"
	"github.com/shufflebench/shufflebench/internal/parallel"
)

// Table returns the rows that [Source.Read] would, as one table that borrows from memory.
func (h *share) Table(memory *parallel.Memory) (_ *columnar.Table, err error) {
	defer keepToOneLine(&err)
	held, err := h.readEstimated()
	if err != nil {
		return nil, err
	}
	table, builders := &columnar.Table{}, make([]*builder, len(h.source.columns))
	for _, at := range h.pieces {
		table.Rows += at.to - at.from
	}
	writers := make([][]writer, len(h.pieces))
	for i, c := range h.source.columns {
		var text int64
		for _, at := range h.pieces {
			text += at.text[i]
		}
		if builders[i], err = newBuilder(c.field, table.Rows, text, memory); err != nil {
			return nil, fmt.Errorf("column %q: %w", c.field.Name, err)
		}
		for p, at := range h.pieces {
			writers[p] = append(writers[p], builders[i].next(at.to-at.from, at.text[i]))
		}
	}
	// A task is a column of a piece of Parquet, or else all columns of a piece.
	type task struct{ piece, column int }
	const all = -1
	var tasks []task
	for p, at := range h.pieces {
		if _, ok := h.source.parts[at.part].file.(*parquetfile.File); !ok || held[p] != nil {
			tasks = append(tasks, task{p, all})
			continue
		}
		for column := range builders {
			tasks = append(tasks, task{p, column})
		}
	}
	err = inParallel(h.threads, len(tasks), func(i int) error {
		p, column := tasks[i].piece, tasks[i].column
		at := h.pieces[p].piece
		return h.source.parts[at.part].guard(func() error {
			if column == all {
				return h.source.writePiece(at, held[p], writers[p])
			}
			return h.source.writeColumn(at, h.source.columns[column], &writers[p][column])
		})
	})
	if err != nil {
		return nil, err
	}
	for _, b := range builders {
		table.Columns = append(table.Columns, b.finish())
	}
	return table, nil
}

// readEstimated reads the pieces whose size is known no other way, and corrects their measure.
func (h *share) readEstimated() ([][]vector.Vector, error) {
	held := make([][]vector.Vector, len(h.pieces))
	return held, inParallel(h.threads, len(h.pieces), func(p int) error {
		at := &h.pieces[p]
		if !at.estimated {
			return nil
		}
		return h.source.parts[at.part].guard(func() (err error) {
			held[p], err = h.source.readPiece(at.piece)
			for i, v := range held[p] {
				if v.Width == vector.Variable {
					at.text[i] = v.Offsets[v.Len()] - v.Offsets[0]
				}
			}
			return err
		})
	})
}

// writePiece writes all columns of a piece, which it reads if vectors is nil.
func (s *Source) writePiece(at piece, vectors []vector.Vector, writers []writer) (err error) {
	if vectors == nil {
		vectors, err = s.readPiece(at)
	}
	for i := 0; i < len(vectors) && err == nil; i++ {
		err = cmp.Or(writers[i].write(vectors[i]), writers[i].close())
	}
	return err
}

// writeColumn writes one column of a piece of a Parquet file.
func (s *Source) writeColumn(at piece, c *column, w *writer) error {
	err := s.parts[at.part].batches(at, c.positions[at.part], func(batch vector.Vector) error {
		batch, err := c.convert(batch, at.part)
		if err != nil {
			return err
		}
		return w.write(batch)
	})
	return cmp.Or(err, w.close())
}
