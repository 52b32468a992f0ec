package bench

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/exit"
)

// What a worker takes beside its pools after the plan is made: on a GPU kernels
// and the libraries' buffers, on the host the Go heap and staging buffers.
const (
	gpuOverhead  = 64 << 20
	hostOverhead = 16 << 20
)

// Need is the memory that one rank's job takes, in bytes.
type Need struct {
	// Pool is what the rank's own pool must hold: on its GPU if it has one, else on the host.
	Pool int64
	// Host is host memory besides, such as a pinned pool.
	Host int64
}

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
}

// Share returns the largest claim that fits when every worker makes it.
func (b Budget) Share() int64 {
	return max(b.Free/int64(b.Workers)-b.overhead(), 0)
}

func (b Budget) overhead() int64 {
	if b.GPU {
		return gpuOverhead
	}
	return hostOverhead
}

// Plan is the memory plan of a job. It is the same on every rank.
type Plan struct {
	// Needs is by rank.
	Needs   []Need
	Budgets []Budget

	settings Settings
	onGPU    bool
}

// claim is what one rank asks of one physical memory.
type claim struct {
	ID, Name    string
	GPU         bool
	Bytes, Free int64
}

// Plan adds up what the ranks need of each GPU and each host, beside what is
// free there. It allocates and refuses nothing. It is collective.
func (r *Rank) Plan(need Need) (Plan, error) { return r.plan(need, r.Settings) }

// RequireHost refuses, with cure as its advice, a step before the plan for which
// every rank needs n bytes of host memory that are not free. It is collective.
func (r *Rank) RequireHost(n int64, cure string) error {
	p, err := r.plan(Need{Host: n}, Settings{})
	if err != nil {
		return err
	}
	return p.Refusal(func(Need) string { return cure })
}

func (r *Rank) plan(need Need, settings Settings) (Plan, error) {
	r.Group.Enter("memory plan")
	// Past the barrier every context exists, and no rank allocates before the gather.
	if _, err := r.Group.Barrier(); err != nil {
		return Plan{}, err
	}
	claims, err := r.claims(Need{Pool: max(need.Pool, settings.InitialPool), Host: need.Host})
	if err != nil {
		return Plan{}, err
	}
	type statement struct {
		Need   Need
		Claims []claim
	}
	all, err := Gather(r.Group, statement{need, claims})
	if err != nil {
		return Plan{}, err
	}
	p := Plan{settings: settings, onGPU: r.Device != nil}
	claims = nil
	for _, s := range all {
		p.Needs = append(p.Needs, s.Need)
		claims = append(claims, s.Claims...)
	}
	p.Budgets = budgets(claims)
	return p, nil
}

func (r *Rank) claims(need Need) ([]claim, error) {
	name := r.Group.Member(r.Group.Rank()).Host
	host := claim{ID: r.site().Machine, Name: "host memory on " + name, Bytes: need.Host}
	var err error
	if host.Free, err = memory.Available(memory.Host, nil); err != nil {
		return nil, err
	}
	info := r.site().GPU
	if info == nil {
		host.Bytes = AddBytes(host.Bytes, need.Pool)
		return []claim{host}, nil
	}
	gpu := claim{ID: info.UUID, Name: fmt.Sprintf("GPU %d (%s) on %s", info.Index, info.Name, name), GPU: true, Bytes: need.Pool}
	gpu.Free, err = memory.Available(memory.GPU, r.Device)
	return []claim{gpu, host}, err
}

// budgets merges the claims on each physical memory.
func budgets(claims []claim) []Budget {
	var all []Budget
	index := map[string]int{}
	for _, c := range claims {
		if _, seen := index[c.ID]; !seen {
			index[c.ID] = len(all)
			all = append(all, Budget{Name: c.Name, GPU: c.GPU, Free: c.Free})
		}
		b := &all[index[c.ID]]
		b.Workers++
		b.Needed = AddBytes(b.Needed, c.Bytes, b.overhead())
		b.Free = min(b.Free, c.Free)
	}
	return all
}

// Refusal returns nil if the job fits, and otherwise an error that says what is
// needed and what is free. cure words a smaller job that stays within limit,
// whose fields are what each worker may need; "" means that it knows of none.
func (p Plan) Refusal(cure func(limit Need) string) error {
	most, limit := p.most(), p.limit()
	var problem string
	fallback := "free some memory there, or use fewer workers"
	if i := slices.IndexFunc(p.Budgets, func(b Budget) bool { return b.Needed > b.Free }); i >= 0 {
		b := p.Budgets[i]
		problem = fmt.Sprintf("%s: %s needed for %s, %s free", b.Name, FormatBytes(b.Needed), countWorkers(b.Workers), FormatBytes(b.Free))
	} else if maximum := p.settings.MaximumPool; maximum > 0 && most.Pool > maximum {
		problem = fmt.Sprintf("a worker needs %s, and --rmm-maximum-pool-size allows %s", FormatBytes(most.Pool), FormatBytes(maximum))
		fallback = "raise the cap"
	} else {
		return nil
	}
	var advice string
	switch poolTooLarge := p.settings.InitialPool > limit.Pool; {
	case poolTooLarge && most.Pool <= limit.Pool && most.Host <= limit.Host:
		advice = fmt.Sprintf("--rmm-init-pool-size %s fits, and so does leaving it out", FlagBytes(limit.Pool))
	case poolTooLarge:
		advice = "leave out --rmm-init-pool-size; " + cmp.Or(cure(limit), fallback)
	default:
		advice = cmp.Or(cure(limit), fallback)
	}
	return exit.Errorf(exit.RunFailed, "not enough memory: %s; %s", problem, advice)
}

// most returns the largest needs of any rank.
func (p Plan) most() Need {
	var most Need
	for _, n := range p.Needs {
		most = Need{Pool: max(most.Pool, n.Pool), Host: max(most.Host, n.Host)}
	}
	return most
}

// limit returns the needs that fit everywhere when every rank has them, less a
// twentieth, so that advice still holds when a little less is free next time.
func (p Plan) limit() Need {
	limit := Need{Pool: math.MaxInt64, Host: math.MaxInt64}
	for _, b := range p.Budgets {
		share := b.Share() - b.Share()/20
		if b.GPU == p.onGPU {
			limit.Pool = min(limit.Pool, share)
		}
		if !b.GPU {
			limit.Host = min(limit.Host, share)
		}
	}
	if p.settings.MaximumPool > 0 {
		limit.Pool = min(limit.Pool, p.settings.MaximumPool)
	}
	return limit
}

// String returns a line for each physical memory.
func (p Plan) String() string {
	var text strings.Builder
	for _, b := range p.Budgets {
		verdict := "fits"
		if b.Needed > b.Free {
			verdict = "does not fit"
		}
		fmt.Fprintf(&text, "%s: %s needed for %s, %s free: %s\n",
			b.Name, FormatBytes(b.Needed), countWorkers(b.Workers), FormatBytes(b.Free), verdict)
	}
	return text.String()
}

func countWorkers(n int) string {
	if n == 1 {
		return "1 worker"
	}
	return fmt.Sprintf("%d workers", n)
}
