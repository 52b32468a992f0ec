package main

import (
	"cmp"
	"context"
	"iter"
	"runtime"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/dataset"
)

// A pair is two tables that are made piece by piece.
type pair struct {
	join    columnar.Join
	schemas [2]*arrow.Schema
	workers int
	// piece makes the nth piece of a rank's share of one side, or nil after the last.
	piece func(pool *memory.Pool, side, rank int, n int64) (*columnar.Table, error)
}

func generated(g generate.Spec) (pair, error) {
	p := pair{
		join:    columnar.Join{LeftOn: []string{"key"}, RightOn: []string{"key"}},
		schemas: [2]*arrow.Schema{g.Schema(), g.Schema()}, workers: g.Workers,
	}
	p.piece = func(pool *memory.Pool, side, rank int, n int64) (*columnar.Table, error) {
		switch {
		case n > 0:
			return nil, nil
		case side == 0:
			return g.Left(pool, rank)
		}
		left, right, err := g.Tables(pool, rank)
		left.Release()
		return right, err
	}
	return p, g.Validate()
}

// pieceRows bounds the memory that a dataset of any size takes here.
const pieceRows = 500_000

func fromDataset(s dataset.Spec) (pair, error) {
	set, err := dataset.New(s)
	if err != nil {
		return pair{}, err
	}
	p := pair{join: set.Join, workers: s.Workers}
	p.schemas = [2]*arrow.Schema{set.Tables[0].Schema(), set.Tables[1].Schema()}
	p.piece = func(pool *memory.Pool, side, rank int, n int64) (*columnar.Table, error) {
		from, to := set.Tables[side].Share(rank, s.Workers)
		if from += n * pieceRows; from >= to {
			return nil, nil
		}
		return set.Tables[side].Make(pool, from, min(from+pieceRows, to), runtime.GOMAXPROCS(0))
	}
	return p, nil
}

type records = iter.Seq2[arrow.Record, error]

// records yields a rank's share of one side.
func (p pair) records(ctx context.Context, pool *memory.Pool, side, rank int) records {
	return func(yield func(arrow.Record, error) bool) {
		for n := int64(0); ; n++ {
			table, err := p.piece(pool, side, rank, n)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				yield(nil, err)
			}
			if table == nil || err != nil {
				return
			}
			for record, err := range table.Records() {
				if !yield(record, err) || err != nil {
					return
				}
			}
			table.Release()
		}
	}
}
