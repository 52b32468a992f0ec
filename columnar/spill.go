package columnar

import (
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

// A Spill holds two tables that are too large for an engine's memory, split by
// key into rounds that each fit, and collects the rounds' output. All of it
// waits in host memory. While the caller joins one round, the next is copied in
// and the last one's output is copied out.
type Spill struct {
	engine *Engine
	host   *memory.Pool
	rounds int
	chunks [2][]*parcel // each with a piece per round
	nulls  [2][]bool

	round    int        // that is on its way in
	arriving [2]*parcel // that round's rows
	in, out  courier
	output   []*Table
}

// spillSeed makes the choice of round independent of that of rank.
const spillSeed = 0x2545f4914f6cdd1d

// Spill splits two tables in host memory into rounds, which wait in the host
// pool. For a GPU's copies to overlap its work, the tables and that pool must be
// pinned. Equal keys fall in the same round on every rank.
func (e *Engine) Spill(left, right *Table, join Join, rounds int, host *memory.Pool) (*Spill, error) {
	if rounds < 1 || rounds > backend.MaxBuckets {
		return nil, fmt.Errorf("a merge can have 1 to %d rounds, not %d: raise the memory limit", backend.MaxBuckets, rounds)
	}
	if host == nil || onDevice(host) {
		return nil, errors.New("spilling needs a pool of host memory")
	}
	tables := [2]*Table{left, right}
	plan, err := join.planTables(tables)
	if err != nil {
		return nil, err
	}
	s := &Spill{
		engine: e, host: host, rounds: rounds,
		in: courier{backend: e.backend, way: backend.In}, out: courier{backend: e.backend, way: backend.Out},
	}
	if err = s.split(plan, tables); err == nil {
		err = s.fetch()
	}
	if err != nil {
		s.Release()
		return nil, err
	}
	return s, nil
}

// fetch starts to copy the next round in.
func (s *Spill) fetch() error {
	if s.round == s.rounds {
		return nil
	}
	var dst, src []memory.Buffer
	for side, chunks := range s.chunks {
		sizes := func(bounds func(*parcel) []int64) []int64 {
			sizes := make([]int64, len(chunks))
			for i, chunk := range chunks {
				sizes[i] = bounds(chunk)[s.round+1] - bounds(chunk)[s.round]
			}
			return sizes
		}
		inbox, err := newParcel(s.engine.pool, chunks[0].fields(), s.nulls[side], sizes(func(p *parcel) []int64 { return p.bounds }))
		if err != nil {
			return err
		}
		s.arriving[side] = inbox
		for c := range inbox.columns {
			if inbox.columns[c].width == Variable {
				if err := inbox.allocateText(c, sizes(func(p *parcel) []int64 { return p.columns[c].textBounds })); err != nil {
					return err
				}
			}
		}
		for i, chunk := range chunks {
			dst, src = append(dst, inbox.piece(i)...), append(src, chunk.piece(s.round)...)
		}
	}
	return s.in.start(dst, src, nil)
}

// Next gives the next round's tables in the engine's memory, for the caller to
// release. It can be called once for each round.
func (s *Spill) Next() (left, right *Table, err error) {
	if s.round == s.rounds {
		return nil, nil, fmt.Errorf("all %d rounds have been taken", s.rounds)
	}
	if err := s.in.wait(); err != nil {
		return nil, nil, err
	}
	l, r := s.arriving[leftSide], s.arriving[rightSide]
	s.arriving = [2]*parcel{}
	s.round++
	if err := errors.Join(s.fetch(), s.engine.unpack(l), s.engine.unpack(r), s.engine.backend.Sync()); err != nil {
		l.release()
		r.release()
		return nil, nil, err
	}
	return l.owner, r.owner, nil
}

// Store takes over a round's output, and starts to copy it to host memory.
func (s *Spill) Store(tables []*Table) error {
	release := func() {
		for _, table := range tables {
			table.Release()
		}
	}
	var dst, src []memory.Buffer
	for _, table := range tables {
		stored := NewTable(s.host, table.Rows)
		s.output = append(s.output, stored)
		for _, column := range table.Columns {
			for _, buffer := range []*memory.Buffer{&column.Validity, &column.Offsets, &column.Values} {
				twin, err := stored.Allocate(buffer.Len())
				if err != nil {
					release()
					return err
				}
				dst, src, *buffer = append(dst, twin), append(src, *buffer), twin
			}
			stored.Columns = append(stored.Columns, column)
		}
	}
	return s.out.start(dst, src, release)
}

// Output waits for what was stored, and gives it for the caller to release.
func (s *Spill) Output() ([]*Table, error) {
	if err := s.out.wait(); err != nil {
		return nil, err
	}
	output := s.output
	s.output = nil
	return output, nil
}

// Moved gives the bytes copied so far into and out of the engine's memory.
func (s *Spill) Moved() (in, out int64) { return s.in.bytes, s.out.bytes }

// Release waits for copies under way, and frees all that was not handed out.
func (s *Spill) Release() {
	_, _ = s.in.wait(), s.out.wait() // nothing will read what they wrote
	for side := range s.chunks {
		s.arriving[side].release()
		for _, chunk := range s.chunks[side] {
			chunk.release()
		}
	}
	for _, table := range s.output {
		table.Release()
	}
	s.output = nil
}
