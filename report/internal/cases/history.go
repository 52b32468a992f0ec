package cases

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/report"
)

const (
	// longestPause is how far apart two launches of one sitting may start.
	longestPause = 30 * time.Minute
	// workingDay is how far apart they may start when they lie in one file: one
	// round of a long suite can outlast the pause, but not a night.
	workingDay = 6 * time.Hour
)

// A Line is one case over time. Each point is a sitting: launches of one build,
// label and variant that ran together. The oldest comes first.
type Line []*Case

// Latest returns the last point of each line.
func Latest(lines []Line) []*Case {
	latest := make([]*Case, len(lines))
	for i, line := range lines {
		latest[i] = line[len(line)-1]
	}
	return latest
}

// Lines splits cases into sittings and strings those into lines.
//
// Two variants of a case are either its past and its present, as when UCX was
// upgraded or fell to another path one night, or they are measured side by side.
// The first kind makes one line, on which the change shows as a step; the second
// makes a line each. Different labels are always side by side.
func Lines(all []*Case) (lines []Line) {
	for _, family := range GroupBy(all, func(c *Case) string { return c.Family() }) {
		for _, labelled := range GroupBy(sittings(family), func(c *Case) string { return c.First().Label }) {
			lines = append(lines, assignLines(labelled)...)
		}
	}
	latest := Latest(lines)
	Label(latest)
	for i, line := range lines {
		for _, point := range line {
			point.ID, point.Label, point.Description = latest[i].ID, latest[i].Label, latest[i].Description
		}
	}
	return lines
}

// OneLine reports whether cases of one family follow each other in a single history.
func OneLine(family ...*Case) bool { return len(assignLines(sittings(family))) == 1 }

// assignLines puts each sitting on the line that last had its variant, or else on the
// most alike line that is not measured beside it, or else on a new one.
func assignLines(sittings []*Case) (lines []Line) {
	keys, byVariant := map[*Case]string{}, map[string][]*Case{}
	for _, s := range sittings {
		keys[s] = s.conditions().Key()
		byVariant[keys[s]] = append(byVariant[keys[s]], s)
	}
	lastLike := func(s *Case) *Case { return byVariant[keys[s]][len(byVariant[keys[s]])-1] }
	beside := func(old, s *Case) bool {
		gap := max(s.First().Started.Sub(old.last().Started), old.First().Started.Sub(s.last().Started))
		if gap <= 0 && !s.First().Started.IsZero() {
			return true
		}
		// The old variant never runs again, and the new one goes on.
		replaced := lastLike(old).First().Started.Before(s.First().Started) && lastLike(s) != s
		return build(old.First()) == build(s.First()) && gap <= workingDay && !replaced
	}
	for _, s := range sittings {
		best, fewest := len(lines), 0
		for i, end := range Latest(lines) {
			if keys[end] == keys[s] {
				best = i
				break
			}
			if slices.ContainsFunc(byVariant[keys[end]], func(old *Case) bool { return beside(old, s) }) {
				continue
			}
			if n := len(Varying([]Facts{end.conditions(), s.conditions()})); best == len(lines) || n < fewest {
				best, fewest = i, n
			}
		}
		if best == len(lines) {
			lines = append(lines, nil)
		}
		lines[best] = append(lines[best], s)
	}
	return lines
}

// conditions returns the setup and the variant of a case that has only one.
func (c *Case) conditions() Facts {
	f := Variant(c.First())
	maps.Copy(f, c.Setup)
	return f
}

func (c *Case) last() *report.Run { return &c.Launches[len(c.Launches)-1] }

// Variants splits cases so that none holds launches of different variants.
func Variants(all []*Case) (split []*Case) {
	for _, c := range all {
		for _, launches := range GroupBy(c.Launches, func(r report.Run) string { return Variant(&r).Key() }) {
			split = append(split, &Case{Name: c.Name, Setup: c.Setup, Launches: launches})
		}
	}
	Label(split)
	return split
}

// sittings splits cases into sittings, oldest first.
func sittings(all []*Case) (points []*Case) {
	for _, c := range all {
		// By build and variant, since two of them may alternate.
		key := func(r *report.Run) string { return build(r) + Variant(r).Key() }
		for _, launches := range together(c.Launches, key) {
			points = append(points, &Case{Name: c.Name, Setup: c.Setup, Launches: launches})
		}
	}
	slices.SortStableFunc(points, func(a, b *Case) int { return a.First().Started.Compare(b.First().Started) })
	return points
}

func build(r *report.Run) string {
	return fmt.Sprintf("%q %q", r.Versions["commit"], r.Versions["shufflebench"])
}

// together groups the runs of equal key that follow each other without a long
// pause, oldest first. Runs with no start time keep the order of their files.
func together(runs []report.Run, key func(*report.Run) string) (groups [][]report.Run) {
	runs = slices.Clone(runs)
	slices.SortStableFunc(runs, func(a, b report.Run) int { return a.Started.Compare(b.Started) })
	open := map[string]int{}
	for _, run := range runs {
		k := key(&run)
		if i, seen := open[k]; !seen || !follows(&groups[i][len(groups[i])-1], &run) {
			open[k], groups = len(groups), append(groups, nil)
		}
		groups[open[k]] = append(groups[open[k]], run)
	}
	return groups
}

func follows(previous, next *report.Run) bool {
	if previous.Started.IsZero() {
		return previous.File == next.File
	}
	pause := next.Started.Sub(previous.Started)
	return pause <= longestPause || previous.File == next.File && pause <= workingDay
}

// Last cuts a history down to the latest n points of each case, and to the failures
// of the latest n times that anything ran. It also returns the names of the cases
// that ran at those times: any other has left the suite.
func Last(runs []report.Run, n int) (kept []report.Run, current map[string]bool) {
	all, _ := Group(runs)
	for _, family := range GroupBy(all, func(c *Case) string { return c.Family() }) {
		points := sittings(family)
		for _, point := range points[max(len(points)-n, 0):] {
			kept = append(kept, point.Launches...)
		}
	}
	current = map[string]bool{}
	times := together(runs, func(*report.Run) string { return "" })
	for _, run := range slices.Concat(times[max(len(times)-n, 0):]...) {
		current[Name(&run)] = true
		if run.Failed() {
			kept = append(kept, run)
		}
	}
	return kept, current
}
