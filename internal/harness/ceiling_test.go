package harness

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/group"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

func TestMain(m *testing.M) {
	launch.Worker(func(g *group.Group, _ []byte, send func([]byte) error) error {
		gpu, err := Placement{Type: GPU}.GPU(g)
		if err != nil {
			return err
		}
		r, err := Open(Setup{Group: g, Send: send, GPU: gpu})
		if err != nil {
			return err
		}
		return r.Close(ceilingsBetweenGPUs(r))
	})
	os.Exit(m.Run())
}

// ceilingsBetweenGPUs has each rank send to the next, and times both ceilings of
// that traffic in a pool that is too small for them and that the peer has mapped.
func ceilingsBetweenGPUs(r *Rank) error {
	const bytes, poolBytes = 12<<20 + 1, 16 << 20
	self, size := r.Group.Rank(), group.Rank(r.Group.Size())
	next, before := (self+1)%size, (self+size-1)%size
	pool, err := r.NewPoolWith(memory.Options{Kind: memory.GPU, InitialBytes: poolBytes, MaximumBytes: poolBytes})
	if err != nil {
		return err
	}
	c, err := allocateCopy(pool, pool, 1<<20)
	if err != nil {
		return err
	}
	exchange := func() error {
		return r.Transport.Exchange([]transport.Message{{Peer: next, Buffer: c.From}},
			[]transport.Message{{Peer: before, Buffer: c.To}})
	}
	if err := exchange(); err != nil {
		return err
	}
	ceilings := map[report.Medium]func([]Traffic, *memory.Pool) (report.Ceiling, error){
		report.PeerGPU: r.peerCeiling, report.PinnedHost: r.pinnedCeiling,
	}
	for _, medium := range []report.Medium{report.PeerGPU, report.PinnedHost} {
		got, err := ceilings[medium]([]Traffic{{Peer: next, Sent: bytes}, {Peer: before, Received: bytes}}, pool)
		if err != nil {
			return err
		}
		if got.Medium != medium || got.Bytes != bytes*int64(size) ||
			len(got.NS) != ceilingRepeats || slices.Min(got.NS) <= 0 {
			return fmt.Errorf("the ceiling over %s is %+v", medium, got)
		}
	}
	return exchange() // the transport's own mapping has outlived the ceiling's
}

func TestGPUCeilingsBetweenRanksCountAllTheTraffic(t *testing.T) {
	cudatest.Require(t)
	job := launch.Job{Workers: 3, Timeout: time.Minute, Stderr: os.Stderr, Receive: func(group.Rank, []byte) {}}
	if err := launch.Run(context.Background(), job); err != nil {
		t.Fatal(err)
	}
}

func TestACeilingIsOverTheMediumOfTheBytes(t *testing.T) {
	for _, c := range []struct {
		path  transport.Medium
		onGPU bool
		want  report.Medium
	}{
		{transport.HostMemory, false, report.HostMemory},
		{transport.Loopback, false, report.HostMemory},
		{transport.Network, false, ""},
		{transport.SameGPU, true, report.SameGPU},
		{transport.PeerGPU, true, report.PeerGPU},
		{transport.PinnedHost, true, report.PinnedHost},
		{transport.Loopback, true, report.PinnedHost},
		{transport.Network, true, ""},
	} {
		if got := ceilingMedium(c.path, c.onGPU); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
