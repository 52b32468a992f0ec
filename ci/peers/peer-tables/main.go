// Peer-tables writes the tables that merge-bench generates, for ci/peers/run.py.
// Each column of all ranks becomes one file of raw int64s, such as left_key.
package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"

	"github.com/shufflebench/shufflebench/columnar"
	"github.com/shufflebench/shufflebench/columnar/generate"
	"github.com/shufflebench/shufflebench/columnar/memory"
)

func main() {
	log.SetFlags(0)
	spec := generate.Spec{PayloadColumns: 1}
	flag.Int64Var(&spec.Rows, "chunk-size", 0, "rows for each worker in each table")
	flag.IntVar(&spec.Workers, "num-workers", 1, "workers")
	flag.Float64Var(&spec.Match, "frac-match", 0, "fraction of the right rows that match")
	flag.Uint64Var(&spec.Seed, "seed", 0, "seed")
	flag.StringVar((*string)(&spec.Keys), "keys", "dense", "shape of the keys, other than string")
	dir := flag.String("dir", "", "an empty folder for the files")
	flag.Parse()
	if err := write(spec, *dir); err != nil {
		log.Fatal("peer-tables: ", err)
	}
}

func write(spec generate.Spec, dir string) error {
	if err := spec.Validate(); err != nil {
		return err
	}
	if shape, _ := generate.ParseShape(string(spec.Keys)); shape == "string" {
		return errors.New("the peers take int64 keys: use dense, sparse, zipf:S or duplicates:K")
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return errors.New("-dir must name an empty folder")
	}
	pool, err := memory.NewPool(memory.Options{})
	if err != nil {
		return err
	}
	defer pool.Close()
	for rank := range spec.Workers {
		left, right, err := spec.Tables(pool, rank)
		if err != nil {
			return err
		}
		for side, table := range map[string]*columnar.Table{"left": left, "right": right} {
			for _, column := range table.Columns {
				if err := appendTo(filepath.Join(dir, side+"_"+column.Field.Name), column.Values.Bytes()); err != nil {
					return err
				}
			}
			table.Release()
		}
	}
	return nil
}

func appendTo(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
