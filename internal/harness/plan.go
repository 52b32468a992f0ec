package harness

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/exit"
)

// Need is the memory that one rank's job takes, in bytes.
type Need struct {
	// Pool is what the rank's own pool must hold: on its GPU if it has one, else on the host.
	Pool int64
	// Host is host memory besides, such as a pinned pool.
	Host int64
	// Managed says that Pool is CUDA managed memory.
	Managed bool
}

// Plan is the memory plan of a job. It is the same on every rank.
type Plan struct {
	// Needs is by rank.
	Needs   []Need
	Budgets []Budget

	settings Settings
	onGPU    bool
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
	claims, err := r.claims(Need{Pool: max(need.Pool, settings.InitialPool), Host: need.Host, Managed: need.Managed})
	if err != nil {
		return Plan{}, err
	}
	type statement struct {
		Need   Need
		Claims []claim
	}
	all, err := collective.AllGather(r.Group, statement{need, claims})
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
	for _, b := range p.Budgets {
		if b.fits() && b.Needed > b.Free {
			r.Warnf("--ignore-free-memory let the job go ahead (%v); the times may include reclaiming memory", b)
		}
	}
	return p, nil
}

// Refusal returns nil if the job fits, and otherwise an error that says what is
// needed and what is free. cure words a smaller job that stays within limit,
// whose fields are what each worker may need; "" means that it knows of none.
func (p Plan) Refusal(cure func(limit Need) string) error {
	most, limit := p.most(), p.limit()
	var problem, override string
	fallback := "free some memory there, or use fewer workers"
	if i := slices.IndexFunc(p.Budgets, func(b Budget) bool { return !b.fits() }); i >= 0 {
		problem, override = p.Budgets[i].String(), p.Budgets[i].override()
	} else if maximum := p.settings.MaximumPool; maximum > 0 && most.Pool > maximum {
		problem = fmt.Sprintf("a worker needs %s, and --rmm-maximum-pool-size allows %s",
			FormatBytes(most.Pool), FormatBytes(maximum))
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
	return exit.Errorf(exit.RunFailed, "not enough memory: %s; %s%s", problem, advice, override)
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
		if !b.fits() {
			verdict = "does not fit"
		} else if b.Needed > b.Free {
			verdict = "goes ahead by --ignore-free-memory"
		}
		fmt.Fprintf(&text, "%v: %s\n", b, verdict)
	}
	return text.String()
}
