package cases

import (
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/report"
)

// longestPause is how far apart two launches of one sitting may start.
const longestPause = 30 * time.Minute

// History splits a case into sittings, oldest first. A sitting is launches of
// one commit that lie in one file or follow each other without a long pause.
// Launches with no start time keep the order of their files.
func (c *Case) History() []*Case {
	launches := slices.Clone(c.Launches)
	slices.SortStableFunc(launches, func(a, b report.Run) int { return a.Started.Compare(b.Started) })
	var sittings []*Case
	open := map[string]*Case{} // by commit, since two builds may alternate
	for _, run := range launches {
		sitting := open[run.Versions["commit"]]
		if sitting == nil || !follows(&sitting.Launches[len(sitting.Launches)-1], &run) {
			sitting = &Case{Name: c.Name, ID: c.ID, Label: c.Label, Setup: c.Setup}
			open[run.Versions["commit"]], sittings = sitting, append(sittings, sitting)
		}
		sitting.Launches = append(sitting.Launches, run)
	}
	return sittings
}

func follows(previous, next *report.Run) bool {
	if previous.Started.IsZero() {
		return previous.File == next.File
	}
	pause := next.Started.Sub(previous.Started)
	// One round of a long suite can outlast the pause, but not a night.
	return pause <= longestPause || previous.File == next.File && pause <= 6*time.Hour
}

// Latest returns the last sitting of each case.
func Latest(all []*Case) []*Case {
	latest := make([]*Case, len(all))
	for i, c := range all {
		history := c.History()
		latest[i] = history[len(history)-1]
	}
	return latest
}
