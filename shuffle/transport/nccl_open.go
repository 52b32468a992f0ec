package transport

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/native"
	"github.com/shufflebench/shufflebench/internal/driver/nccl"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// shareGPUVariable, set to 1, presents each rank to NCCL as a host of its own.
const shareGPUVariable = "SHUFFLEBENCH_NCCL_SHARE_GPU"

// An ncclHello is what a rank tells the others before the communicator forms.
type ncclHello struct {
	Problem string // why it cannot take part
	HostID  string // NCCL_HOSTID
	ID      []byte // from rank 0
}

// openNCCL connects all ranks. Auto never picks NCCL, so they are always all peers.
func openNCCL(s *setup, peers []group.Rank) (Transport, error) {
	version, mine, problem := prepareNCCL(s)
	if problem != nil {
		mine.Problem = problem.Error()
	}
	hellos, err := collective.AllGather(s.group, mine)
	if err = cmp.Or(problem, err); err != nil {
		return nil, err
	}
	if err := checkNCCLHellos(s, hellos); err != nil {
		return nil, err
	}
	t := &ncclTransport{setup: s, pacer: s.newPacer(), paths: make([]Path, len(hellos))}
	if t.side, err = Open(s.group, Options{}); err != nil {
		return nil, err
	}
	if t.staging, err = memory.NewPool(memory.Options{Kind: memory.GPU, Device: s.options.Device}); err != nil {
		return nil, errors.Join(err, t.side.Close())
	}
	if err := t.join(nccl.ID(hellos[0].ID), peers); err != nil {
		// The others may be inside NCCL, waiting for this rank.
		s.group.Abort(fmt.Errorf("transport %s: %w", NCCL, err))
		return nil, errors.Join(err, t.side.Close())
	}
	for _, peer := range peers {
		medium := ncclMedium(s, peer, hellos[peer].HostID != mine.HostID)
		t.paths[peer] = Path{Transport: NCCL, Medium: medium, Inferred: medium == PeerGPU, Detail: "NCCL " + version}
	}
	return t, nil
}

func prepareNCCL(s *setup) (version string, hello ncclHello, err error) {
	// NCCL's diagnostic service would listen on a fixed port.
	defaults := map[string]string{"NCCL_RAS_ENABLE": "0"}
	if s.allOnLoopback() {
		defaults["NCCL_SOCKET_IFNAME"] = "lo"
	}
	if os.Getenv(shareGPUVariable) == "1" {
		defaults["NCCL_IB_DISABLE"] = "1"
		// No default: an inherited value would be the same in every worker.
		if err := os.Setenv("NCCL_HOSTID", processToken); err != nil {
			return "", hello, err
		}
	}
	native.SetDefaults(defaults)
	hello.HostID = os.Getenv("NCCL_HOSTID")
	if version, err = nccl.Version(); err != nil {
		return "", hello, err
	}
	if s.device == nil {
		return "", hello, errors.New("NCCL needs a GPU on every rank: use GPU buffers, or another transport")
	}
	if s.group.Rank() != 0 {
		return version, hello, nil
	}
	if err := s.device.Enter(); err != nil {
		return "", hello, err
	}
	defer s.device.Leave()
	id, err := nccl.NewID()
	hello.ID = id[:]
	return version, hello, err
}

// checkNCCLHellos reaches the same decision on every rank.
func checkNCCLHellos(s *setup, hellos []ncclHello) error {
	type place struct{ hostID, gpu string }
	taken := map[place]int{}
	for rank, hello := range hellos {
		if hello.Problem != "" {
			return fmt.Errorf("%s: %s", describe(s.group, group.Rank(rank)), hello.Problem)
		}
		p := place{hello.HostID, s.rankInfos[rank].GPU}
		if other, shared := taken[p]; shared {
			return fmt.Errorf("NCCL takes one rank per GPU, and ranks %d and %d share %s: "+
				"give each its own GPU or use transport ipc; "+
				"to test correctness over sockets, at a speed that means nothing, run them as processes with %s=1",
				other, rank, p.gpu, shareGPUVariable)
		}
		taken[p] = rank
	}
	if len(hellos[0].ID) != len(nccl.ID{}) {
		return errors.New("rank 0 sent no NCCL ID")
	}
	return nil
}

// join forms the communicator and connects every pair both ways. Only these
// steps of NCCL's block on other ranks, so they run where a deadline can leave
// them behind.
func (t *ncclTransport) join(id nccl.ID, peers []group.Rank) error {
	var communicator *nccl.Communicator
	var stream *cuda.Stream
	result := t.inBackground(func() (err error) {
		if stream, err = t.device.NewStream(); err != nil {
			return err
		}
		if communicator, err = nccl.Join(id, t.group.Size(), int(t.group.Rank())); err != nil {
			return errors.Join(err, stream.Close())
		}
		t.group.Progress()
		if err := t.greet(communicator, stream, peers); err != nil {
			return errors.Join(err, communicator.Abort(), stream.Close())
		}
		return nil
	})
	select {
	case err := <-result:
		if err != nil {
			return fmt.Errorf("%w (NCCL_DEBUG=INFO shows more)", errors.Join(err, t.staging.Close()))
		}
		t.communicator, t.stream = communicator, stream
		return nil
	case <-t.group.Done():
		return t.group.Err()
	case <-time.After(2 * t.group.Timeout()):
		return fmt.Errorf(
			"NCCL did not connect within %v: check NCCL_SOCKET_IFNAME, and see what NCCL_DEBUG=INFO shows",
			2*t.group.Timeout())
	}
}

func (t *ncclTransport) greet(communicator *nccl.Communicator, stream *cuda.Stream, peers []group.Rank) error {
	const each = memory.Alignment
	scratch, err := t.staging.Allocate(int64(1+len(peers)) * each)
	if err != nil {
		return err
	}
	defer t.staging.Release(scratch)
	var sends, receives []nccl.Transfer
	for i, peer := range peers {
		sends = append(sends, nccl.Transfer{Peer: int(peer), Address: scratch.Address(), Length: each})
		receives = append(receives, nccl.Transfer{
			Peer: int(peer), Address: scratch.Address() + uintptr(1+i)*each, Length: each,
		})
	}
	fillErr := stream.Fill(scratch.Address(), 0, each)
	if err := cmp.Or(fillErr, communicator.Exchange(stream.Handle(), sends, receives)); err != nil {
		return err
	}
	for {
		done, err := stream.Done()
		if err = cmp.Or(err, communicator.Err(), t.group.Err()); done || err != nil {
			return err
		}
		time.Sleep(libraryNapTime)
	}
}

// ncclMedium infers the way that NCCL takes, which it does not tell.
func ncclMedium(s *setup, peer group.Rank, seenAsOtherHost bool) Medium {
	switch {
	case !s.sameMachine(s.group.Rank(), peer):
		return Network
	case seenAsOtherHost:
		return Loopback
	case os.Getenv("NCCL_P2P_DISABLE") == "1" || s.lacksPeerAccess(peer):
		return HostMemory
	}
	return PeerGPU
}
