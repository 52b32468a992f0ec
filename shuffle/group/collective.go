package group

import (
	"fmt"
	"time"

	"github.com/shufflebench/shufflebench/internal/control"
)

// Barrier returns when every rank has called it, with the time of the release.
//
// When all ranks share a machine, that is the moment at which the last one
// arrived, so that a rank which wakes late counts the delay, and the call
// allocates nothing. Otherwise it is the moment at which this rank woke:
// clocks of different hosts are never compared.
func (g *Group) Barrier() (release time.Time, err error) {
	if err := g.beginCollective(); err != nil {
		return time.Time{}, err
	}
	defer g.collectives.Add(1)
	if g.segment != nil {
		return g.segment.barrier(g)
	}
	_, err = g.relay(nil)
	return time.Now(), err
}

// Rest is a barrier for a wait that is known to be long. A rank sleeps from the
// start and uses no CPU, where Barrier would spin first, so it also wakes later.
func (g *Group) Rest() error {
	if err := g.beginCollective(); err != nil {
		return err
	}
	defer g.collectives.Add(1)
	_, err := g.relay(nil)
	return err
}

// AllGather returns every rank's bytes, by rank, in memory that the caller
// owns. Sizes may differ, and may add up to 256 MiB. Between machines the
// bytes pass through the coordinator, so it is for counts and handles, not
// for data.
func (g *Group) AllGather(mine []byte) ([][]byte, error) {
	if err := g.beginCollective(); err != nil {
		return nil, err
	}
	defer g.collectives.Add(1)
	gather := g.relay
	if g.segment != nil {
		gather = func(mine []byte) ([][]byte, error) { return g.segment.allGather(g, mine) }
	}
	parts, err := gather(mine)
	if err != nil {
		g.Abort(err) // the ranks are no longer in step
	}
	return parts, err
}

func (g *Group) beginCollective() error {
	if err := g.Err(); err != nil {
		return err
	}
	g.Progress()
	g.collectives.Add(1)
	return nil
}

// relay is an all-gather through the coordinator.
func (g *Group) relay(mine []byte) ([][]byte, error) {
	if err := g.write(control.KindGather, mine); err != nil {
		return nil, err
	}
	select {
	case payload := <-g.link.gathered:
		return control.SplitParts(payload, g.Size())
	case <-g.done:
		return nil, g.Err()
	}
}

func checkGatherSize(total uint64) error {
	if total > control.MaxPayload {
		return fmt.Errorf("an all-gather of %d bytes in all is over the limit of %d", total, control.MaxPayload)
	}
	return nil
}
