package harness

import (
	"cmp"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// The values of [Placement.Type].
const (
	Auto = "auto"
	GPU  = "gpu"
	CPU  = "cpu"
)

// MaxWorkers bounds a job, so that a slip of the finger starts no million processes.
// It is also the most ranks that a table can be split among.
const MaxWorkers = 2048

// Placement says how many workers there are and where their data lives, as the
// flags gave it: a zero field was not given. Every host reads it against its own
// GPUs, so the coordinator of a cluster needs none.
type Placement struct {
	// Type is Auto, GPU or CPU.
	Type string
	// Devices names GPUs by index or UUID.
	Devices []string
	// PerDevice is the number of workers on each device.
	PerDevice int
	// Workers is the number of workers in the whole job.
	Workers int
}

// GPUs returns the GPUs that this host's workers take in turn, or none for a run
// on the CPU. A broken driver is an error, unless the CPU was asked for. It makes no CUDA context.
func (p Placement) GPUs() ([]cuda.Info, error) {
	if p.Type == CPU {
		if len(p.Devices) > 0 {
			return nil, exit.Errorf(exit.BadInput, "--devs names GPUs, but --type is cpu; drop one of them, "+
				"and set the number of host workers with --num-workers")
		}
		return nil, nil
	}
	visible, err := cuda.Devices()
	switch {
	case err != nil && !cuda.IsAbsent(err):
		return nil, exit.Errorf(exit.RunFailed, "%w; to run without a GPU, use --type cpu", err)
	case err != nil && len(p.Devices) > 0:
		return nil, exit.Errorf(exit.BadInput,
			"--devs needs a GPU: %w; to run on the CPU, use --num-workers in its place", err)
	case err != nil && p.Type == GPU:
		return nil, exit.Errorf(exit.BadInput, "--type gpu needs a GPU: %w; use --type cpu to run on the CPU", err)
	case err != nil:
		return nil, nil //nolint:nilerr // Auto means the CPU where there is no GPU.
	case len(p.Devices) == 0 && p.PerDevice > 0:
		return visible[:1], nil
	case len(p.Devices) == 0:
		return visible, nil
	}
	named := make([]cuda.Info, len(p.Devices))
	for i, name := range p.Devices {
		if named[i], err = cuda.Resolve(name); err != nil {
			return nil, exit.Errorf(exit.BadInput, "--devs: %w", err)
		}
	}
	return named, nil
}

// OnThisHost returns the number of workers that the flags ask of one host,
// leaving Workers aside: PerDevice on each of Devices, or with neither, one for
// each visible GPU and at least 2.
func (p Placement) OnThisHost() (int, error) {
	gpus, err := p.GPUs()
	if err != nil {
		return 0, err
	}
	if len(p.Devices) == 0 && p.PerDevice == 0 {
		return max(len(gpus), 2), nil
	}
	n := max(len(gpus), 1) * max(p.PerDevice, 1)
	if n > MaxWorkers {
		return 0, exit.Errorf(exit.BadInput, "--devs and --chunks-per-dev ask for %d workers; the most is %d",
			n, MaxWorkers)
	}
	return n, nil
}

// Local returns the number of workers in a job that runs on this host alone.
func (p Placement) Local() (int, error) {
	n, err := p.OnThisHost()
	if err == nil && p.Workers > 0 && p.PerDevice > 0 && p.Workers != n {
		return 0, exit.Errorf(exit.BadInput,
			"--num-workers is %d, but --chunks-per-dev %d makes %d workers on this host; drop one of them",
			p.Workers, p.PerDevice, n)
	}
	return cmp.Or(p.Workers, n), err
}

// GPU returns this rank's GPU, or nil on the CPU. The i-th worker of a host
// takes GPU i modulo their number. A launcher's word on i, and a node's own
// --devs, come first.
func (p Placement) GPU(g *group.Group) (*cuda.Info, error) {
	place := launch.Here()
	if len(place.Devices) > 0 {
		p.Devices = place.Devices
	}
	gpus, err := p.GPUs()
	if len(gpus) == 0 {
		return nil, err
	}
	if place.LocalRank != nil {
		return &gpus[*place.LocalRank%len(gpus)], nil
	}
	me, before := g.Member(g.Rank()), 0
	for rank := range g.Rank() {
		if g.Member(rank).Machine == me.Machine {
			before++
		}
	}
	return &gpus[before%len(gpus)], nil
}
