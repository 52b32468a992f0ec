package sendrecv

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// FindGPU returns the GPU of one side of a pair, or nil for host buffers.
func (s *Spec) FindGPU(side group.Rank) (*cuda.Info, error) {
	if s.Memory == Host {
		return nil, nil
	}
	if _, err := cuda.Devices(); err != nil && !cuda.IsAbsent(err) {
		return nil, exit.Errorf(exit.RunFailed, "%w; -o host needs no GPU", err)
	}
	name := cmp.Or(s.Sides[side].GPU, "0")
	gpu, err := cuda.Resolve(name)
	if err != nil {
		return nil, exit.Errorf(exit.BadInput, "--%s-dev %s, for buffers on a GPU: %w; -o host needs none",
			sideNames[side], name, err)
	}
	return &gpu, nil
}

var sideNames = [2]string{Server: "server", Client: "client"}

func (s *Spec) gpu(g *group.Group) (*cuda.Info, error) {
	if s.ForPair() {
		return s.FindGPU(g.Rank())
	}
	return s.Placement.GPU(g)
}

// pin moves this process to the CPUs asked for, as far as they are allowed.
func (s *Spec) pin(rank group.Rank) (warning string, err error) {
	if !s.ForPair() || len(s.Sides[rank].CPUs) == 0 {
		return "", nil
	}
	asked, allowed := s.Sides[rank].CPUs, affinity.Allowed()
	granted := affinity.Common(asked, allowed)
	if len(granted) == 0 {
		granted = allowed
	} else if err := affinity.Set(granted); err != nil {
		return "", fmt.Errorf("--%s-cpu-affinity: %w", sideNames[rank], err)
	}
	if !slices.Equal(granted, asked) {
		warning = fmt.Sprintf("--%s-cpu-affinity %s goes outside the allowed CPUs (%s), so the %[1]s ran on %[4]s",
			sideNames[rank], affinity.Format(asked), affinity.Format(allowed), affinity.Format(granted))
	}
	return warning, nil
}
