package gate

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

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
}

const compactCases = 20

// Print writes the outcome, a row for each metric, the reason for each verdict,
// what differs in the environment, and the commands that repeat the cases which
// did not pass.
func (c *Comparison) Print(w io.Writer, o PrintOptions) error {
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
		repeated := slices.ContainsFunc(commands, func(command []string) bool { return slices.Equal(command, one.Command) })
		if one.status != passed && len(one.Command) > 0 && !repeated {
			commands = append(commands, one.Command)
		}
	}
	p.Table([]string{"case", "launches", "metric", "base", "new", "ratio", "95% interval", "verdict"}, rows)
	p.Fields(reasons...)
	p.Fields(c.environment(o.Compact)...)
	if len(commands) > 0 {
		p.Caption("Repeat with")
		p.Commands(commands...)
	}
	p.Textf("One sample is one launch's median. A ratio above 1 is worse, and the floor is %.4g%%.", 100*c.Floor)
	return p.Flush(w)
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
	headline := map[int]string{passed: "Passed", regression: "Regression", wrongResult: "Wrong result", runFailed: "Run failed", noVerdict: "No verdict"}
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
	if len(c.Metrics) == 0 {
		return [][]string{{label, launches, "", "", "", "", "", string(c.Verdict)}}
	}
	var rows [][]string
	for _, m := range c.Metrics {
		format, interval := units.Time, units.None
		if m.Name == PeakMemory {
			format = func(bytes float64) string { return units.Bytes(int64(bytes)) }
		}
		if !math.IsInf(m.High, 1) {
			interval = fmt.Sprintf("%.3f to %.3f", m.Low, m.High)
		}
		rows = append(rows, []string{label, launches, m.Name, format(m.Base), format(m.New), fmt.Sprintf("%.3f", m.Ratio), interval, string(m.Verdict)})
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
