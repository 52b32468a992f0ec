package publish

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// winner says in a sentence which variant wins on a link, or why none can be named. What limits
// that answer follows it.
func winner(a cases.Alternatives) string {
	r := a.Example
	if r.Workers == 1 {
		return "One worker sends nothing, so the flags have no effect and no variant wins."
	}
	opening := "On this link (" + link(r) + "), "
	if len(a.Failures) > 0 {
		opening += "of the variants that did not fail, "
	}
	answer, tested := ranking(a)
	sentences := []string{opening + answer + "."}

	var failed []string
	for _, failure := range a.Failures {
		failed = append(failed, cases.FlagsName(failure))
	}
	if len(failed) > 0 {
		sentences = append(sentences, "Left out because a launch failed: "+some(failed)+".")
	}
	if a.Plain() == nil {
		sentences = append(sentences,
			"There is no result of the plain variant, so nothing shows whether any flag pays.")
	}
	const noisy = 1.5 // the slowest launch over the fastest
	if spread := a.WidestSpread(); tested && spread >= noisy {
		sentences = append(sentences, fmt.Sprintf("Launches of one variant differ by up to %.1f times, "+
			"which can hide a real gain; a quieter machine would tell more.", spread))
	}
	if tested && !a.Interleaved() {
		sentences = append(sentences, "The variants were not launched in turns, as a suite launches them, "+
			"so a change in the machine's load can pass for a difference.")
	}
	if tested && r.Media() == string(report.Loopback) {
		sentences = append(sentences, "Over loopback the workers' own CPUs move the bytes, "+
			"so a network may give another answer.")
	}
	return strings.Join(sentences, " ")
}

// ranking words the outcome, and reports whether there were enough results to test. The
// fastest wins only if it beats every other: a noisy third may be as good as it is.
func ranking(a cases.Alternatives) (answer string, tested bool) {
	if len(a.Cases) < 2 {
		return "there are not two to compare", false
	}
	fewest := slices.MinFunc(a.Cases, func(x, y *cases.Case) int { return len(x.Launches) - len(y.Launches) })
	if needed := a.LaunchesNeeded(); len(fewest.Launches) < needed {
		return fmt.Sprintf("there are too few launches to tell which variant wins: "+
			"each needs at least %d, and %s has %d", needed, nameOf(fewest), len(fewest.Launches)), false
	}

	fastest, second, plain, floor := a.Cases[0], a.Cases[1], a.Plain(), a.Floor(gate.DefaultFloor)
	var level, paying []string // those that the fastest does not beat, and those that beat plain
	for _, c := range a.Cases {
		if c != fastest && !a.Beats(fastest, c, floor) {
			level = append(level, nameOf(c))
		}
		if plain != nil && c != plain && a.Beats(c, plain, floor) {
			paying = append(paying, nameOf(c))
		}
	}
	name := nameOf(fastest)
	switch {
	case len(level) == 0 && fastest == plain:
		answer = fmt.Sprintf("plain wins and no flag pays: the runner-up, %s, %s", nameOf(second), takes(second, plain))
	case len(level) == 0 && plain == nil:
		answer = fmt.Sprintf("%s is the fastest of these, and beats the runner-up, %s", name, nameOf(second))
	case len(level) == 0 && second == plain:
		answer = fmt.Sprintf("%s wins: it %s", name, takes(fastest, plain))
	case len(level) == 0:
		answer = fmt.Sprintf("%s wins: it %s, and beats the runner-up, %s", name, takes(fastest, plain), nameOf(second))
	case plain == nil:
		answer = fmt.Sprintf("no single variant wins: %s has the lowest time, but %s", name, tie(level, floor))
	case slices.Contains(paying, name):
		answer = fmt.Sprintf("no single variant wins: %s has the lowest time and beats plain, since it %s, but %s",
			name, takes(fastest, plain), tie(level, floor))
	case len(paying) > 0:
		answer = fmt.Sprintf("no single variant wins: plain is beaten by %s, but %s has the lowest time and %s",
			some(paying), name, tie(plainFirst(level), floor))
	case fastest != plain && cases.TimeRatio(fastest, plain).Estimate >= 1: // its median was only lucky
		answer = "no flag is shown to pay: none beats plain, and the noise leaves open which is fastest"
	default:
		answer = fmt.Sprintf("no flag is shown to pay: %s has the lowest time, but %s",
			name, tie(plainFirst(level), floor))
	}
	return answer, true
}

func takes(c, plain *cases.Case) string {
	r := cases.TimeRatio(c, plain)
	return fmt.Sprintf("takes %s times as long as plain (%s)", units.Ratio(r.Estimate), interval(r))
}

func tie(rivals []string, floor float64) string {
	return fmt.Sprintf("cannot be told from %s (within the noise, or under %s apart)",
		some(rivals), units.Percent(floor))
}

// plainFirst keeps plain among the names that [some] spells out.
func plainFirst(names []string) []string {
	if i := slices.Index(names, cases.PlainName); i > 0 {
		return slices.Concat(names[i:i+1], names[:i], names[i+1:])
	}
	return names
}

// some lists as many names as a sentence has room for.
func some(names []string) string { return units.List(names, 3) }
