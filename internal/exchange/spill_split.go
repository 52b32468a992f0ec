package exchange

import (
	"fmt"

	"github.com/shufflebench/shufflebench/internal/packed"
)

// roundSeed makes the choice of round independent of that of rank.
const roundSeed = 0x2545f4914f6cdd1d

// A chunk is consecutive rows of an input, on their way into the engine.
type chunk struct {
	table    int
	from, to int64
	loaded   packed.Packer // nil until its copy has started
}

// split streams all tables through the engine, a round's worth of rows at a time:
// while one chunk is scattered by round, the next is copied in and the last is
// copied out.
func (s *Spill[T]) split() error {
	chunks, err := cutIntoChunks(s.shapes, s.rounds)
	if err != nil {
		return err
	}
	s.chunks = make([][]*packed.Table, len(s.shapes))
	defer func() {
		_ = s.in.wait() // only after an error is a copy still under way
		for _, c := range chunks {
			if c.loaded != nil {
				c.loaded.Release()
			}
		}
	}()
	if err := s.load(&chunks[0]); err != nil {
		return err
	}
	for i := range chunks {
		err := s.in.wait()
		if err == nil && i+1 < len(chunks) {
			err = s.load(&chunks[i+1])
		}
		if err == nil {
			err = s.scatterChunk(chunks[i])
		}
		if err != nil {
			return err
		}
	}
	return s.out.wait()
}

// cutIntoChunks makes about as many chunks as rounds, and at least one of each table.
// Few, large chunks make few, large copies when a round is fetched.
func cutIntoChunks(shapes []packed.Shape, rounds int) (chunks []chunk, err error) {
	var allBytes int64
	for _, shape := range shapes {
		allBytes += shape.Bytes
	}
	for table, shape := range shapes {
		share := float64(shape.Bytes) / float64(allBytes+1)
		step := (shape.Rows/int64(float64(rounds)*share+1) + 64) &^ 63 // so that bitmaps split between words
		if step > packed.MaxRows {
			return nil, fmt.Errorf("a table of %d rows is too long for %d rounds: use more", shape.Rows, rounds)
		}
		for from := int64(0); from == 0 || from < shape.Rows; from += step {
			chunks = append(chunks, chunk{table: table, from: from, to: min(from+step, shape.Rows)})
		}
	}
	return chunks, nil
}

// load starts to copy a chunk in.
func (s *Spill[T]) load(c *chunk) error {
	loaded, copies, err := s.stager.Chunk(c.table, c.from, c.to)
	if err != nil {
		return err
	}
	c.loaded = loaded
	return s.in.copyAsync(copies, nil)
}

// scatterChunk splits a chunk by round, and starts to copy it out.
func (s *Spill[T]) scatterChunk(c chunk) error {
	defer c.loaded.Release()
	counts, err := c.loaded.Count(s.rounds, roundSeed)
	if err != nil {
		return err
	}
	roundRows, starts := make([]int64, s.rounds), make([]uint32, s.rounds)
	var position uint32
	for round, rows := range counts[0] {
		roundRows[round], starts[round] = int64(rows), position
		position += rows
	}
	byRound, err := packed.New(s.pool, s.shapes[c.table].Columns, roundRows)
	if err != nil {
		return err
	}
	if err := scatterAll(c.loaded, packed.Target{Starts: starts, Send: byRound}); err != nil {
		byRound.Release()
		return err
	}
	stored, copies, err := byRound.Mirror(s.host)
	if err != nil {
		byRound.Release()
		return err
	}
	s.chunks[c.table] = append(s.chunks[c.table], stored)
	return s.out.copyAsync(copies, byRound.Release)
}

// scatterAll scatters a packer's one table, of which no row stays.
func scatterAll(packer packed.Packer, to packed.Target) error {
	strings, err := packer.Scatter(0, to)
	if err != nil {
		return err
	}
	defer strings.Release()
	for column := range to.Send.Columns {
		if to.Send.Columns[column].HasText {
			if _, err := strings.Send(column); err != nil {
				return err
			}
		}
	}
	return packer.Sync()
}
