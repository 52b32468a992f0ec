package gate

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/page"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// PrintOptions chooses the form of a printed comparison.
type PrintOptions struct {
	// Markdown writes GitHub's Markdown in place of text for a terminal.
	Markdown bool
	// Compact keeps to the length of a pull-request comment: it only counts
	// the unchanged cases, and shows the worst 20 of the others.
	Compact bool
	// JSON writes the verdict for a script, in place of either.
	JSON bool
}

const compactCases = 20

// Print writes the outcome, a table for each metric, the reason for each verdict,
// what differs in the environment, and the commands that repeat the cases which
// did not pass.
func (c *Comparison) Print(w io.Writer, o PrintOptions) error {
	if o.JSON {
		return c.printJSON(w)
	}
	p := page.New(o.Markdown)
	p.Heading(3, c.Outcome())
	shown := c.Cases
	if o.Compact {
		shown = slices.DeleteFunc(slices.Clone(shown), func(one Case) bool { return one.Verdict == Unchanged })
		if len(shown) > compactCases {
			p.Textf("The worst %d cases follow.", compactCases)
			shown = shown[:compactCases]
		}
	}
	var reasons []page.Field
	var commands [][]string
	for _, one := range shown {
		reasons = append(reasons, page.Field{Name: string(one.Verdict), Value: one.line()})
		for _, command := range [][]string{one.baseCommand, one.Command} {
			repeated := slices.ContainsFunc(commands, func(other []string) bool { return slices.Equal(command, other) })
			if one.status() != passed && len(command) > 0 && !repeated {
				commands = append(commands, command)
			}
		}
	}
	metricTable(p, shown, Time, units.Nanoseconds)
	metricTable(p, shown, PeakMemory, units.Size)
	p.Fields(reasons...)
	p.Fields(c.environment(o.Compact)...)
	p.Fields(c.caveats()...)
	if len(commands) > 0 {
		p.Caption("Repeat with")
		p.Commands(commands...)
	}
	p.Textf("%s A ratio above 1 is worse, and the floor is %s.", c.method(), c.floors())
	return p.Flush(w)
}

func (c *Comparison) method() string {
	paired := slices.ContainsFunc(c.Cases, func(one Case) bool { return one.pairs > 0 })
	unpaired := slices.ContainsFunc(c.Cases, func(one Case) bool { return one.pairs == 0 && len(one.Metrics) > 0 })
	switch {
	case paired && unpaired:
		return "One sample is one pair of launches where a gate paired them, and otherwise one launch's median."
	case paired:
		return "One sample is one pair of launches."
	}
	return "One sample is one launch's median."
}

func (c *Comparison) floors() string {
	percent := func(floor float64) string { return fmt.Sprintf("%.4g%%", 100*floor) }
	text := percent(c.Floor)
	for _, same := range cases.GroupBy(c.Cases, func(one Case) string { return percent(one.floor) }) {
		if floor := same[0].floor; floor > 0 && floor != c.Floor {
			text += ", " + percent(floor) + " for " + someOf(same)
		}
	}
	return text
}

// caveats says where a gate could not take turns or compare memory, and whether the machine
// was busy or a GPU disturbed.
func (c *Comparison) caveats() (fields []page.Field) {
	for _, same := range cases.GroupBy(c.Cases, func(one Case) string { return one.whole }) {
		if same[0].whole != "" {
			fields = append(fields, page.Field{
				Name: "whole launches", Value: someOf(same) + " took no turns, because " + same[0].whole,
			})
		}
	}
	if mixed := slices.DeleteFunc(slices.Clone(c.Cases), func(one Case) bool { return !one.mixed }); len(mixed) > 0 {
		fields = append(fields, page.Field{
			Name: "time only",
			Value: "in " + someOf(mixed) + ", peak memory is not compared: " +
				"ours is that of the pools, and another engine's that of its processes",
		})
	}
	busy := slices.DeleteFunc(slices.Clone(c.Cases), func(one Case) bool { return !(one.busy >= cases.NotablyBusy) })
	if len(busy) > 0 {
		most := slices.MaxFunc(busy, func(a, b Case) int { return cmp.Compare(a.busy, b.busy) }).busy
		fields = append(fields, page.Field{
			Name:  "busy",
			Value: "other work took up to " + units.Percent(most) + " of the CPU time, during " + someOf(busy),
		})
	}
	var warnings []string
	for _, one := range c.Cases {
		warnings = append(warnings, one.gpuWarnings...)
	}
	slices.Sort(warnings)
	for _, text := range slices.Compact(warnings) {
		during := slices.DeleteFunc(slices.Clone(c.Cases), func(one Case) bool {
			return !slices.Contains(one.gpuWarnings, text)
		})
		fields = append(fields, page.Field{Name: "warning", Value: "during " + someOf(during) + ", " + text})
	}
	return fields
}

// someOf names the first of some cases, and counts the others.
func someOf(some []Case) string {
	if len(some) == 1 {
		return some[0].Label
	}
	return some[0].Label + " and " + units.Plural(len(some)-1, "other")
}

// Outcome sums the comparison up in a line, as in "Regression: 1 regressed,
// 7 unchanged".
func (c *Comparison) Outcome() string {
	counts := map[Verdict]int{}
	for _, one := range c.Cases {
		counts[one.Verdict]++
	}
	var parts []string
	for _, verdict := range byUrgency {
		if counts[verdict] > 0 {
			parts = append(parts, units.Count(counts[verdict])+" "+string(verdict))
		}
	}
	if len(parts) == 0 {
		parts = []string{"neither side has any runs"}
	}
	headline := map[int]string{
		passed: "Passed", regression: "Regression", wrongResult: "Wrong result", runFailed: "Run failed",
		noVerdict: "No verdict",
	}
	return headline[c.ExitStatus()] + ": " + strings.Join(parts, ", ")
}

func (c Case) line() string {
	if c.Reason == "" {
		return ""
	}
	return c.Label + ": " + c.Reason
}

// metricTable has a row for each case that shows the named metric. The cases that show none
// are in the table of times.
func metricTable(p *page.Page, all []Case, name string, quantity func(float64) units.Quantity) {
	var rows [][]any
	for _, c := range all {
		launches := fmt.Sprintf("%d+%d", c.BaseLaunches, c.NewLaunches)
		if len(c.shown()) == 0 && name == Time {
			rows = append(rows, []any{c.Label, launches, "", "", "", "", "", string(c.Verdict)})
		}
		for _, m := range c.shown() {
			if m.Name != name {
				continue
			}
			interval := units.None
			if !math.IsInf(m.High, 1) {
				interval = fmt.Sprintf("%.3f to %.3f", m.Low, m.High)
			}
			rows = append(rows, []any{
				c.Label, launches, name, quantity(m.Base), quantity(m.New), fmt.Sprintf("%.3f", m.Ratio), interval,
				string(m.Verdict),
			})
		}
	}
	p.Table([]string{"case", "launches", "metric", "base", "new", "ratio", "95% interval", "verdict"}, rows)
}

// environment lists each difference once, however many cases share it.
func (c *Comparison) environment(compact bool) []page.Field {
	var fields []page.Field
	seen := map[string]bool{}
	for _, one := range c.Cases {
		for _, difference := range one.Differences {
			// Readings vary a little from case to case; the first stands for all.
			name, _, _ := strings.Cut(difference, " was ")
			if !seen[name] && (!compact || len(fields) < compactCases) {
				seen[name], fields = true, append(fields, page.Field{Name: "differs", Value: difference})
			}
		}
	}
	return fields
}
