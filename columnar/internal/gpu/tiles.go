package gpu

import "github.com/shufflebench/shufflebench/columnar/internal/backend"

// The limits of index.cuh.
const (
	indexTile = 1 << 13
	maxGroups = 2048
	tileBytes = 16
)

// A tiledSpan is a [backend.Span] with its first entry and its first tile. It
// mirrors TiledSpan in index.cu.
type tiledSpan struct {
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
	spans []tiledSpan
	tiles int
	// bounds has, for each batch, where the build and the probe tiles of each
	// partition start, and where the last end, counting from its first tile.
	bounds  []uint32
	batches []batch
}

// cut leaves out the partitions in which a side is empty.
func (t *tiling) cut(job *backend.Match, batchEntries int64) {
	*t = tiling{spans: t.spans[:0], bounds: t.bounds[:0], batches: t.batches[:0]}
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
				t.spans = append(t.spans, tiledSpan{
					entry: uint64(open.entries), row: span.Start, rows: span.Rows,
					firstTile: uint32(t.tiles), role: uint32(role),
				})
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
		most.tiles = max(most.tiles, b.tiles)
		most.partitions = max(most.partitions, b.partitions)
		most.entries = max(most.entries, b.entries)
	}
	return most
}
