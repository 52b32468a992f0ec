package transport

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// processToken tells this process from every other. A process ID would not:
// it repeats across PID namespaces.
var processToken = rand.Text()

// A rankInfo is what a rank tells the others about itself before any connects.
type rankInfo struct {
	Transport string // the name it was asked to open
	Process   string
	GPU       string // UUID; empty for a rank without one
	CPUs      unix.CPUSet
}

// A setup is what every transport is opened from.
type setup struct {
	group     *group.Group
	options   Options
	device    *cuda.Device // nil for host buffers only
	rankInfos []rankInfo   // by rank

	// dial makes the connections of ipc and tcp. Tests put failures here.
	dial func(peer group.Rank, network, address string, timeout time.Duration) (net.Conn, error)
}

// newSetup is collective.
func newSetup(g *group.Group, o Options) (*setup, error) {
	s := &setup{group: g, options: o, device: (*cuda.Device)(o.Device)}
	s.dial = func(_ group.Rank, network, address string, timeout time.Duration) (net.Conn, error) {
		return net.DialTimeout(network, address, timeout)
	}
	mine := rankInfo{Transport: o.Name, Process: processToken}
	if s.device != nil {
		mine.GPU = s.device.Info().UUID
	}
	// A mask that cannot be read stays empty, which only turns spinning off.
	_ = unix.SchedGetaffinity(0, &mine.CPUs)
	var err error
	s.rankInfos, err = collective.AllGather(g, mine)
	return s, err
}

func (s *setup) sameMachine(a, b group.Rank) bool {
	return s.group.Member(a).Machine == s.group.Member(b).Machine
}

// allOnLoopback reports whether the job is a local run.
func (s *setup) allOnLoopback() bool {
	for rank := range group.Rank(s.group.Size()) {
		if !net.ParseIP(s.group.Member(rank).Address).IsLoopback() {
			return false
		}
	}
	return true
}

// failed reports whether the job ended badly.
func (s *setup) failed() bool {
	err := s.group.Err()
	return err != nil && !errors.Is(err, group.ErrClosed)
}

// directMedium is what lies between this rank's buffers and peer's for a
// transport that takes the shortest way.
func (s *setup) directMedium(peer group.Rank) Medium {
	mine, theirs := s.rankInfos[s.group.Rank()].GPU, s.rankInfos[peer].GPU
	switch {
	case !s.sameMachine(s.group.Rank(), peer):
		return Network
	case mine == "" || theirs == "":
		return HostMemory
	case mine == theirs:
		return SameGPU
	}
	return PeerGPU
}

// lacksPeerAccess reports whether the driver denies this rank's GPU access to
// peer's. A GPU that is hidden from this rank cannot be asked about.
func (s *setup) lacksPeerAccess(peer group.Rank) bool {
	if s.directMedium(peer) != PeerGPU {
		return false
	}
	other, err := cuda.Resolve(s.rankInfos[peer].GPU)
	if err != nil {
		return false
	}
	can, err := cuda.CanAccessPeer(s.device.Info().Index, other.Index)
	return err == nil && !can
}

// maySpin reports whether the ranks on this machine have a CPU each. If they
// do not, a rank that polls takes the CPU from the one that it waits for.
// It also counts the masks, since ranks may have been pinned after joining.
func (s *setup) maySpin() bool {
	var cpus unix.CPUSet
	neighbours, goroutines := 0, 0
	for i, other := range s.rankInfos {
		if !s.sameMachine(s.group.Rank(), group.Rank(i)) {
			continue
		}
		neighbours++
		if other.Process == processToken {
			goroutines++
		}
		for word := range cpus {
			cpus[word] |= other.CPUs[word]
		}
	}
	return !s.group.Crowded() && neighbours <= cpus.Count() && goroutines <= runtime.GOMAXPROCS(0)
}

// describe names a rank in an error.
func describe(g *group.Group, rank group.Rank) string {
	return fmt.Sprintf("rank %d on %s", rank, g.Member(rank).Host)
}
