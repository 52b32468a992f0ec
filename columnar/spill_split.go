package columnar

import (
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// A chunk is consecutive rows of an input, on their way into the engine.
type chunk struct {
	side     int
	from, to int64
	table    *Table
	textBase []int64 // by column: what its offsets start at
}

// split streams both tables through the engine, a round's worth of rows at a
// time: while one chunk is scattered by round, the next is copied in and the
// last is copied out.
func (s *Spill) split(plan *joinPlan, tables [2]*Table) error {
	var chunks []*chunk
	for side, table := range tables {
		if err := table.validate(); err != nil {
			return fmt.Errorf("the %s table: %w", sideNames[side], err)
		}
		for _, buffer := range table.Buffers() {
			if buffer.OnDevice() {
				return fmt.Errorf("the %s table is in GPU memory, and a merge in rounds starts from host memory", sideNames[side])
			}
		}
		for i := range table.Columns {
			s.nulls[side] = append(s.nulls[side], table.Columns[i].Validity.Len() > 0)
		}
		// Few, large chunks make few, large copies when a round is fetched.
		share := float64(table.Bytes()) / float64(tables[leftSide].Bytes()+tables[rightSide].Bytes()+1)
		step := (table.Rows/int64(float64(s.rounds)*share+1) + 64) &^ 63 // so that bitmaps split between words
		if step > backend.MaxRows {
			return fmt.Errorf("the %s table has too many rows for %d rounds: use more", sideNames[side], s.rounds)
		}
		for from := int64(0); from == 0 || from < table.Rows; from += step {
			chunks = append(chunks, &chunk{side: side, from: from, to: min(from+step, table.Rows)})
		}
	}
	defer func() {
		_ = s.in.wait() // only after an error is a copy still under way
		for _, c := range chunks {
			c.table.Release()
		}
	}()
	if err := s.load(chunks[0], tables); err != nil {
		return err
	}
	for i, c := range chunks {
		err := s.in.wait()
		if err == nil && i+1 < len(chunks) {
			err = s.load(chunks[i+1], tables)
		}
		if err == nil {
			err = s.scatterChunk(c, plan)
		}
		if err != nil {
			return err
		}
	}
	return s.out.wait()
}

// load starts to copy a chunk in.
func (s *Spill) load(c *chunk, tables [2]*Table) error {
	c.table = NewTable(s.engine.pool, c.to-c.from)
	var dst, src []memory.Buffer
	var failed error
	twin := func(buffer memory.Buffer, from, to int64) memory.Buffer {
		if buffer.Len() == 0 || failed != nil {
			return memory.Buffer{}
		}
		var copied memory.Buffer
		copied, failed = c.table.Allocate(to - from)
		dst, src = append(dst, copied), append(src, buffer.Slice(from, to-from))
		return copied
	}
	for _, column := range tables[c.side].Columns {
		var base int64
		column.Validity = twin(column.Validity, c.from/8, (c.to+7)/8)
		switch width := int64(column.width()); {
		case width == Bit:
			column.Values = twin(column.Values, c.from/8, (c.to+7)/8)
		case width != Variable:
			column.Values = twin(column.Values, c.from*width, c.to*width)
		case c.to > c.from:
			offsets := memory.View[int64](column.Offsets)
			base = offsets[c.from]
			column.Values = twin(column.Values, base, offsets[c.to])
			column.Offsets = twin(column.Offsets, c.from*8, offsetBytes(c.to))
		}
		c.table.Columns, c.textBase = append(c.table.Columns, column), append(c.textBase, base)
	}
	if failed != nil {
		return failed
	}
	return s.in.start(dst, src, nil)
}

// scatterChunk splits a chunk by round, and starts to copy it out.
func (s *Spill) scatterChunk(c *chunk, plan *joinPlan) (err error) {
	e := s.engine
	defer c.table.Release()
	for i, base := range c.textBase {
		if base != 0 {
			if err := e.backend.Rebase(c.table.Columns[i].Offsets, base); err != nil {
				return err
			}
		}
	}
	job := backend.Scatter{Routed: backend.Routed{Buckets: s.rounds, Seed: spillSeed}}
	if job.Words, err = e.words(plan.read(c.side, c.table), c.table); err != nil {
		return err
	}
	histograms, err := e.backend.Count(job.Routed)
	if err != nil {
		return err
	}
	job.Histogram = histograms[0]
	rows := make([]int64, s.rounds)
	for round, n := range job.Histogram.Rows {
		rows[round] = int64(n)
	}
	outbox, err := newParcel(e.pool, c.table.fields(), s.nulls[c.side], rows)
	if err != nil {
		return err
	}
	for _, start := range outbox.bounds[:s.rounds] {
		job.Starts = append(job.Starts, uint32(start))
	}
	if err := errors.Join(e.scatter(scattering{table: c.table, job: job, outbox: outbox}), e.backend.Sync()); err != nil {
		outbox.release()
		return err
	}
	stored, dst, src, err := outbox.twin(s.host)
	s.chunks[c.side] = append(s.chunks[c.side], stored)
	if err != nil {
		outbox.release()
		return err
	}
	return s.out.start(dst, src, outbox.release)
}
