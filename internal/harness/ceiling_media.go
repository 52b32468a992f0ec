package harness

import (
	"slices"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// Traffic is the bytes that cross between this rank and a peer at one time.
type Traffic struct {
	Peer           group.Rank
	Sent, Received int64
}

func totals(traffic []Traffic) (sent, received int64) {
	for _, t := range traffic {
		sent, received = sent+t.Sent, received+t.Received
	}
	return sent, received
}

// LocalMedium is that of a copy inside this rank's own memory.
func (r *Rank) LocalMedium() report.Medium {
	if r.Device == nil {
		return report.HostMemory
	}
	return report.SameGPU
}

// ceilingMedium returns the medium of the plain copy that bounds a path, or ""
// for a network, over which there is no plain copy.
func ceilingMedium(path transport.Medium, onGPU bool) report.Medium {
	switch {
	case path == transport.Network:
		return ""
	case !onGPU:
		return report.HostMemory
	case path == transport.SameGPU || path == transport.PeerGPU:
		return report.Medium(path)
	}
	return report.PinnedHost // by which GPU buffers reach sockets and shared memory too
}

// Ceilings times, for each medium that any rank's traffic crossed, a plain copy
// of the same bytes over that medium. Its buffers come from pool, and a copy
// inside a rank's own memory is at most mostLocal bytes. It is collective.
func (r *Rank) Ceilings(traffic []Traffic, pool *memory.Pool, mostLocal int64, threads int) ([]report.Ceiling, error) {
	over := map[report.Medium][]Traffic{}
	var mine []report.Medium
	for _, t := range traffic {
		medium := ceilingMedium(r.Transport.Path(t.Peer).Medium, r.Device != nil)
		if medium == "" || t.Sent+t.Received == 0 {
			continue
		}
		if over[medium] == nil {
			mine = append(mine, medium)
		}
		over[medium] = append(over[medium], t)
	}
	all, err := collective.AllGather(r.Group, mine)
	if err != nil {
		return nil, err
	}
	var ceilings []report.Ceiling
	for _, medium := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(all...)))) {
		var c report.Ceiling
		switch medium {
		case report.PeerGPU:
			c, err = r.peerCeiling(over[medium], pool)
		case report.PinnedHost:
			c, err = r.pinnedCeiling(over[medium], pool)
		default:
			sent, _ := totals(over[medium])
			c, err = r.PoolCeiling(medium, pool, pool, min(sent, mostLocal), threads)
		}
		if err != nil {
			return nil, err
		}
		if c.Bytes > 0 {
			ceilings = append(ceilings, c)
		}
	}
	return ceilings, nil
}
