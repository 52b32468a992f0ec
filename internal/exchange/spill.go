package exchange

import (
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// A Spill holds tables that are too large for an engine's memory, split by key into
// rounds that each fit, and collects the rounds' output. All of it waits in host memory.
// While the caller works on one round, the next is copied in and the last one's output
// is copied out. T is the engine's type of table.
type Spill[T releaser] struct {
	stager     packed.Stager[T]
	shapes     []packed.Shape
	pool, host *memory.Pool
	rounds     int
	chunks     [][]*packed.Table // by table; each chunk has a piece for every round

	round    int             // that is on its way in
	arriving []*packed.Table // that round's rows
	in, out  asyncCopier
	output   []T
}

type releaser interface{ Release() }

func releaseAll[T releaser](all []T) {
	for _, one := range all {
		one.Release()
	}
}

// SpillOptions say how to spill.
type SpillOptions struct {
	Rounds int
	// Pool is the engine's. The rounds and the output wait in Host. For a GPU's copies
	// to overlap its work, Host and the input must be pinned.
	Pool, Host *memory.Pool
}

// NewSpill splits the stager's tables into rounds. Equal keys fall in the same round
// on every rank.
func NewSpill[T releaser](stager packed.Stager[T], o SpillOptions) (*Spill[T], error) {
	if o.Rounds < 1 || o.Rounds > packed.MaxBuckets {
		return nil, fmt.Errorf("a merge can have 1 to %d rounds, not %d: raise the memory limit",
			packed.MaxBuckets, o.Rounds)
	}
	if o.Host == nil || o.Host.Kind() != memory.Host && o.Host.Kind() != memory.Pinned {
		return nil, errors.New("spilling needs a pool of host memory")
	}
	s := &Spill[T]{
		stager: stager, shapes: stager.Shapes(), pool: o.Pool, host: o.Host, rounds: o.Rounds,
		in:  asyncCopier{transfer: stager.CopyIn, syncEngine: stager.Sync},
		out: asyncCopier{transfer: stager.CopyOut, syncEngine: stager.Sync},
	}
	err := s.split()
	if err == nil {
		err = s.prefetch()
	}
	if err != nil {
		s.Release()
		return nil, err
	}
	return s, nil
}

// prefetch starts to copy the next round in. Each chunk's piece for that round becomes
// a piece of the round's table, as if the chunks were ranks.
func (s *Spill[T]) prefetch() error {
	if s.round == s.rounds {
		return nil
	}
	var copies packed.Copies
	for table, chunks := range s.chunks {
		sizes := make([]int64, len(chunks))
		for i, chunk := range chunks {
			sizes[i] = chunk.PieceRows(s.round)
		}
		rows, err := packed.New(s.pool, s.shapes[table].Columns, sizes)
		if err != nil {
			return err
		}
		s.arriving = append(s.arriving, rows)
		for column := range rows.Columns {
			if !rows.Columns[column].HasText {
				continue
			}
			for i, chunk := range chunks {
				sizes[i] = chunk.ColumnPiece(column, s.round).Text.Len()
			}
			if err := rows.AllocateText(column, sizes); err != nil {
				return err
			}
		}
		for i, chunk := range chunks {
			copies.Add(packed.Copies{Dst: rows.Piece(i), Src: chunk.Piece(s.round)})
		}
	}
	return s.in.copyAsync(copies, nil)
}

// Next returns the next round's tables in the engine's memory, for the caller to
// release. It can be called once for each round.
func (s *Spill[T]) Next() (tables []T, err error) {
	if s.round == s.rounds {
		return nil, fmt.Errorf("all %d rounds have been taken", s.rounds)
	}
	if err := s.in.wait(); err != nil {
		return nil, err
	}
	arrived := s.arriving
	defer releaseAll(arrived) // those that were not unpacked
	s.arriving = nil
	s.round++
	if err := s.prefetch(); err != nil {
		return nil, err
	}
	for _, rows := range arrived {
		table, err := s.stager.Unpack(rows)
		if err != nil {
			releaseAll(tables)
			return nil, err
		}
		tables = append(tables, table)
	}
	if err := s.stager.Sync(); err != nil {
		releaseAll(tables)
		return nil, err
	}
	return tables, nil
}

// Store takes over a round's output, and starts to copy it to host memory.
func (s *Spill[T]) Store(tables []T) error {
	var copies packed.Copies
	for _, table := range tables {
		stored, more, err := s.stager.Mirror(table, s.host)
		if err != nil {
			releaseAll(tables)
			return err
		}
		s.output = append(s.output, stored)
		copies.Add(more)
	}
	return s.out.copyAsync(copies, func() { releaseAll(tables) })
}

// Drain waits until no copy is under way.
func (s *Spill[T]) Drain() error { return errors.Join(s.in.wait(), s.out.wait()) }

// Output waits for what was stored, and returns it for the caller to release.
func (s *Spill[T]) Output() ([]T, error) {
	if err := s.out.wait(); err != nil {
		return nil, err
	}
	output := s.output
	s.output = nil
	return output, nil
}

// Moved returns the bytes copied so far into and out of the engine's memory.
func (s *Spill[T]) Moved() (in, out int64) { return s.in.bytes, s.out.bytes }

// Release waits for copies under way, and frees all that was not handed out.
func (s *Spill[T]) Release() {
	_ = s.Drain() // nothing will read what they wrote
	releaseAll(s.arriving)
	for _, chunks := range s.chunks {
		releaseAll(chunks)
	}
	releaseAll(s.output)
	s.output = nil
}
