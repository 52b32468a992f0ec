package harness

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/exit"
)

const gib = 1 << 30

// planOnGPUs is the plan of workers that each need pool bytes, placed on the
// GPUs named by on. GPU a has 10 GiB free and GPU b has 40.
func planOnGPUs(settings Settings, pool int64, on ...string) Plan {
	p := Plan{settings: settings, onGPU: true}
	var claims []claim
	for _, id := range on {
		p.Needs = append(p.Needs, Need{Pool: pool})
		claims = append(claims,
			claim{ID: id, Name: "GPU " + id, GPU: true, Bytes: max(pool, settings.InitialPool), Free: map[string]int64{"a": 10 * gib, "b": 40 * gib}[id]},
			claim{ID: "host", Name: "host memory", Free: 100 * gib})
	}
	p.Budgets = budgets(claims)
	return p
}

func TestPlanAddsUpTheWorkersOfEachPhysicalGPU(t *testing.T) {
	cure := func(limit Need) string { return fmt.Sprintf("%d MiB each would fit", limit.Pool>>20) }
	for _, c := range []struct {
		name string
		plan Plan
		want string
	}{
		{"three fit", planOnGPUs(Settings{}, 3*gib, "a", "a", "a"), ""},
		{"a fourth fits on another GPU", planOnGPUs(Settings{}, 3*gib, "a", "b", "a", "a"), ""},
		{"a fourth does not fit on the same", planOnGPUs(Settings{}, 3*gib, "b", "a", "a", "a", "a"),
			"not enough memory: GPU a: 12.3 GiB needed for 4 workers, 10.0 GiB free; 2371 MiB each would fit"},
		{"the pool asked for is too large", planOnGPUs(Settings{InitialPool: 6 * gib}, gib, "a", "a"),
			"not enough memory: GPU a: 12.1 GiB needed for 2 workers, 10.0 GiB free; --rmm-init-pool-size 4803MiB fits, and so does leaving it out"},
		{"the cap is too small", planOnGPUs(Settings{MaximumPool: gib}, 2*gib, "b"),
			"not enough memory: a worker needs 2.00 GiB, and --rmm-maximum-pool-size allows 1.00 GiB; 1024 MiB each would fit"},
		{"the sum overflows", planOnGPUs(Settings{}, math.MaxInt64-1, "a", "a"), "GPU a: over 8 EiB needed"},
	} {
		t.Run(c.name, func(t *testing.T) {
			switch err := c.plan.Refusal(cure); {
			case c.want == "" && err != nil:
				t.Errorf("refused: %v", err)
			case c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want) || exit.Status(err) != exit.RunFailed):
				t.Errorf("got %v, want status 4 and %q", err, c.want)
			}
		})
	}
}

func TestIgnoringFreeMemoryHoldsAJobAgainstTheTotal(t *testing.T) {
	const offer = "add --ignore-free-memory"
	for _, c := range []struct {
		name  string
		claim claim
		want  string // how the refusal ends; empty if there is none
	}{
		{"the host offers the flag", claim{Bytes: 2 * gib}, offer},
		{"so does a GPU", claim{Bytes: 2 * gib, GPU: true}, offer},
		{"unless it would not help", claim{Bytes: 9 * gib}, "1.00 GiB free; 957 MiB would fit"},
		{"the host goes ahead", claim{Bytes: 2 * gib, IgnoreFree: true}, ""},
		{"so does a GPU", claim{Bytes: 2 * gib, GPU: true, IgnoreFree: true}, ""},
		{"not past the total", claim{Bytes: 9 * gib, IgnoreFree: true}, "1.00 GiB free of 8.00 GiB; 7767 MiB would fit"},
		{"not with managed memory", claim{Bytes: 2 * gib, GPU: true, Managed: true, IgnoreFree: true},
			"912 MiB would fit; managed memory never exceeds what is free, even with --ignore-free-memory"},
	} {
		c.claim.Free, c.claim.Total = gib, 8*gib
		p := Plan{Budgets: budgets([]claim{c.claim}), onGPU: c.claim.GPU}
		err := p.Refusal(func(limit Need) string { return fmt.Sprintf("%d MiB would fit", limit.Pool>>20) })
		if (err == nil) != (c.want == "") || err != nil && !strings.HasSuffix(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}
