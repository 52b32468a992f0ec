package cases

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// Contrast words each fact on which two sides differ.
func Contrast(before, after Facts) []string {
	const longest = 120 // a history's base may list hundreds of commits
	value := func(f Facts, name string) string {
		if runes := []rune(f[name]); len(runes) > longest {
			return string(runes[:longest]) + "..."
		}
		return cmp.Or(f[name], "none")
	}
	var lines []string
	for _, name := range Varying([]Facts{before, after}) {
		lines = append(lines, fmt.Sprintf("%s was %s, is %s", name, value(before, name), value(after, name)))
	}
	return lines
}

// nativeOnly names the facts that another engine does not tell.
var nativeOnly = []string{
	"transport", "medium", "UCX lanes", "pairs per transport", "path",
	"workers per host", "workers per GPU", "threads per worker",
}

// Differences words what changed in and around a case. Momentary readings are
// listed only when they moved enough to matter.
func Differences(earlier, later *Case) []string {
	before, after := earlier.surroundings(), later.surroundings()
	for _, name := range []string{driver, interconnect, otherPrograms} {
		if before[name] == "" || after[name] == "" { // not recorded is no change
			delete(before, name)
			delete(after, name)
		}
	}
	if earlier.Native() != later.Native() {
		before["--engine"], after["--engine"] = earlier.Engine(), later.Engine()
		for _, name := range nativeOnly {
			delete(before, name)
			delete(after, name)
		}
	}
	megahertz := func(n int64) string { return units.Count(n) + " MHz" }
	for _, reading := range []struct {
		name      string
		of        func(*report.Run) []int64
		tolerance float64
		format    func(int64) string
	}{
		{"clock speed", ofMachines(func(m report.Machine) int64 { return int64(m.ClockMHz) }), 0.05, megahertz},
		{"memory", ofMachines(func(m report.Machine) int64 { return m.MemoryBytes }), 0.05, units.Bytes},
		{"free memory", ofMachines(func(m report.Machine) int64 { return m.FreeBytes }), 0.25, units.Bytes},
		{"GPU clock", ofGPUs(func(g report.GPU) int { return g.SMMHz }), 0.05, megahertz},
		{"GPU memory clock", ofGPUs(func(g report.GPU) int { return g.MemoryMHz }), 0.05, megahertz},
	} {
		was, is := earlier.reading(reading.of), later.reading(reading.of)
		if min(was, is) > 0 && max(was, is) > min(was, is)*(1+reading.tolerance) {
			before[reading.name], after[reading.name] = reading.format(int64(was)), reading.format(int64(is))
		}
	}
	const name, tolerance = "CPU time of other work", 0.1
	if was, is := earlier.Busy(), later.Busy(); math.Abs(was-is) > tolerance {
		before[name], after[name] = units.Percent(was), units.Percent(is)
	}
	return Contrast(before, after)
}

func ofMachines(value func(report.Machine) int64) func(*report.Run) []int64 {
	return func(r *report.Run) (values []int64) {
		for _, m := range r.Machines {
			values = append(values, value(m))
		}
		return values
	}
}

func ofGPUs(value func(report.GPU) int) func(*report.Run) []int64 {
	return func(r *report.Run) (values []int64) {
		for _, g := range r.GPUs {
			values = append(values, int64(value(g)))
		}
		return values
	}
}

// NotablyBusy is the [Case.Busy] from which a reader is told of it.
const NotablyBusy = 0.1

// Busy returns the share of CPU time that went to other work, as the mean over the
// launches and their machines. It is NaN when none was watched for long enough.
func (c *Case) Busy() float64 {
	var sum, count float64
	for _, r := range c.Launches {
		for _, m := range r.Machines {
			if share := sample.BusyShare(m.BusyNS, m.WatchedNS); !math.IsNaN(share) {
				sum, count = sum+share, count+1
			}
		}
	}
	return sum / count
}

// GPUWarnings returns the warnings of the launches that NVML's readings gave rise to.
// Each begins with the UUID of its GPU.
func (c *Case) GPUWarnings() (warnings []string) {
	for _, r := range c.Launches {
		for _, text := range r.Warnings {
			if slices.ContainsFunc(r.GPUs, func(g report.GPU) bool { return strings.HasPrefix(text, g.UUID+" ") }) {
				warnings = append(warnings, text)
			}
		}
	}
	return warnings
}
