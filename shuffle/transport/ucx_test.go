package transport

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/driver/ucx"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

func requireUCX(t *testing.T, tr trial) {
	t.Helper()
	_, err := ucx.Version()
	if tr.GPU && err == nil {
		err = openAlone(Options{Name: UCX, Device: (*memory.Device)(cudatest.Device(t))})
	}
	switch {
	case err == nil:
	case tr.GPU:
		cudatest.Missing(t, "UCX with CUDA", err)
	case os.Getenv("CI") == "true":
		t.Fatal(err)
	default:
		t.Skip(err)
	}
}

// openAlone returns the error of opening a transport in a group of one.
func openAlone(o Options) error {
	return withTransport(1, testTimeout, func(group.Rank) Options { return o }, func(*rig) error { return nil })[0]
}

// withTransport runs body on ranks that are goroutines, and returns their errors.
func withTransport(size int, timeout time.Duration, options func(group.Rank) Options, body func(*rig) error) []error {
	return inGoroutines(size, timeout, func(g *group.Group) (err error) {
		r := &rig{Group: g, source: goMemory, pools: map[source]*memory.Pool{}}
		if r.transport, err = Open(g, options(g.Rank())); err != nil {
			// Let every rank reach its own decision before the first aborts.
			_, _ = g.Barrier()
			return err
		}
		defer func() { err = errors.Join(err, r.transport.Close()) }()
		return body(r)
	})
}

func overUCX(o UCXOptions) func(group.Rank) Options {
	return func(group.Rank) Options { return Options{Name: UCX, UCX: o} }
}

func TestUCXHonoursItsSettingsAndRecordsVersionAndLanes(t *testing.T) {
	requireUCX(t, trial{})
	version, _ := ucx.Version()
	for _, c := range []struct {
		transports string
		options    UCXOptions
		medium     Medium
		detail     string
	}{
		{"posix", UCXOptions{}, HostMemory, "tags, lanes posix/memory"},
		{"tcp", UCXOptions{}, Loopback, "tags, lanes tcp/lo"},
		{"tcp", UCXOptions{ActiveMessages: true, NetDevices: "lo"}, Loopback, "active messages, lanes tcp/lo"},
		{"tcp,posix", UCXOptions{ErrorHandling: true}, Loopback, "tags, error handling, lanes tcp/lo"},
	} {
		t.Setenv("UCX_TLS", c.transports)
		want := Path{Transport: UCX, Medium: c.medium, Detail: "UCX " + version + ", " + c.detail}
		err := errors.Join(withTransport(2, testTimeout, overUCX(c.options), func(r *rig) error {
			if got := r.transport.Path(1 - r.Rank()); got != want {
				return fmt.Errorf("the path is %+v, want %+v", got, want)
			}
			return errors.Join(allToAll(r), boundaries(r))
		})...)
		if err != nil {
			t.Errorf("UCX_TLS=%s: %v", c.transports, err)
		}
	}
}

// UCX calls an eager send done when it has a copy, even if the socket is full.
func TestUCXDeliversWhatWasSentWhileTheSenderIsAway(t *testing.T) {
	requireUCX(t, trial{})
	t.Setenv("UCX_TLS", "tcp")
	t.Setenv("UCX_RNDV_THRESH", "inf")
	t.Setenv("UCX_ZCOPY_THRESH", "inf")
	t.Setenv("UCX_TCP_TX_SEG_SIZE", "1m")
	t.Setenv("UCX_TCP_RX_SEG_SIZE", "1m")
	t.Setenv("UCX_TCP_SNDBUF", "64k")
	for _, away := range []string{"at a barrier", "closed"} {
		err := errors.Join(withTransport(2, 10*time.Second, overUCX(UCXOptions{}), func(r *rig) error {
			if err := r.deliver(1, letter{from: 0, to: 1, bytes: 900_000}); err != nil {
				return err
			}
			if away == "closed" {
				if err := r.transport.Close(); err != nil {
					return err
				}
			}
			_, err := r.Barrier()
			return err
		})...)
		if err != nil {
			t.Errorf("%s: %v", away, err)
		}
	}
}

func TestUCXWaitEndsAndSaysWhy(t *testing.T) {
	requireUCX(t, trial{})
	for want, c := range map[string]struct {
		options UCXOptions
		timeout time.Duration
		instead func(*rig)
	}{
		"lost its connection to rank 1": {UCXOptions{ErrorHandling: true}, testTimeout, func(r *rig) { r.transport.Close() }},
		"no progress":                   {UCXOptions{}, 3 * time.Second, func(*rig) {}},
		"out of biscuits":               {UCXOptions{ActiveMessages: true}, testTimeout, func(r *rig) { r.Abort(errors.New("out of biscuits")) }},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			errs := withTransport(2, c.timeout, overUCX(c.options), func(r *rig) error {
				if r.Rank() == 0 {
					return r.deliver(1, letter{from: 1, to: 0, bytes: 100}, letter{from: 0, to: 1, bytes: 8 << 20})
				}
				c.instead(r)
				<-r.Done()
				return nil
			})
			if !strings.Contains(fmt.Sprint(errs[0]), want) {
				t.Errorf("got %v", errs[0])
			}
		})
	}
}

func TestUCXRefusalsNameTheSetting(t *testing.T) {
	requireUCX(t, trial{})
	for want, c := range map[string]struct {
		transports string
		options    func(group.Rank) Options
	}{
		"UCX_TLS=tcp and network devices absent0": {"tcp", overUCX(UCXOptions{NetDevices: "absent0"})},
		"no lane with error handling":             {"posix", overUCX(UCXOptions{ErrorHandling: true})},
		"differ in active messages": {"posix", func(r group.Rank) Options {
			return Options{Name: UCX, UCX: UCXOptions{ActiveMessages: r == 0}}
		}},
	} {
		t.Setenv("UCX_TLS", c.transports)
		for rank, err := range withTransport(2, testTimeout, c.options, func(*rig) error { return nil }) {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("rank %d: got %v, want %q", rank, err, want)
			}
		}
	}
}

// To a program, a UCX built without CUDA looks the same as one told not to use it.
func TestUCXWithoutCUDARefusesGPUBuffers(t *testing.T) {
	requireUCX(t, trial{})
	t.Setenv("UCX_TLS", "tcp,posix")
	worker, err := ucx.NewWorker(ucx.Config{NetDevices: "lo"})
	if err != nil {
		t.Fatal(err)
	}
	defer worker.Close()
	if err := fmt.Sprint(checkCUDA(worker, "1.13.1")); !strings.Contains(err, "built with CUDA") || !strings.Contains(err, "must allow cuda_copy") {
		t.Errorf("got %s", err)
	}
}

func TestMediumFollowsTheLanes(t *testing.T) {
	for _, c := range []struct {
		lanes, mine, theirs string
		sameMachine         bool
		want                Medium
	}{
		{"sysv/memory cuda_ipc/cuda", "a", "a", true, SameGPU},
		{"tcp/lo cuda_ipc/cuda", "a", "b", true, PeerGPU},
		{"sysv/memory cuda_ipc/cuda", "", "", true, HostMemory},
		{"posix/memory cuda_copy/cuda", "a", "b", true, HostMemory},
		{"tcp/lo cma/memory", "", "", true, HostMemory},
		{"tcp/lo cma/memory", "a", "a", true, Loopback},
		{"posix/memory", "", "", false, HostMemory},
		{"rc_mlx5/mlx5_0:1", "a", "b", true, Network},
		{"tcp/eth0", "", "", false, Network},
	} {
		if got := laneMedium(strings.Fields(c.lanes), c.mine, c.theirs, c.sameMachine); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

// Profiling signals and collections strike while UCX runs, and while it holds
// the address of a receive.
func TestUCXPingPongSurvivesTheCollectorAndTheProfiler(t *testing.T) {
	requireUCX(t, trial{})
	if pprof.StartCPUProfile(io.Discard) == nil { // or go test is profiling already
		defer pprof.StopCPUProfile()
	}
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	for _, o := range []UCXOptions{{}, {ActiveMessages: true}} {
		err := errors.Join(withTransport(2, testTimeout, overUCX(o), func(r *rig) (err error) {
			for i := 0; i < 1000 && err == nil; i++ {
				from := group.Rank(i % 2)
				err = r.deliver(uint64(i), letter{from: from, to: 1 - from, bytes: int64(8 + i%3*4000)})
			}
			return err
		})...)
		if err != nil {
			t.Errorf("%+v: %v", o, err)
		}
	}
}

func TestUCXTimesAReceiveThatIsNotAloneInItsBatch(t *testing.T) {
	requireUCX(t, trial{})
	err := errors.Join(withTransport(2, testTimeout, overUCX(UCXOptions{}), func(r *rig) error {
		with := func(peer group.Rank) Message { return Message{Peer: peer, Buffer: memory.Wrap(make([]byte, 8))} }
		if r.Rank() == 1 {
			return r.transport.Exchange([]Message{with(0), with(0), with(0)}, nil)
		}
		// In the second batch, UCX's share is one receive.
		both, beside := []Message{with(1), with(1)}, []Message{with(1), with(0)}
		err := errors.Join(r.transport.Exchange(nil, both), r.transport.Exchange([]Message{with(0)}, beside))
		if both[0].Done.IsZero() || both[1].Done.IsZero() || beside[0].Done.IsZero() {
			return errors.Join(err, fmt.Errorf("done at %v, %v and %v", both[0].Done, both[1].Done, beside[0].Done))
		}
		return err
	})...)
	if err != nil {
		t.Error(err)
	}
}
