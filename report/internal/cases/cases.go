// Package cases sorts runs into cases: launches that measured the same thing,
// and so may be pooled or compared.
package cases

import (
	"fmt"
	"maps"
	"slices"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/sample"
)

// A Case is the verified launches that share a name and a setup.
type Case struct {
	// Name says what was asked for; see [Name].
	Name string
	// ID is Name, extended where one name has several setups.
	ID string
	// Label is ID without the settings that tell no cases apart.
	Label string
	Description
	Setup Facts
	// Launches is never empty.
	Launches []report.Run
}

// Group returns the cases of runs in order of first appearance, and the runs
// that failed. A launch that was copied into a second file counts once.
func Group(runs []report.Run) (all []*Case, failures []report.Run) {
	type launch struct {
		c       *Case
		started int64
		total   float64
	}
	index, files := map[string]*Case{}, map[launch]string{}
	for _, run := range runs {
		if run.Failed() {
			failures = append(failures, run)
			continue
		}
		name, setup := Name(&run), Setup(&run)
		key := fmt.Sprintf("%q %s", name, setup.Key())
		c := index[key]
		if c == nil {
			c = &Case{Name: name, Setup: setup}
			index[key], all = c, append(all, c)
		}
		id := launch{c: c, started: run.Started.UnixNano(), total: sample.Sum(run.WallNS)}
		if file, seen := files[id]; seen && file != run.File && !run.Started.IsZero() {
			continue
		}
		files[id], c.Launches = run.File, append(c.Launches, run)
	}
	Label(all)
	return all, failures
}

// Label sets each case's ID, Label and Description so that they tell these cases apart.
func Label(all []*Case) {
	params := map[string][]Facts{}
	for _, c := range all {
		params[c.First().Benchmark] = append(params[c.First().Benchmark], c.First().Params)
	}
	shown := map[string][]string{}
	for benchmark, each := range params {
		shown[benchmark] = append(Varying(each), benchmarks.Named(benchmark).LabelParams...)
	}
	for _, namesakes := range GroupBy(all, func(c *Case) string { return c.Name }) {
		for i, suffix := range suffixes(namesakes) {
			c := namesakes[i]
			c.ID = c.Name + suffix
			isShown := func(param string) bool { return slices.Contains(shown[c.First().Benchmark], param) }
			c.Label = name(c.First(), isShown) + suffix
		}
	}
	describe(all)
}

// suffixes tells cases of one name apart, by the briefest kind of fact that can.
func suffixes(namesakes []*Case) []string {
	texts := make([]string, len(namesakes))
	for _, kind := range []func(*Case) Facts{
		func(c *Case) Facts { return Facts{"label": c.First().Label} },
		func(c *Case) Facts { return Identity(c.First()) },
		func(c *Case) Facts { return c.Setup },
		(*Case).conditions,
	} {
		facts := make([]Facts, len(namesakes))
		for i, c := range namesakes {
			facts[i], texts[i] = kind(c), ""
		}
		for _, fact := range Varying(facts) {
			for i := range texts {
				texts[i] += "/" + fact + "=" + facts[i][fact]
			}
		}
		if len(GroupBy(facts, Facts.Key)) == len(namesakes) {
			break
		}
	}
	return texts
}

// Family is equal for cases that asked for the same work on the same hardware,
// whatever path their bytes took. A case that no suite named is named after its
// path, so there the command stands for what was asked.
func (c *Case) Family() string {
	r, asked := c.First(), []string{c.Name}
	if r.Case == "" && len(r.Command) > 0 {
		asked = r.Command
	}
	_, rest := Path(c.Setup)
	return fmt.Sprintf("%q %d %s", asked, r.Bytes, rest.Key())
}

// Join returns the launches of several cases as one, with the name and setup of the
// case that has the most.
func Join(parts ...*Case) *Case {
	joined := *slices.MaxFunc(parts, func(a, b *Case) int { return len(a.Launches) - len(b.Launches) })
	joined.Launches = nil
	for _, part := range parts {
		joined.Launches = append(joined.Launches, part.Launches...)
	}
	return &joined
}

// First returns a launch that stands for the case's settings and hardware.
func (c *Case) First() *report.Run { return &c.Launches[0] }

// Native reports whether the case is ours, and not another engine's.
func (c *Case) Native() bool { return c.First().Engine == nil }

// Engine names the engine that did the case's work.
func (c *Case) Engine() string {
	if c.Native() {
		return "native"
	}
	return c.First().Engine.Name
}

// Each returns one figure of every launch.
func (c *Case) Each(figure func(*report.Run) float64) sample.Sample {
	values := make([]float64, len(c.Launches))
	for i := range c.Launches {
		values[i] = figure(&c.Launches[i])
	}
	return sample.Of(values)
}

// Time is a launch's median time, in nanoseconds.
func Time(r *report.Run) float64 { return r.Percentile(50) }

// PoolMemory is a launch's peak pool use over all ranks; 0 when not recorded.
func PoolMemory(r *report.Run) float64 { return float64(r.PeakBytes()) }

// EngineMemory is what its host engines took beside their pools; 0 when not recorded.
func EngineMemory(r *report.Run) float64 {
	return Total(func(k report.Rank) int64 { return k.EngineBytes })(r)
}

// ProcessMemory is the peak host memory of another engine's processes; 0 in a native
// launch, and when not recorded.
func ProcessMemory(r *report.Run) float64 {
	if r.Engine == nil {
		return 0
	}
	return float64(r.Engine.PeakBytes)
}

// Memory is a launch's peak memory: the pools and the host engines' tables together, or
// another engine's [ProcessMemory]. The two kinds do not compare.
func Memory(r *report.Run) float64 {
	if r.Engine != nil {
		return ProcessMemory(r)
	}
	return PoolMemory(r) + EngineMemory(r)
}

// SentBytes is what a launch's ranks sent to other ranks in one iteration.
func SentBytes(r *report.Run) float64 {
	return Total(func(k report.Rank) int64 { return k.SentBytes })(r)
}

// Total gives the sum of a count over a launch's ranks.
func Total(count func(report.Rank) int64) func(*report.Run) float64 {
	return func(r *report.Run) (sum float64) {
		for _, rank := range r.Ranks {
			sum += float64(count(rank))
		}
		return sum
	}
}

// Typical returns the launch whose time is the median.
func (c *Case) Typical() *report.Run {
	median := c.Each(Time).Median()
	return &c.Launches[slices.IndexFunc(c.Launches, func(r report.Run) bool { return Time(&r) == median })]
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// GroupBy splits items by key, in order of first appearance.
func GroupBy[T any](items []T, key func(T) string) (groups [][]T) {
	index := map[string]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}
