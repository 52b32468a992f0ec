package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/internal/steering"
	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// provenance says where and when the runs of one launch were made, and how to repeat it.
func (p *printer) provenance(runs []Run) {
	r := &runs[0]
	var fields []page.Field
	for _, m := range r.Machines {
		fields = append(fields, page.Field{Name: "Machine", Value: m.String()},
			page.Field{Name: "Busy", Value: m.busy()})
	}
	for _, uuid := range distinct(r.Ranks, func(k Rank) string { return k.UUID }) {
		sharing := slices.DeleteFunc(slices.Clone(r.Ranks), func(k Rank) bool { return k.UUID != uuid })
		var workers string
		if r.Engine == nil {
			workers = units.Plural(len(sharing), "worker")
		}
		fields = append(fields, page.Field{Name: "GPU", Value: list(sharing[0].Device, uuid, workers)})
		fields = append(fields, page.Field{Name: "GPU state", Value: worstOf(runs, uuid).state()})
	}
	fields = append(fields,
		page.Field{Name: "Versions", Value: pairs(r.Versions, " ")},
		page.Field{Name: "Environment", Value: pairs(steering.Public(r.Environment), "=")})
	if !r.Started.IsZero() {
		fields = append(fields, page.Field{Name: "Started", Value: r.Started.UTC().Format("2006-01-02 15:04:05 UTC")})
	}
	p.Fields(fields...)
	if len(r.Command) > 0 {
		p.Caption("Repeat with")
		p.Commands(r.Repeat())
	}
}

// Repeat returns Command with the variables of Environment, and without any secret.
// The variables follow the launcher, if there is one, so that they reach every rank.
func (r *Run) Repeat() []string {
	if len(r.Command) == 0 {
		return nil
	}
	program := max(slices.Index(r.Command, r.traits().Program()), 0)
	variables := steering.Settings(r.Environment)
	return slices.Concat(steering.PublicWords(r.Command[:program]), steering.Prefix(variables), r.Command[program:])
}

// busy words the share of a host's CPU time that went to others.
func (m Machine) busy() string {
	share := sample.BusyShare(m.BusyNS, m.WatchedNS)
	if math.IsNaN(share) {
		return ""
	}
	return "other work took " + units.Percent(share) + " of the CPU time on " + m.Host
}

// String describes the machine in one line, without its momentary readings.
func (m Machine) String() string {
	var cores, memory string
	if m.Cores > 0 {
		cores = units.Plural(m.Cores, "core")
	}
	if m.MemoryBytes > 0 {
		memory = units.Bytes(m.MemoryBytes)
	}
	return list(m.Host, m.CPU, cores, memory, strings.TrimSpace(m.OS+" "+m.Kernel))
}

// copySpeeds describes the plain copies of a run.
func (r *Run) copySpeeds() []page.Field {
	var fields []page.Field
	for _, c := range r.Ceilings {
		if c.Bandwidth() == 0 {
			continue
		}
		var threads string
		if c.Threads > 0 {
			threads = units.Plural(c.Threads, "thread")
		}
		value := fmt.Sprintf("%s (%s)",
			units.Rate(c.Bandwidth()), list(string(c.Medium), units.Bytes(c.Bytes), threads))
		fields = append(fields, page.Field{Name: "Plain copy", Value: value})
	}
	return fields
}

// pairs lists a map's non-empty values, each after its key, in key order.
func pairs(m map[string]string, separator string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if m[key] != "" {
			parts = append(parts, key+separator+m[key])
		}
	}
	return list(parts...)
}

// list joins the non-empty parts with commas.
func list(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ", ")
}
