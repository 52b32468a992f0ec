package main

import (
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/joinkind"
	"github.com/shufflebench/shufflebench/internal/packed"
)

func (o *options) defineWire(b *cli.Benchmark) {
	b.Section("Sending less (see docs/reference/sending-less.md)")
	o.Batches = 1
	b.Between(&o.Batches, "batches", "", 1, packed.MaxBatches(2),
		"exchange in `N` batches, and join each while the next travels")
	b.Switch(&o.BloomFilter, "bloom-filter", "",
		"send only those rows of one table that may have a partner in the other")
	b.Switch(&o.Compress, "compress", "", "bit-pack the columns that are sent, where that makes them smaller")
	b.Newer("batches", "bloom-filter", "compress")
}

// checkFilter refuses a Bloom filter where it could drop no row that is sent.
func (o *options) checkFilter() error {
	switch keeps := joinkind.Of(o.Join.Kind); {
	case !o.BloomFilter:
	case o.ShuffleOnly:
		return errors.New("--bloom-filter drops the rows that a join does not need, and --shuffle-only has no join; " +
			"drop one of them")
	case !keeps.MayFilter(joinkind.Left) && !keeps.MayFilter(joinkind.Right):
		return fmt.Errorf("--bloom-filter cannot do --how %s, which outputs the unmatched rows of both tables; "+
			"drop --bloom-filter", o.Join.Kind)
	case o.Broadcast:
		return errors.New("--bloom-filter keeps rows of the large table from being sent, " +
			"and --broadcast-join sends none of them; drop one of the two")
	}
	return nil
}
