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

// Print writes the outcome, a row for each metric, the reason for each verdict,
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
	var rows [][]string
	var reasons []page.Field
	var commands [][]string
	for _, one := range shown {
		rows = append(rows, one.rows()...)
		reasons = append(reasons, page.Field{Name: string(one.Verdict), Value: one.line()})
		for _, command := range [][]string{one.baseCommand, one.Command} {
			repeated := slices.ContainsFunc(commands, func(other []string) bool { return slices.Equal(command, other) })
			if one.status() != passed && len(command) > 0 && !repeated {
				commands = append(commands, command)
			}
		}
	}
	p.Table([]string{"case", "launches", "metric", "base", "new", "ratio", "95% interval", "verdict"}, rows)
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
	const worthSaying = 0.1
	busy := slices.DeleteFunc(slices.Clone(c.Cases), func(one Case) bool { return !(one.busy >= worthSaying) })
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

func (c Case) rows() [][]string {
	label, launches := c.Label, fmt.Sprintf("%d+%d", c.BaseLaunches, c.NewLaunches)
	if len(c.shown()) == 0 {
		return [][]string{{label, launches, "", "", "", "", "", string(c.Verdict)}}
	}
	var rows [][]string
	for _, m := range c.shown() {
		format, interval := units.Time, units.None
		if m.Name == PeakMemory {
			format = func(bytes float64) string { return units.Bytes(int64(bytes)) }
		}
		if !math.IsInf(m.High, 1) {
			interval = fmt.Sprintf("%.3f to %.3f", m.Low, m.High)
		}
		rows = append(rows, []string{
			label, launches, m.Name, format(m.Base), format(m.New), fmt.Sprintf("%.3f", m.Ratio), interval,
			string(m.Verdict),
		})
		label, launches = "", ""
	}
	return rows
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
