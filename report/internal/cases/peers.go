package cases

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// Peers are two or more cases that did the same join of the same tables on the same
// hardware. At least one is another engine's.
type Peers struct {
	// Label names the tables, and tells these peers from others.
	Label string
	// Cases has those on the CPU first. Within a type the native ones lead, and then the faster.
	Cases []*Case
}

// FindPeers groups the cases that can be compared across engines, in order of first appearance.
func FindPeers(all []*Case) (found []Peers) {
	joins := slices.DeleteFunc(slices.Clone(all), func(c *Case) bool {
		r := c.First()
		return benchmarks.Named(r.Benchmark).Counts != benchmarks.Rows || r.Params["shuffle-only"] == "true"
	})
	key := func(c *Case) string {
		r := c.First()
		size, params := input(r)
		return r.Benchmark + strconv.Quote(size+parts(r)) + params.Key() + totals(r).Key() + hosts(r).Key()
	}
	for _, same := range GroupBy(joins, key) {
		for _, group := range byGPUModel(same) {
			if len(group) > 1 && slices.ContainsFunc(group, func(c *Case) bool { return !c.Native() }) {
				found = append(found, Peers{Cases: ordered(group)})
			}
		}
	}
	labelPeers(found)
	namesakes := map[string]int{}
	for _, p := range found {
		namesakes[p.Label]++
	}
	for i, p := range found {
		if words := parts(p.Cases[0].First()); namesakes[p.Label] > 1 && words != "" {
			found[i].Label += "," + words
		}
	}
	return found
}

// Reference returns the case whose time c's is divided by: the fastest native one of c's
// type, or else of the other type, or else the fastest of all.
func (p Peers) Reference(c *Case) *Case {
	distance := func(other *Case) int {
		switch {
		case !other.Native():
			return 2
		case other.First().Type != c.First().Type:
			return 1
		}
		return 0
	}
	return slices.MinFunc(p.Cases, func(a, b *Case) int { return cmp.Or(distance(a)-distance(b), byTime(a, b)) })
}

// Method returns the settings that say how a run did its work, less the engine's name.
func Method(r *report.Run) Facts {
	f := Facts{}
	for _, name := range benchmarks.Named(r.Benchmark).MethodParams {
		f[name] = r.Params[name]
	}
	delete(f, "engine")
	return f
}

func byTime(a, b *Case) int { return cmp.Compare(a.Each(Time).Median(), b.Each(Time).Median()) }

func ordered(group []*Case) []*Case {
	place := map[bool]int{true: 0, false: 1}
	slices.SortStableFunc(group, func(a, b *Case) int {
		return cmp.Or(cmp.Compare(a.First().Type, b.First().Type), place[a.Native()]-place[b.Native()], byTime(a, b))
	})
	return group
}

// input words a run's tables and their size, and returns the other settings that decide
// them and the join. A setting that is not known to be a matter of method counts.
func input(r *report.Run) (size string, params Facts) {
	params = settings(r)
	for _, name := range benchmarks.Named(r.Benchmark).MethodParams {
		delete(params, name)
	}
	return tables(r, params), params
}

// parts words the number of workers where the rows depend on it, as the generator's do.
// Files do not, and a dataset depends only on its rows in all.
func parts(r *report.Run) string {
	if r.Params["left"] != "" || r.Params["dataset"] != "" {
		return ""
	}
	return " in " + units.Plural(r.Workers, "part")
}

func totals(r *report.Run) Facts {
	return Facts{"result rows": units.Count(r.Rows), "input bytes": units.Count(r.InputBytes)}
}

// hosts describes the machines, whatever they are called.
func hosts(r *report.Run) Facts {
	f := processors(r)
	f["hosts"] = count(int64(len(r.Machines)))
	return f
}

// byGPUModel gives each GPU model a group, and puts the cases that used no GPU in all of them.
func byGPUModel(all []*Case) (groups [][]*Case) {
	model := func(c *Case) string { return c.Setup[GPUModel] }
	models := GroupBy(all, model)
	onCPU := slices.IndexFunc(models, func(same []*Case) bool { return same[0].First().Type != "gpu" })
	if onCPU < 0 || len(models) == 1 {
		return models
	}
	for i, same := range models {
		if i != onCPU {
			groups = append(groups, slices.Concat(models[onCPU], same))
		}
	}
	return groups
}

// labelPeers adds to the words for the tables the settings and hardware that vary between
// peers, and the totals where nothing else tells two apart.
func labelPeers(all []Peers) {
	var pointers []*Peers
	for i := range all {
		all[i].Label, _ = input(all[i].Cases[0].First())
		pointers = append(pointers, &all[i])
	}
	// The last case is on a GPU, if any is.
	last := func(p *Peers) *report.Run { return p.Cases[len(p.Cases)-1].First() }
	tellApart := func(among func(*Peers) string, kind func(*report.Run) Facts) {
		for _, some := range GroupBy(pointers, among) {
			facts := make([]Facts, len(some))
			for i, p := range some {
				facts[i] = kind(last(p))
			}
			for _, name := range Varying(facts) {
				for i, p := range some {
					if facts[i][name] != "" {
						p.Label += ", " + name + "=" + facts[i][name]
					}
				}
			}
		}
	}
	source := func(p *Peers) string { // the generator, files and each dataset have settings of their own
		return last(p).Params["dataset"] + strconv.FormatBool(last(p).Params["left"] != "")
	}
	tellApart(source, func(r *report.Run) Facts { _, params := input(r); return params })
	tellApart(func(*Peers) string { return "" }, hosts)
	tellApart(func(p *Peers) string { return last(p).Type },
		func(r *report.Run) Facts { return Facts{GPUModel: Setup(r)[GPUModel]} })
	tellApart(func(p *Peers) string { return p.Label + parts(last(p)) }, totals)
}
