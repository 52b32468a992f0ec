package columnar

import (
	"github.com/shufflebench/shufflebench/columnar/internal/backend"
	"github.com/shufflebench/shufflebench/internal/packed"
)

// A packer implements [packed.Packer].
type packer struct {
	engine *Engine
	tables []keyedTable
	// scratch holds the keys' words from Count to Scatter.
	scratch    *Table
	routed     []backend.Routed
	histograms []backend.Histogram
}

func newPacker(e *Engine, tables ...keyedTable) *packer {
	return &packer{engine: e, tables: tables, scratch: NewTable(e.pool, 0)}
}

func (p *packer) Shapes() []packed.Shape { return shapesOf(p.tables) }
func (p *packer) Sync() error            { return p.engine.backend.Sync() }
func (p *packer) Release()               { p.scratch.Release() }

func (p *packer) Partitions(rows int64, destinations int) int {
	return p.engine.backend.Partitions(rows, destinations)
}

func (p *packer) Count(buckets int, seed uint64) (counts [][]uint32, err error) {
	p.routed = make([]backend.Routed, len(p.tables))
	for i, table := range p.tables {
		words, err := p.engine.words(table.keys.read(table.Table), p.scratch)
		if err != nil {
			return nil, err
		}
		p.routed[i] = backend.Routed{Words: words, Buckets: buckets, Seed: seed}
	}
	if p.histograms, err = p.engine.backend.Count(p.routed...); err != nil {
		return nil, err
	}
	for _, histogram := range p.histograms {
		counts = append(counts, histogram.Rows)
	}
	return counts, nil
}

func (p *packer) Scatter(table int, to packed.Target) (packed.Strings, error) {
	s := newScatter(p.engine, p.tables[table].Table, to)
	if err := s.moveRows(p.routed[table], p.histograms[table]); err != nil {
		s.Release()
		return nil, err
	}
	return s, nil
}
