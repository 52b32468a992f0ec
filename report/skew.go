package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// A rowCount is one way in which a rank can have more to do than the others.
type rowCount struct {
	of func(Rank) int64
	// verb says what the rank does with the rows, and uneven is the imbalance from which that is skew.
	verb   string
	uneven float64
}

// skewFindings names the rank with the most rows before the exchange, and the one with the most after it.
func (r *Run) skewFindings() []Finding {
	input := rowCount{of: func(k Rank) int64 { return k.InputRows }, verb: "starts with", uneven: 1.1}
	received := rowCount{of: func(k Rank) int64 { return k.ReceivedRows }, verb: "receives", uneven: 1.1}
	output := rowCount{of: func(k Rank) int64 { return k.OutputRows }, verb: "outputs", uneven: 1.2}
	const unevenInput = "The input is split unevenly among the ranks."
	cause, last := "A few keys hold many of the rows, and all rows of a key go to one rank.", "join"
	if r.Params["broadcast-join"] == "true" { // then no row goes anywhere by its key
		cause = "The rows are spread unevenly over the ranks' input."
	}
	if r.shuffleOnly() {
		last = "unpack"
	}
	return slices.Concat(r.skew("partition", unevenInput, input), r.skew(last, cause, received, output))
}

// skew returns a finding if a rank has clearly more than its share of one of the counts,
// which decide the work of that phase.
func (r *Run) skew(phase, cause string, counts ...rowCount) []Finding {
	heaviest := -1
	var excesses []string
	for _, c := range counts {
		rank, skewed := r.heaviest(c)
		if skewed && heaviest < 0 {
			heaviest = rank
		}
		if skewed && rank == heaviest {
			excesses = append(excesses, fmt.Sprintf("%s %.2f times", c.verb, r.imbalance(c.of)))
		}
	}
	if heaviest < 0 {
		return nil
	}
	subject := nameRanks([]int{heaviest})
	f := Finding{Kind: "Skew", Subject: subject + " in the " + phase}
	f.Text = capitalized(subject) + " " + enumerate(excesses) + " as many rows as the average rank. " + cause

	k, ratio := &r.Ranks[heaviest], 1.0
	for i := range r.Ranks {
		ratio = max(ratio, workRatio(phase, k, &r.Ranks[i]))
	}
	if own, usual := sample.MedianOrZero(k.phaseNS(phase)), r.usualTime(phase, []int{heaviest}); own > 0 && usual > 0 {
		f.Text += fmt.Sprintf(" Its %s takes %s, and the other ranks' %s.", phase, units.Time(own), units.Time(usual))
		f.Cost = r.shareOfIteration(min(own, ratio*usual) - usual) // the rest would be a slow rank's
	}
	return []Finding{f}
}

// heaviest returns the rank with the most rows, and whether its excess is skew: more than
// hashing gives by chance, and not negligible beside the rows that a rank works on.
func (r *Run) heaviest(c rowCount) (rank int, skewed bool) {
	const deviations, leastShare = 6, 0.01
	if r.imbalance(c.of) < c.uneven {
		return 0, false
	}
	most := c.of(slices.MaxFunc(r.Ranks, func(a, b Rank) int { return cmp.Compare(c.of(a), c.of(b)) }))
	ranks := float64(len(r.Ranks))
	mean, work := float64(r.total(c.of))/ranks, float64(r.total(func(k Rank) int64 { return k.ReceivedRows }))/ranks
	return slices.IndexFunc(r.Ranks, func(k Rank) bool { return c.of(k) == most }),
		float64(most)-mean > max(deviations*math.Sqrt(mean), leastShare*work)
}
