package harness

import (
	"errors"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
	"github.com/shufflebench/shufflebench/report"
)

// pinnedPiece is the size of each of a pinned ceiling's two host buffers. Like a
// transport's staging buffers they stay in the CPU's cache. Larger ones copy more
// slowly, and a transport could then beat its ceiling.
const pinnedPiece = 1 << 20

// A streamCopy is a plain copy with a stream of its own. It moves piece bytes
// at a time until it has moved total, each time between the same addresses.
type streamCopy struct {
	to, from     uintptr
	piece, total int64
}

// peerCeiling has every rank read what it received straight from the senders'
// GPUs, from all of them at once. The result has no bytes if any rank cannot map
// a peer's memory, as may be when the path was only inferred.
func (r *Rank) peerCeiling(traffic []Traffic, pool *memory.Pool) (_ report.Ceiling, err error) {
	if pool.Kind() != memory.GPU { // CUDA IPC cannot share managed memory
		if pool, err = r.NewPoolWith(memory.Options{Kind: memory.GPU, Disabled: true}); err != nil {
			return report.Ceiling{}, err
		}
	}
	sent, received := totals(traffic)
	c, err := allocateCopy(pool, pool, max(sent, received))
	if err != nil {
		return report.Ceiling{}, err
	}
	defer c.release(pool, pool)
	copies, mappings, err := r.mapPeers(traffic, c)
	var ceiling report.Ceiling
	if err == nil {
		var unmapped []bool
		unmapped, err = collective.AllGather(r.Group, copies == nil)
		if err == nil && !slices.Contains(unmapped, true) {
			ceiling, err = r.timeStreams(report.PeerGPU, received, copies)
		}
	}
	for _, m := range mappings {
		err = errors.Join(err, m.Close())
	}
	if err == nil {
		_, err = r.Group.Barrier() // no rank frees what another has mapped
	}
	return ceiling, err
}

// mapPeers offers c.From to the other ranks, and returns a copy into c.To from
// each that sent to this one, or nil if one cannot be mapped. It is collective.
func (r *Rank) mapPeers(traffic []Traffic, c Copy) (copies []streamCopy, mappings []*slab.Mapping, err error) {
	type offer struct {
		Handle        slab.Handle // zero if there is none
		Offset, Bytes int64
	}
	mine := offer{Bytes: c.From.Len()}
	if home, offset := slab.Find(c.From.Address(), c.From.Len()); home != nil {
		if handle, _, err := home.Export(); err == nil {
			mine.Handle, mine.Offset = handle, offset
		}
	}
	offers, err := collective.AllGather(r.Group, mine)
	if err != nil {
		return nil, nil, err
	}
	_, received := totals(traffic)
	copies, to := []streamCopy{}, c.To
	for _, t := range traffic {
		if t.Received == 0 {
			continue
		}
		theirs := offers[t.Peer]
		mapping, err := slab.Import(theirs.Handle, -1, (*cuda.Device)(r.Device))
		if err != nil {
			return nil, mappings, nil //nolint:nilerr // The run stands without this ceiling.
		}
		mappings = append(mappings, mapping)
		// Where the buffers had to be smaller than the traffic, each peer gets its share.
		share := int64(float64(t.Received) * min(1, float64(c.To.Len())/float64(received)))
		piece := min(max(share, 1), to.Len(), theirs.Bytes)
		copies = append(copies, streamCopy{to.Address(), mapping.Address() + uintptr(theirs.Offset), piece, t.Received})
		to = to.Slice(min(share, piece), to.Len()-min(share, piece))
	}
	return copies, mappings, nil
}

// pinnedCeiling has every rank copy what it sent from its GPU to pinned memory
// while it copies what it received the other way, as a perfect pipeline would.
func (r *Rank) pinnedCeiling(traffic []Traffic, pool *memory.Pool) (_ report.Ceiling, err error) {
	sent, received := totals(traffic)
	c, err := allocateCopy(pool, pool, min(max(sent, received), pinnedPiece))
	if err != nil {
		return report.Ceiling{}, err
	}
	defer c.release(pool, pool)
	host, err := slab.New(slab.Pinned, (*cuda.Device)(r.Device), 2*pinnedPiece, false)
	if err != nil {
		return report.Ceiling{}, err
	}
	defer func() { err = errors.Join(err, host.Free()) }()
	return r.timeStreams(report.PinnedHost, received, []streamCopy{
		{to: host.Address(), from: c.From.Address(), piece: c.From.Len(), total: sent},
		{to: c.To.Address(), from: host.Address() + pinnedPiece, piece: c.To.Len(), total: received},
	})
}

// timeStreams is timeCopy for copies that all run at once, and count as n bytes.
func (r *Rank) timeStreams(medium report.Medium, n int64, copies []streamCopy) (_ report.Ceiling, err error) {
	copies = slices.DeleteFunc(copies, func(c streamCopy) bool { return c.total == 0 })
	if len(copies) == 0 {
		return r.timeCopy(report.Ceiling{Medium: medium}, nil)
	}
	streams := make([]*cuda.Stream, len(copies))
	for i := range streams {
		if streams[i], err = (*cuda.Device)(r.Device).NewStream(); err != nil {
			return report.Ceiling{}, err
		}
		defer func() { err = errors.Join(err, streams[i].Close()) }()
	}
	return r.timeCopy(report.Ceiling{Medium: medium, Bytes: n}, func() (err error) {
		// A piece for each stream in turn, so that none waits to be fed.
		for round, more := int64(0), true; more && err == nil; round++ {
			more = false
			for i, c := range copies {
				if left := c.total - round*c.piece; left > 0 {
					err, more = errors.Join(err, streams[i].Copy(c.to, c.from, min(c.piece, left))), true
				}
			}
		}
		for _, stream := range streams {
			err = errors.Join(err, stream.Sync())
		}
		return err
	})
}
