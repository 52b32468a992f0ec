package cases

import (
	"cmp"
	"fmt"
	"math"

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

// Differences words what changed in and around a case. Momentary readings are
// listed only when they moved enough to matter.
func Differences(earlier, later *Case) []string {
	before, after := earlier.surroundings(), later.surroundings()
	for _, reading := range []struct {
		name      string
		of        func(report.Machine) int64
		tolerance float64
		format    func(int64) string
	}{
		{"clock speed", func(m report.Machine) int64 { return int64(m.ClockMHz) }, 0.05, func(n int64) string { return units.Count(n) + " MHz" }},
		{"memory", func(m report.Machine) int64 { return m.MemoryBytes }, 0.05, units.Bytes},
		{"free memory", func(m report.Machine) int64 { return m.FreeBytes }, 0.25, units.Bytes},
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
