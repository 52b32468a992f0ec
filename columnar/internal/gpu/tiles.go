package gpu

import "github.com/shufflebench/shufflebench/columnar/internal/backend"

// The limits of index.cuh.
const (
	indexTile = 1 << 13
	maxGroups = 2048
)

// tile is Tile of index.cuh.
type tile struct {
	entry      uint64
	row        uint32
	rows, role uint16
}

// A batch is partitions that are indexed and then joined together. Batches
// take turns in one buffer, so the index costs a fraction of its whole size.
type batch struct {
	firstTile, tiles       int
	firstBound, partitions int
	entries                int64
}

// A tiling cuts both sides' partitions into tiles, and those into batches.
type tiling struct {
	tiles []tile
	// bounds has, for each batch, where the build and the probe tiles of each
	// partition start, and where the last end, counting from its first tile.
	bounds  []uint32
	batches []batch
}

// cut leaves out the partitions in which a side is empty.
func (t *tiling) cut(job *backend.Match, batchEntries int64) {
	t.tiles, t.bounds, t.batches = t.tiles[:0], t.bounds[:0], t.batches[:0]
	var open *batch
	for partition, build := range job.Build.Partitions {
		probe := job.Probe.Partitions[partition]
		if len(build) == 0 || len(probe) == 0 {
			continue
		}
		if open == nil || open.entries >= batchEntries {
			t.batches = append(t.batches, batch{firstTile: len(t.tiles), firstBound: len(t.bounds)})
			open, t.bounds = &t.batches[len(t.batches)-1], append(t.bounds, 0)
		}
		for role, spans := range [2][]backend.Span{build, probe} {
			for _, span := range spans {
				for done := uint32(0); done < span.Rows; done += indexTile {
					rows := min(span.Rows-done, indexTile)
					t.tiles = append(t.tiles, tile{uint64(open.entries), span.Start + done, uint16(rows), uint16(role)})
					open.entries += int64(rows+7) &^ 7 // the next starts on a sector
					open.tiles++
				}
			}
			t.bounds = append(t.bounds, uint32(open.tiles))
		}
		open.partitions++
	}
}

// largest gives the most that any batch has of each thing.
func (t *tiling) largest() (most batch) {
	for _, b := range t.batches {
		most.tiles, most.partitions, most.entries = max(most.tiles, b.tiles), max(most.partitions, b.partitions), max(most.entries, b.entries)
	}
	return most
}
