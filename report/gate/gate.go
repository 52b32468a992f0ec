// Package gate compares two sets of results and says whether the new one is
// slower, or needs more memory, than its base.
//
// The iterations of one launch share its memory layout, thread placement and
// neighbours, so they agree with each other far better than two launches do.
// A test on iterations takes that difference for a change and raises false
// alarms most of the time. Here one sample is one launch's median or, where
// "shufflebench gate" launched the sides in pairs, the ratio within one pair.
// The paired test stays valid however often it is repeated as pairs are added.
//
// A regression needs a test, corrected for the number of gated metrics, and a
// size. "Unchanged" is a claim as well, made only when the interval rules out
// a slowdown of that size. Everything between is no verdict.
package gate

import (
	"cmp"
	"slices"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
)

// A Verdict is the outcome for one metric or one case.
type Verdict string

// The verdicts.
const (
	Unchanged     Verdict = "unchanged"
	Improved      Verdict = "improved"
	Regressed     Verdict = "regressed"
	Inconclusive  Verdict = "inconclusive"
	NotComparable Verdict = "not comparable"
	Missing       Verdict = "missing"
	Failed        Verdict = "failed"
	// New is for a case that the base lacks, where Options allows that.
	New Verdict = "new"
)

// byUrgency orders the verdicts as a reader needs them.
var byUrgency = []Verdict{Failed, Regressed, NotComparable, Missing, Inconclusive, Improved, Unchanged, New}

func (v Verdict) urgency() int { return slices.Index(byUrgency, v) }

// DefaultFloor is the smallest change that counts, unless Options says otherwise.
const DefaultFloor = 0.05

// Options tunes a comparison. The zero value gives the defaults.
type Options struct {
	// Floor is the smallest change that counts: 0.05 is 5%. Zero means that of
	// the gate which made the runs, if one did. A case's own floor goes first.
	Floor float64
	// Last, if positive, takes only that many of each case's latest points from
	// a history as the base, and forgets the cases that have left it since.
	Last int
	// AllowNew keeps a case that the base lacks from deciding the exit status.
	AllowNew bool
}

// A Comparison holds the verdict on every case of either side.
type Comparison struct {
	Floor float64
	// Cases is sorted by verdict, the worst first.
	Cases []Case
}

// A Case is the verdict on one case, with its grounds.
type Case struct {
	// Name is the same from one comparison to the next; Label is shorter.
	// Both are unique within a comparison.
	Name, Label string
	Verdict     Verdict
	// Reason explains any verdict but Unchanged, in one line.
	Reason string
	// BaseLaunches and NewLaunches count the verified launches.
	BaseLaunches, NewLaunches int
	// Metrics is empty unless both sides have comparable launches.
	Metrics []Metric
	// Phase names the phase that accounts for most of a change in time.
	Phase string
	// Differences lists what differs in the environment without making the
	// sides incomparable.
	Differences []string
	// Command repeats the case.
	Command []string

	// asked is the case's name before anything was added to tell it from another.
	asked string
	// baseCommand repeats the base of a gate.
	baseCommand []string
	floor       float64
	pairs       int
	// whole says why pairs took no turns, if any did not.
	whole string
	// busy is the share of CPU time that went to other work; NaN if not known.
	busy float64
	// gpuWarnings holds what spoiled the figures of either side on a GPU.
	gpuWarnings []string
	// times holds the two times of a case that has both sides but no Metrics.
	times []Metric
	// wrong says that a failed launch gave a wrong result, and open that more
	// launches may settle a metric.
	wrong, open bool
	// mixed says that only one side is native, so that only time was tested.
	mixed bool
}

// shown returns the figures to print.
func (c Case) shown() []Metric { return slices.Concat(c.Metrics, c.times) }

// The names of the gated metrics.
const (
	Time       = "time"
	PeakMemory = "peak memory"
)

// A Metric is one gated figure of a case. Less is better.
type Metric struct {
	// Name is Time, in nanoseconds, or PeakMemory, in bytes.
	Name    string
	Verdict Verdict
	// Base and New are the medians over the launches.
	Base, New float64
	// Ratio estimates new over base, and Low and High bound it with 95%
	// confidence. With too few launches the bounds are 0 and infinity.
	Ratio, Low, High float64
	// P is the test's two-sided p-value, before correction.
	P float64
	// Needed estimates the launches a side that would settle an inconclusive
	// metric; it is 0 for any other verdict.
	Needed int
}

// Compare judges the runs of a new build against those of its base.
func Compare(base, candidate []report.Run, o Options) *Comparison {
	c := &Comparison{Floor: cmp.Or(max(o.Floor, 0), DefaultFloor)}
	matches := matchCases(base, candidate, o.Last)
	metrics := 0
	for _, m := range matches {
		metrics += len(m.gated())
		if o.Floor <= 0 && len(m.pairs) > 0 {
			c.Floor = cmp.Or(m.pairs[0].candidate.Pair.Floor, c.Floor)
		}
	}
	for _, m := range matches {
		j := judge{floor: c.Floor, alpha: familyAlpha / float64(max(metrics, 1)), allowNew: o.AllowNew}
		if m.candidate != nil {
			j.floor = cmp.Or(m.candidate.First().Limits.Floor, j.floor)
		}
		c.Cases = append(c.Cases, j.verdict(m))
	}
	slices.SortStableFunc(c.Cases, func(a, b Case) int { return a.Verdict.urgency() - b.Verdict.urgency() })
	return c
}

// Undecided reports whether more launches like r, one of the new runs, may change
// the verdict on its case.
func (c *Comparison) Undecided(r *report.Run) bool {
	name := cases.Name(r)
	return slices.ContainsFunc(c.Cases, func(one Case) bool { return one.open && one.asked == name })
}

// The exit statuses of the commands that a comparison can end in.
const (
	passed      = 0
	regression  = 1
	wrongResult = 3
	runFailed   = 4
	noVerdict   = 5
)

func (c Case) status() int {
	switch {
	case c.wrong:
		return wrongResult
	case c.Verdict == Failed:
		return runFailed
	case c.Verdict == Regressed:
		return regression
	case c.Verdict == Unchanged || c.Verdict == Improved || c.Verdict == New:
		return passed
	}
	return noVerdict
}

// ExitStatus sums the comparison up for CI. It is the first that applies of 3
// (a new launch gave a wrong result), 1 (a case regressed or broke a limit),
// 4 (a new launch failed), 5 (a case has no verdict, or there are no cases) and 0.
func (c *Comparison) ExitStatus() int {
	for _, status := range []int{wrongResult, regression, runFailed, noVerdict, passed} {
		if slices.ContainsFunc(c.Cases, func(one Case) bool { return one.status() == status }) {
			return status
		}
	}
	return noVerdict
}
