package main

import (
	"fmt"
	"io"
	"strconv"

	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/datagen"
	"github.com/shufflebench/shufflebench/report"
)

var (
	sides = [2]string{"left", "right"}
	// rowsFlags and chunksFlags give the size of one table: ours, and dask-cuda's.
	rowsFlags   = [2]string{"left-chunk-size", "right-chunk-size"}
	chunksFlags = [2]string{"base-chunks", "other-chunks"}
	// shapeFlags are those, besides --chunk-size and --seed, that only the generator's rule obeys.
	shapeFlags = []string{
		rowsFlags[0], rowsFlags[1], chunksFlags[0], chunksFlags[1],
		"frac-match", "keys", "payload-columns", "null-fraction",
	}
)

// sizeFlags holds the flags that size the generated tables.
type sizeFlags struct {
	chunkSize int64
	// rows is each table's, for each worker. It is final once the workers are counted.
	rows [2]int64
	// chunks is each table's size, over all workers, in units of chunkSize; 0 leaves it to rows.
	chunks [2]int64
}

func (o *options) defineGenerated(b *cli.Benchmark) {
	g, s := &o.Generated, &o.sizes
	*g = generate.Spec{Match: 0.3, Keys: "dense", PayloadColumns: 1, Seed: 42}
	s.chunkSize = 1_000_000
	generated := func(*report.Run) bool { return o.Files == nil }
	byRule := func(r *report.Run) bool { return generated(r) && o.Dataset == nil }

	// However the sizes were spelt, a run records one size for equal tables and two for
	// unequal ones. A lone table has a chunk-size, and a right-chunk-size of 0.
	unequal := func(r *report.Run) bool { return generated(r) && !o.OneTable() && s.rows[0] != s.rows[1] }
	b.Section("Generated tables")
	b.Count(&s.chunkSize, "chunk-size", "c", 0, "`N` rows for each worker in each table").
		As(func() string { return strconv.FormatInt(s.rows[0], 10) }).
		When(func(r *report.Run) bool { return generated(r) && !unequal(r) })
	b.Count(&s.rows[0], rowsFlags[0], "", 0, "`N` rows for each worker in the left table, in place of -c").When(unequal)
	b.Count(&s.rows[1], rowsFlags[1], "", 0,
		"`N` rows for each worker in the right table, in place of -c; with --shuffle-only, 0 is no right table").
		When(func(r *report.Run) bool { return unequal(r) || generated(r) && o.OneTable() })
	for side, name := range chunksFlags {
		b.Count(&s.chunks[side], name, "", 0,
			"`N` chunks of -c rows in the whole "+sides[side]+" table (default: one for each worker)").NoParam()
		b.Newer(name, rowsFlags[side])
	}

	b.Fraction(&g.Match, "frac-match", "", "`FRACTION` of the right rows that match a left row").
		When(func(r *report.Run) bool { return byRule(r) && !o.OneTable() })
	cli.Value(b.Flags, &g.Keys, "keys", "", "dense",
		"`SHAPE` of the keys: dense, sparse, string, zipf:S or duplicates:K", generate.ParseShape).When(byRule)
	b.Between(&g.PayloadColumns, "payload-columns", "", 0, 1000, "`N` int64 columns beside the key").When(byRule)
	b.Fraction(&g.NullFraction, "null-fraction", "", "`FRACTION` of both tables' keys that are null").When(byRule)
	cli.Value(b.Flags, &g.Seed, "seed", "", "42", "`N` that fixes the random choices",
		func(text string) (uint64, error) {
			seed, err := cli.ParseCount(text)
			return uint64(seed), err
		}).When(generated)
}

func (o *options) finishGenerated(b *cli.Benchmark) error {
	if name := b.FirstGiven(columnFlags...); name != "" {
		return fmt.Errorf("--%s names columns of files, so it needs --left and --right", name)
	}
	if name := b.FirstGiven(dialectFlags...); name != "" {
		return fmt.Errorf("--%s says how to read text files, so it needs --left and --right", name)
	}
	s := &o.sizes
	for side, name := range rowsFlags {
		if b.Changed(name) {
			b.NoEffect("--"+name+" gives the size of that table", chunksFlags[side])
			s.chunks[side] = 0
		} else {
			s.rows[side] = s.chunkSize
		}
	}
	if b.Changed(rowsFlags[0]) && b.Changed(rowsFlags[1]) {
		b.NoEffect("each table has a size of its own", "chunk-size")
	}

	o.Join.LeftOn, o.Join.RightOn = []string{"key"}, []string{"key"}
	if o.ShuffleOnly && s.rows[1] == 0 && (b.Changed(rowsFlags[1]) || s.rows[0] > 0) {
		o.Join.RightOn = nil
	}
	if b.FirstGiven(rowsFlags[0], chunksFlags[0], chunksFlags[1]) != "" || b.Changed(rowsFlags[1]) && !o.OneTable() {
		o.Generated.RightRows = &s.rows[1]
	}
	return nil
}

// sizeGenerated completes the generated tables for that many workers, and checks them.
func (o *options) sizeGenerated(workers int, stderr io.Writer) error {
	if o.Dataset != nil {
		o.Dataset.Workers = workers
		return datagen.CheckRows(o.Dataset.Rows, workers)
	}
	s := &o.sizes
	for side, chunks := range s.chunks {
		if chunks == 0 {
			continue
		}
		if s.chunkSize > datagen.MaxRows/chunks {
			return fmt.Errorf("--%s times --chunk-size is more than 2^48 rows; lower one of them", chunksFlags[side])
		}
		all := chunks * s.chunkSize
		s.rows[side] = (all + int64(workers) - 1) / int64(workers)
		if all%int64(workers) != 0 {
			fmt.Fprintf(stderr, "%s: --%s: %d rows do not divide among %d workers, so each gets %d\n",
				name, chunksFlags[side], all, workers, s.rows[side])
		}
	}
	o.Generated.Rows, o.Generated.Workers = s.rows[0], workers
	return o.Generated.Validate()
}
