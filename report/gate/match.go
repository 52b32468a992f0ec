package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
)

// A match is one case on both sides. Either side is nil when it has no verified
// launch of the case.
type match struct {
	name, label               string
	base, candidate           *cases.Case
	baseFailures, newFailures []report.Run
	// pairs is empty unless a gate launched the two sides in pairs.
	pairs []pair
}

// matchCases matches up the cases of the two sides. It leaves none out, unless last
// cuts a history short.
func matchCases(baseRuns, newRuns []report.Run, last int) []*match {
	var current map[string]bool
	if last > 0 {
		baseRuns, current = cases.Last(baseRuns, last)
	}
	base, baseFailures := cases.Group(baseRuns)
	candidates, newFailures := cases.Group(newRuns)
	base, candidates = joinPaired(base, newRuns), joinPaired(candidates, baseRuns)
	var matches []*match
	for _, c := range candidates {
		matches = append(matches, &match{candidate: c})
	}
	// Ever looser keys. What only the last three match is not comparable, and
	// matching it lets the verdict say what differs.
	for _, key := range []func(*cases.Case) string{
		func(c *cases.Case) string { return fmt.Sprintf("%q %s", c.Name, c.Setup.Key()) },
		func(c *cases.Case) string { return firstPair(c, c.Name) },
		func(c *cases.Case) string { return firstPair(c, "") }, // the sides have different sizes
		(*cases.Case).Family,
		func(c *cases.Case) string { return c.Name },
		func(c *cases.Case) string { return workload(c) + cases.Facts(c.First().Params).Key() },
		workload,
	} {
		base = takeMatches(matches, base, key)
	}
	for _, c := range base {
		replaced := slices.ContainsFunc(matches, func(m *match) bool {
			return m.candidate != nil && m.candidate.Name == c.Name
		})
		if !joinHistory(matches, c) && (last == 0 || current[c.Name] && !replaced) {
			matches = append(matches, &match{base: c})
		}
	}

	shown := make([]*cases.Case, len(matches))
	for i, m := range matches {
		shown[i], m.pairs = cmp.Or(m.candidate, m.base), pairsOf(m.base, m.candidate)
	}
	cases.Label(shown)
	for i, m := range matches {
		m.name, m.label = shown[i].ID, shown[i].Label
	}
	matches = attach(matches, newFailures, func(m *match) *[]report.Run { return &m.newFailures })
	return attach(matches, baseFailures, func(m *match) *[]report.Run { return &m.baseFailures })
}

// workload is what even incomparable launches of one case share.
func workload(c *cases.Case) string {
	r := c.First()
	return fmt.Sprintf("%q %q %d", r.Benchmark, r.Case, r.Bytes)
}

// takeMatches gives each match that lacks a base one with an equal key, and
// returns the bases that are left. An empty key equals nothing.
func takeMatches(matches []*match, bases []*cases.Case, key func(*cases.Case) string) []*cases.Case {
	waiting := map[string][]*match{}
	for _, m := range matches {
		if m.base == nil {
			k := key(m.candidate)
			waiting[k] = append(waiting[k], m)
		}
	}
	return slices.DeleteFunc(bases, func(c *cases.Case) bool {
		k := key(c)
		if k == "" || len(waiting[k]) == 0 {
			return false
		}
		waiting[k][0].base, waiting[k] = c, waiting[k][1:]
		return true
	})
}

// joinHistory adds to a match's base the launches that took another path earlier or
// later in the same history, and reports whether c was such. Otherwise one night
// on a slow path would be the whole baseline of the next.
func joinHistory(matches []*match, c *cases.Case) bool {
	family := c.Family()
	for _, m := range matches {
		if m.base != nil && m.candidate != nil && m.base.Family() == family && cases.OneLine(m.base, c) {
			m.base = cases.Join(m.base, c)
			return true
		}
	}
	return false
}

// attach adds each failure to the matches that its launch would have given, or to
// a new match when there is none. A sweep's launch would have given many.
func attach(matches []*match, failures []report.Run, list func(*match) *[]report.Run) []*match {
	byName := map[string][]*match{}
	for _, m := range matches {
		name := m.name
		if c := cmp.Or(m.candidate, m.base); c != nil {
			name = cmp.Or(c.First().Case, c.Name)
		}
		byName[name] = append(byName[name], m)
	}
	for _, run := range failures {
		name := cases.Name(&run)
		if byName[name] == nil {
			m := &match{name: name, label: name}
			matches, byName[name] = append(matches, m), []*match{m}
		}
		for _, m := range byName[name] {
			*list(m) = append(*list(m), run)
		}
	}
	return matches
}

// A likeness says what a test of a match can show.
type likeness int

const (
	unlike likeness = iota
	// fellOver is the same command on another path, for no reason that the user
	// gave. If it is slower, that is a regression; otherwise nothing follows.
	fellOver
	alike
)

func (m *match) likeness() likeness {
	if m.base == nil || m.candidate == nil {
		return unlike
	}
	base, candidate := m.base.First(), m.candidate.First()
	setup := m.candidate.Setup.Key()
	switch {
	case len(m.pairs) > 0:
		return alike // whatever a gate's sides differ in is what it tests
	case slices.ContainsFunc(m.base.Launches, func(r report.Run) bool { return cases.Setup(&r).Key() == setup }):
		return alike
	case m.base.Family() != m.candidate.Family() || !slices.Equal(base.Command, candidate.Command):
		return unlike
	case cases.Facts(base.Environment).Key() != cases.Facts(candidate.Environment).Key():
		return alike // the variables chose the path, and are what is tested
	}
	return fellOver
}

var figures = map[string]func(*report.Run) float64{Time: cases.Time, PeakMemory: cases.Memory}

// figure returns how to take a metric of a launch. Native peak memory counts the host engines'
// tables only if every launch has them, so that a baseline from before then still compares.
func (m *match) figure(name string) func(*report.Run) float64 {
	lacksTables := func(c *cases.Case) bool { return c.Native() && c.Each(cases.EngineMemory)[0] == 0 }
	if name == PeakMemory && (lacksTables(m.base) || lacksTables(m.candidate)) {
		return cases.PoolMemory
	}
	return figures[name]
}

// mixed reports whether one side is native and the other is not. A pool's peak and
// the memory of whole processes then have only their name in common.
func (m *match) mixed() bool { return m.base.Native() != m.candidate.Native() }

// gated returns the names of the metrics to test, time first.
func (m *match) gated() []string {
	if m.likeness() == unlike || len(m.newFailures) > 0 {
		return nil
	}
	if m.mixed() {
		return []string{Time}
	}
	return slices.DeleteFunc([]string{Time, PeakMemory}, func(name string) bool {
		return !recorded(m.base, name) || !recorded(m.candidate, name)
	})
}

// recorded reports whether every launch has the metric.
func recorded(c *cases.Case, metric string) bool { return c.Each(figures[metric])[0] > 0 }
