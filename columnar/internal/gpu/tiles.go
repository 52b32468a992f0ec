package gpu

import "github.com/shufflebench/shufflebench/columnar/internal/backend"

// The limits of index.cuh.
const (
	indexTile = 1 << 13
	maxGroups = 2048
	tileBytes = 16
)

// stretch is Stretch of index.cu.
type stretch struct {
	entry                      uint64
	row, rows, firstTile, role uint32
}

// A batch is partitions that are indexed and then joined together. Batches
// take turns in one buffer, so the index costs a fraction of its whole size.
type batch struct {
	firstTile, tiles       int
	firstBound, partitions int
	entries                int64
}

// A tiling counts the tiles of both sides' partitions, and puts them in batches.
// A kernel lists them, since the GPU would stand idle while the host did.
type tiling struct {
	stretches []stretch
	tiles     int
	// bounds has, for each batch, where the build and the probe tiles of each
	// partition start, and where the last end, counting from its first tile.
	bounds  []uint32
	batches []batch
}

// cut leaves out the partitions in which a side is empty.
func (t *tiling) cut(job *backend.Match, batchEntries int64) {
	*t = tiling{stretches: t.stretches[:0], bounds: t.bounds[:0], batches: t.batches[:0]}
	var open *batch
	for partition, build := range job.Build.Partitions {
		probe := job.Probe.Partitions[partition]
		if len(build) == 0 || len(probe) == 0 {
			continue
		}
		if open == nil || open.entries >= batchEntries {
			t.batches = append(t.batches, batch{firstTile: t.tiles, firstBound: len(t.bounds)})
			open, t.bounds = &t.batches[len(t.batches)-1], append(t.bounds, 0)
		}
		for role, spans := range [2][]backend.Span{build, probe} {
			for _, span := range spans {
				t.stretches = append(t.stretches, stretch{uint64(open.entries), span.Start, span.Rows, uint32(t.tiles), uint32(role)})
				open.entries += int64(span.Rows+7) &^ 7 // the next starts on a sector
				t.tiles += blocksFor(int64(span.Rows), indexTile)
				open.tiles = t.tiles - open.firstTile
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
