package harness

import (
	"fmt"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/slab"
)

// What a worker takes beside its pools after the plan is made: on a GPU kernels
// and the libraries' buffers, on the host the Go heap and staging buffers.
const (
	gpuOverhead  = 64 << 20
	hostOverhead = 16 << 20
)

// Budget is one physical memory, a GPU's or a host's, and the claims on it.
type Budget struct {
	// Name says which, as in "GPU 0 (NVIDIA H100) on node7".
	Name string
	GPU  bool
	// Workers is the number of ranks that draw on it.
	Workers int
	// Needed is the sum of their claims and overheads. Free was read after all
	// of them had made their CUDA contexts.
	Needed, Free int64

	total      int64
	managed    bool
	ignoreFree bool // every worker has --ignore-free-memory
}

// room returns the most that the workers may need together. Managed memory
// stays within what is free whatever the flags say: the driver would grant more,
// and the paging that follows can hang the GPU.
func (b Budget) room() int64 {
	if b.ignoreFree && !b.managed {
		return b.total
	}
	return b.Free
}

func (b Budget) fits() bool { return b.Needed <= b.room() }

// Share returns the largest claim that fits when every worker makes it.
func (b Budget) Share() int64 {
	return max(b.room()/int64(b.Workers)-b.overhead(), 0)
}

func (b Budget) overhead() int64 {
	if b.GPU {
		return gpuOverhead
	}
	return hostOverhead
}

// String says what is needed and what there is.
func (b Budget) String() string {
	workers := fmt.Sprintf("%d workers", b.Workers)
	if b.Workers == 1 {
		workers = "1 worker"
	}
	text := fmt.Sprintf("%s: %s needed for %s, %s free", b.Name, FormatBytes(b.Needed), workers, FormatBytes(b.Free))
	if b.ignoreFree {
		text += " of " + FormatBytes(b.total)
	}
	return text
}

// override ends a refusal with what --ignore-free-memory can do about it.
func (b Budget) override() string {
	switch {
	case b.Needed > b.total:
		return ""
	case b.managed:
		return "; managed memory never exceeds what is free, even with --ignore-free-memory"
	}
	return "; if more is free than that figure says, as with a full page cache on Grace, add --ignore-free-memory"
}

// claim is what one rank asks of one physical memory.
type claim struct {
	ID, Name                 string
	GPU, Managed, IgnoreFree bool
	Bytes, Free, Total       int64
}

func (r *Rank) claims(need Need) ([]claim, error) {
	name, ignore := r.Group.Member(r.Group.Rank()).Host, r.Settings.IgnoreFreeMemory
	host := claim{ID: r.self().Machine, Name: "host memory on " + name, IgnoreFree: ignore, Bytes: need.Host}
	if err := host.measure(memory.Host, nil); err != nil {
		return nil, err
	}
	info := r.self().GPU
	if r.Device == nil {
		host.Bytes = AddBytes(host.Bytes, need.Pool)
		return []claim{host}, nil
	}
	gpu := claim{
		ID: info.UUID, Name: fmt.Sprintf("GPU %d (%s) on %s", info.Index, info.Name, name),
		GPU: true, Managed: need.Managed, IgnoreFree: ignore, Bytes: need.Pool,
	}
	err := gpu.measure(memory.GPU, r.Device)
	return []claim{gpu, host}, err
}

func (c *claim) measure(kind memory.Kind, device *memory.Device) (err error) {
	if c.Free, err = memory.Available(kind, device); err == nil {
		c.Total, err = slab.Total(slab.Kind(kind), (*cuda.Device)(device))
	}
	return err
}

// budgets merges the claims on each physical memory.
func budgets(claims []claim) []Budget {
	var all []Budget
	index := map[string]int{}
	for _, c := range claims {
		if _, seen := index[c.ID]; !seen {
			index[c.ID] = len(all)
			all = append(all, Budget{Name: c.Name, GPU: c.GPU, Free: c.Free, total: c.Total, ignoreFree: true})
		}
		b := &all[index[c.ID]]
		b.Workers++
		b.Needed = AddBytes(b.Needed, c.Bytes, b.overhead())
		b.Free, b.total = min(b.Free, c.Free), min(b.total, c.Total)
		b.managed, b.ignoreFree = b.managed || c.Managed, b.ignoreFree && c.IgnoreFree
	}
	return all
}
