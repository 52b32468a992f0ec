package cases

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/internal/benchmarks"
	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// Facts describes a run by name and value. An empty value was not recorded.
type Facts map[string]string

// Names of the facts that other packages single out.
const (
	GPUModel = "GPU model"
	CPUModel = "CPU model"
)

// Names of the facts that only runs with NVML record.
const (
	driver        = "driver"
	interconnect  = "interconnect"
	otherPrograms = "other programs on the GPU"
)

// Setup returns what must be equal for two runs' times to be comparable: the
// work, the kind of hardware, the workers' layout and the real transport.
func Setup(r *report.Run) Facts {
	f := Facts{
		"benchmark": r.Benchmark,
		"type":      r.Type,
		"workers":   strconv.Itoa(r.Workers),
		"transport": r.Transport,
		"medium":    r.Media(),
		"UCX lanes": lanes(r.Links),
		GPUModel:    set(r.Ranks, func(k report.Rank) string { return k.Device }),

		"workers per host": layout(r.Ranks, func(k report.Rank) string { return k.Host }),
		"workers per GPU":  layout(r.Ranks, func(k report.Rank) string { return k.UUID }),
	}
	paths := map[string]int{}
	for _, l := range r.Links {
		paths[l.Transport]++
	}
	if len(paths) > 1 {
		f["pairs per transport"] = set(sortedKeys(paths),
			func(name string) string { return fmt.Sprint(paths[name], " ", name) })
	}
	if r.Type != "gpu" {
		maps.Copy(f, processors(r))
		f["threads per worker"] = set(r.Ranks, func(k report.Rank) string { return count(int64(k.Threads)) })
	}
	if benchmarks.Named(r.Benchmark).Counts == benchmarks.Messages {
		f["pattern"], f["messages per sample"] = cmp.Or(r.Pattern, "pingpong"), count(cmp.Or(r.Messages, 2))
	} else {
		f["result rows"], f["input bytes"] = units.Count(r.Rows), count(r.InputBytes)
	}
	for param, value := range r.Params {
		f["--"+param] = value
	}
	return f
}

// JoinMethods lists the methods by which a run's ranks joined. They are no part of its
// setup, since another build may choose others for the same work.
func JoinMethods(r *report.Run) string {
	return set(r.Ranks, func(k report.Rank) string { return k.JoinMethod })
}

// Path returns the part of a setup that says how the bytes travelled, and the rest.
// The same command can take another path, as when UCX falls back to TCP.
func Path(setup Facts) (path, rest Facts) {
	path, rest = Facts{}, maps.Clone(setup)
	for _, name := range []string{"transport", "medium", "UCX lanes", "pairs per transport"} {
		path[name] = setup[name]
		delete(rest, name)
	}
	// Only a run over UCX has these settings, even where they are off.
	for _, name := range []string{"--enable-am", "--error-handling"} {
		if rest[name] == "false" {
			delete(rest, name)
		}
	}
	return path, rest
}

// Variant returns what a report must not pool although it is comparable: the libraries,
// another engine's settings, the steering variables, the label and the side of a gate.
func Variant(r *report.Run) Facts {
	f := Identity(r)
	maps.Copy(f, r.Versions)
	maps.Copy(f, engineSettings(r))
	maps.Copy(f, steering.Settings(r.Environment))
	delete(f, "commit") // another build is another point in time
	delete(f, "shufflebench")
	delete(f, driver) // "cuda" tells its branches apart, and is known without NVML
	return f
}

// engineSettings returns what another engine says that it ran with.
func engineSettings(r *report.Run) Facts {
	f := Facts{}
	if r.Engine != nil {
		for name, value := range r.Engine.Settings {
			f["engine's "+name] = value
		}
	}
	return f
}

// Identity returns what the user or a gate called a run's side.
func Identity(r *report.Run) Facts {
	f := Facts{"label": r.Label}
	if r.Pair != nil {
		f["side"] = r.Pair.Side
	}
	return f
}

// lanes lists the kinds of UCX lane in use, without their devices: "ucx" alone
// does not tell InfiniBand from a fall back to TCP.
func lanes(links []report.Link) string {
	var kinds []string
	for _, l := range links {
		_, named, _ := strings.Cut(l.Detail, ", lanes ")
		for lane := range strings.FieldsSeq(named) {
			kind, _, _ := strings.Cut(lane, "/")
			kinds = append(kinds, kind)
		}
	}
	return set(kinds, func(kind string) string { return kind })
}

func processors(r *report.Run) Facts {
	return Facts{
		CPUModel:    set(r.Machines, func(m report.Machine) string { return m.CPU }),
		"system":    set(r.Machines, func(m report.Machine) string { return m.OS }),
		"CPU cores": set(r.Machines, func(m report.Machine) string { return count(int64(m.Cores)) }),
	}
}

// surroundings returns the setup, and what else may explain a change. Where the
// launches differ, it lists their values.
func (c *Case) surroundings() Facts {
	values := map[string][]string{}
	for i := range c.Launches {
		r := &c.Launches[i]
		f := processors(r)
		f["host"] = set(r.Machines, func(m report.Machine) string { return m.Host })
		f["kernel"] = set(r.Machines, func(m report.Machine) string { return m.Kernel })
		f["GPU"] = set(r.Ranks, func(k report.Rank) string { return k.UUID })
		f["CPU masks"] = set(r.Ranks, func(k report.Rank) string { return k.CPUs })
		f["path"] = set(r.Links, func(l report.Link) string { return l.Detail })
		f[interconnect] = set(r.Links, func(l report.Link) string { return l.Interconnect })
		f[otherPrograms] = set(r.GPUs, func(g report.GPU) string {
			if g.OtherPrograms == nil {
				return ""
			}
			return strconv.Itoa(*g.OtherPrograms)
		})
		f["label"] = r.Label
		maps.Copy(f, r.Versions)
		maps.Copy(f, engineSettings(r))
		maps.Copy(f, steering.Public(r.Environment))
		for name, value := range f {
			values[name] = append(values[name], value)
		}
	}
	path, facts := Path(c.Setup)
	maps.Copy(facts, path)
	for name, each := range values {
		facts[name] = set(each, func(s string) string { return s })
	}
	return facts
}

// reading returns the median, over the launches and their machines or GPUs, of a
// number that changes from moment to moment; 0 when it was not recorded.
func (c *Case) reading(of func(*report.Run) []int64) float64 {
	var values []int64
	for i := range c.Launches {
		values = append(values, of(&c.Launches[i])...)
	}
	if len(values) == 0 {
		return 0
	}
	return sample.Of(values).Median()
}

// Names returns the names of the facts, sorted.
func (f Facts) Names() []string { return sortedKeys(f) }

// Key returns text that is equal for equal facts, and only for those.
func (f Facts) Key() string {
	var key []byte
	for _, name := range f.Names() {
		if f[name] != "" {
			key = strconv.AppendQuote(strconv.AppendQuote(key, name), f[name])
		}
	}
	return string(key)
}

// Varying returns the sorted names of the facts on which not all agree.
func Varying(all []Facts) []string {
	varying := map[string]bool{}
	for _, f := range all {
		for _, one := range []Facts{all[0], f} {
			for name := range one {
				if f[name] != all[0][name] {
					varying[name] = true
				}
			}
		}
	}
	return sortedKeys(varying)
}

// layout counts the ranks in each place, as in "2+2", whatever the places are
// called.
func layout(ranks []report.Rank, place func(report.Rank) string) string {
	counts := map[string]int{}
	for _, rank := range ranks {
		if p := place(rank); p != "" {
			counts[p]++
		}
	}
	var parts []string
	for _, n := range slices.Sorted(maps.Values(counts)) {
		parts = append(parts, strconv.Itoa(n))
	}
	return strings.Join(parts, "+")
}

// set lists the different non-empty values of the items, sorted.
func set[T any](items []T, value func(T) string) string {
	values := map[string]bool{}
	for _, item := range items {
		values[value(item)] = true
	}
	delete(values, "")
	return strings.Join(sortedKeys(values), ", ")
}

func count(n int64) string {
	if n == 0 {
		return ""
	}
	return units.Count(n)
}
