package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/dataset"
)

func (o *options) defineDataset(b *cli.Benchmark) {
	b.Choice(&o.dataset, "dataset", "", "`NAME` of a pair of tables and their join: dbbench-q1 to dbbench-q5, or "+
		"orders-lineitem; -c gives the large table's rows for each worker", dataset.Names...)
	b.Newer("dataset")
}

// finishDataset takes the join from the dataset, and refuses the flags that would change it or its tables.
func (o *options) finishDataset(b *cli.Benchmark) error {
	// The keys and the kind of join do not depend on the size.
	set, err := dataset.New(dataset.Spec{Name: o.dataset, Workers: 1})
	if err != nil {
		return err
	}
	refuse := func(because, cure string, flags ...string) error {
		if flag := b.FirstGiven(flags...); flag != "" {
			return fmt.Errorf("--dataset %s %s, so it cannot go with --%s; %s", o.dataset, because, flag, cure)
		}
		return nil
	}
	const dropOne = "drop one of them"
	err = cmp.Or(
		refuse("makes its own tables", dropOne, slices.Concat([]string{"left", "right"}, dialectFlags)...),
		refuse("sizes both its tables", "give the large one's rows with --chunk-size",
			slices.Concat(rowsFlags[:], chunksFlags[:])...),
		refuse("has its own keys and columns", dropOne, slices.Concat(shapeFlags, columnFlags)...))
	if err == nil && o.Join.Kind != set.Join.Kind {
		err = refuse("fixes the kind of join as "+set.Join.Kind.String(), "drop --how", "how")
	}
	o.Join.Kind, o.Join.LeftOn, o.Join.RightOn = set.Join.Kind, set.Join.LeftOn, set.Join.RightOn
	o.Dataset = &dataset.Spec{Name: o.dataset, Rows: o.sizes.chunkSize, Seed: o.Generated.Seed}
	o.sizes.rows = [2]int64{o.sizes.chunkSize, o.sizes.chunkSize} // so that the run records chunk-size alone
	return err
}
