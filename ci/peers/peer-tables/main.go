// Peer-tables writes the tables that merge-bench generates, for other programs to read.
//
// DIR/left and DIR/right get a Parquet or Arrow file for each worker, and DIR/join.json
// names the keys and the kind of join. The flags mean what they mean to merge-bench:
//
//	peer-tables --dataset orders-lineitem --num-workers 8 --chunk-size 7.5e6 --dir tables
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"

	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/harness"
)

const name = "peer-tables"

func main() { cli.Main(name, run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	g := generate.Spec{Workers: 1, Match: 0.3, PayloadColumns: 1}
	rows, seed, format := int64(1_000_000), int64(42), "parquet"
	var rightRows int64
	var dir, named string
	f := cli.NewFlags(name, "\nWrites the tables that merge-bench generates with the same flags.")
	f.Text(&dir, "dir", "", "a new or empty `FOLDER` for the files")
	f.Choice(&format, "format", "", "`NAME` of the files' format: parquet or arrow", "parquet", "arrow")
	f.Between(&g.Workers, "num-workers", "", 1, harness.MaxWorkers, "`N` workers, and files of each table")
	f.Choice(&named, "dataset", "", "`NAME` of a dataset", dataset.Names...)
	f.Count(&rows, "chunk-size", "c", 0, "`N` rows for each worker in each table, or in a dataset's large one")
	f.Count(&g.Rows, "left-chunk-size", "", 0, "`N` rows for each worker in the left table")
	f.Count(&rightRows, "right-chunk-size", "", 0, "`N` rows for each worker in the right table")
	f.Fraction(&g.Match, "frac-match", "", "`FRACTION` of the right rows that match")
	cli.Value(f, &g.Keys, "keys", "", "dense", "`SHAPE` of the keys", generate.ParseShape)
	f.Count(&seed, "seed", "", 0, "`N` that fixes the random choices")
	if err := f.Parse(args, stdout, stderr); err != nil {
		return err
	}
	if !f.Changed("left-chunk-size") {
		g.Rows = rows
	}
	if !f.Changed("right-chunk-size") {
		rightRows = rows
	}
	g.RightRows, g.Seed = &rightRows, uint64(seed)

	tables, err := generated(g)
	if named != "" {
		if flag := f.FirstGiven("left-chunk-size", "right-chunk-size", "frac-match", "keys"); flag != "" {
			return exit.Errorf(exit.BadInput, "--dataset cannot go with --%s; drop one of them", flag)
		}
		tables, err = fromDataset(dataset.Spec{Name: named, Rows: rows, Workers: g.Workers, Seed: g.Seed})
	}
	if err != nil {
		return exit.Wrap(exit.BadInput, err)
	}
	if entries, _ := os.ReadDir(dir); dir == "" || len(entries) > 0 {
		return exit.Errorf(exit.BadInput, "--dir must name a new or empty folder")
	}
	return write(ctx, tables, dir, format)
}

func write(ctx context.Context, tables pair, dir, format string) error {
	pool, err := memory.NewPool(memory.Options{})
	if err != nil {
		return err
	}
	defer pool.Close()
	writeTable := map[string]writer{"parquet": writeParquet, "arrow": writeArrow}[format]
	for side, folder := range []string{"left", "right"} {
		parts := make([]records, tables.workers)
		for rank := range parts {
			parts[rank] = tables.records(ctx, pool, side, rank)
		}
		if err := writeTable(filepath.Join(dir, folder), tables.schemas[side], parts); err != nil {
			return err
		}
	}
	join, err := json.Marshal(map[string]string{
		"left_on": tables.join.LeftOn[0], "right_on": tables.join.RightOn[0], "how": tables.join.Kind.String(),
	})
	return cmp.Or(err, os.WriteFile(filepath.Join(dir, "join.json"), join, 0o666))
}
