package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
)

// A pair is one case on both sides. Either side is nil when it has no verified
// launch of the case.
type pair struct {
	name, label               string
	base, candidate           *cases.Case
	baseFailures, newFailures []report.Run
}

// match pairs up the cases of the two sides, and leaves none out.
func match(baseRuns, newRuns []report.Run) []*pair {
	base, baseFailures := cases.Group(baseRuns)
	candidates, newFailures := cases.Group(newRuns)
	var pairs []*pair
	for _, c := range candidates {
		pairs = append(pairs, &pair{candidate: c})
	}
	// Ever looser keys: what only the later ones pair is not comparable, and
	// pairing it lets the verdict say what differs.
	for _, key := range []func(*cases.Case) string{
		func(c *cases.Case) string { return fmt.Sprintf("%q %s", c.Name, c.Setup.Key()) },
		func(c *cases.Case) string { return c.Name },
		func(c *cases.Case) string { return workload(c) + cases.Facts(c.First().Params).Key() },
		workload,
	} {
		base = takeMatches(pairs, base, key)
	}
	for _, c := range base {
		pairs = append(pairs, &pair{base: c})
	}

	shown := make([]*cases.Case, len(pairs))
	for i, p := range pairs {
		shown[i] = cmp.Or(p.candidate, p.base)
	}
	cases.Label(shown)
	for i, p := range pairs {
		p.name, p.label = shown[i].ID, shown[i].Label
	}
	pairs = attach(pairs, newFailures, func(p *pair) *[]report.Run { return &p.newFailures })
	return attach(pairs, baseFailures, func(p *pair) *[]report.Run { return &p.baseFailures })
}

// workload is what even incomparable launches of one case share.
func workload(c *cases.Case) string {
	r := c.First()
	return fmt.Sprintf("%q %q %d", r.Benchmark, r.Case, r.Bytes)
}

// takeMatches gives each pair that lacks a base one with an equal key, and
// returns the bases that are left.
func takeMatches(pairs []*pair, bases []*cases.Case, key func(*cases.Case) string) []*cases.Case {
	waiting := map[string][]*pair{}
	for _, p := range pairs {
		if p.base == nil {
			k := key(p.candidate)
			waiting[k] = append(waiting[k], p)
		}
	}
	return slices.DeleteFunc(bases, func(c *cases.Case) bool {
		k := key(c)
		if len(waiting[k]) == 0 {
			return false
		}
		waiting[k][0].base, waiting[k] = c, waiting[k][1:]
		return true
	})
}

// attach adds each failure to the pairs that its launch would have given, or to
// a new pair when there is none. A sweep's launch would have given many.
func attach(pairs []*pair, failures []report.Run, list func(*pair) *[]report.Run) []*pair {
	byName := map[string][]*pair{}
	for _, p := range pairs {
		name := p.name
		if c := cmp.Or(p.candidate, p.base); c != nil {
			name = cmp.Or(c.First().Case, c.Name)
		}
		byName[name] = append(byName[name], p)
	}
	for _, run := range failures {
		name := cases.Name(&run)
		if byName[name] == nil {
			p := &pair{name: name, label: name}
			pairs, byName[name] = append(pairs, p), []*pair{p}
		}
		for _, p := range byName[name] {
			*list(p) = append(*list(p), run)
		}
	}
	return pairs
}

func (p *pair) comparable() bool {
	return p.base != nil && p.candidate != nil && p.base.Setup.Key() == p.candidate.Setup.Key()
}

var figures = map[string]func(*report.Run) float64{Time: cases.Time, PeakMemory: cases.Memory}

// gated returns the names of the metrics to test, time first.
func (p *pair) gated() []string {
	if !p.comparable() || len(p.newFailures) > 0 {
		return nil
	}
	return slices.DeleteFunc([]string{Time, PeakMemory}, func(name string) bool { return !recorded(p.base, name) || !recorded(p.candidate, name) })
}

// recorded reports whether every launch has the metric.
func recorded(c *cases.Case, metric string) bool { return c.Each(figures[metric])[0] > 0 }
