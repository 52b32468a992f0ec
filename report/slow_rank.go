package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/report/internal/sample"
	"github.com/shufflebench/shufflebench/report/internal/units"
)

// A rank is slow in a phase when it takes far longer than its peers did in the same iterations,
// and nothing innocent explains it. Three things make a healthy rank look slow:
//
//   - It waited for another. Waiting is a phase of its own, which is never held against a rank.
//   - It had more to do. Its peers' times are scaled up by its extra work, and never down, since
//     fixed costs keep a small share of the rows from taking a small share of the time.
//   - It was last in a queue. Ranks that share a processor take turns, often in the same order in
//     every iteration, so the last of two on one GPU takes twice as long as the first.
const (
	// slowFactor is how many times as long as its peers a slow rank takes. Healthy
	// cores of one virtual machine can differ by nearly as much for a whole launch.
	slowFactor = 1.5
	// queueMargin is by how much a rank must also exceed what the last turn in a queue takes.
	queueMargin = 1.25
	// A slow rank is behind in mostIterations of at least fewestIterations, and loses leastCost of each.
	mostIterations, fewestIterations, leastCost = 0.9, 5, 0.1
)

// A lag is one rank's time in one phase, against its peers'.
type lag struct {
	rank  int
	phase string
	// own is the rank's median time, and peers what its peers take for as much work.
	own, peers float64
	behind     int // the iterations in which it took longer than they
}

func (l lag) lost() float64 { return l.own - l.peers }

// slowRankFindings has a finding for each set of ranks that is slow in the same phases. A slow
// link makes its receiver late, so beside one the exchange is not looked at.
func (r *Run) slowRankFindings(slowLink bool) (findings []Finding) {
	if len(r.WallNS) < fewestIterations {
		return nil
	}
	var subjects []string
	lags, queues := map[string][][]lag{}, r.queues()
	for _, phase := range r.Phases {
		if phase.Name == "wait" {
			continue
		}
		slow := r.lags(phase.Name, queues)
		if len(slow) == 0 || phase.Name == "exchange" && (slowLink || !r.lateOnItsOwn(slow)) {
			continue
		}
		subject := nameRanks(ranksOf(slow))
		if lags[subject] == nil {
			subjects = append(subjects, subject)
		}
		lags[subject] = append(lags[subject], slow)
	}
	for _, subject := range subjects {
		findings = append(findings, r.slowRankFinding(subject, lags[subject]))
	}
	return findings
}

// lateOnItsOwn reports whether a long exchange is the fault of the rank that has it. A rank also
// waits there for its senders, but a slow sender makes all others late, which takes three ranks
// to tell. In batches an exchange may be long and cost nothing.
func (r *Run) lateOnItsOwn(slow []lag) bool {
	return len(slow) == 1 && len(r.Ranks) >= 3 && len(r.exposedNS()) == 0
}

// lags returns the ranks that are slow in a phase.
func (r *Run) lags(phase string, queues []queue) (slow []lag) {
	// byIteration[i][rank] is a rank's time, and 0 if it has none.
	byIteration, medians := make([][]float64, len(r.WallNS)), make([]float64, len(r.Ranks))
	for i := range byIteration {
		byIteration[i] = make([]float64, len(r.Ranks))
	}
	for rank, k := range r.Ranks {
		if ns := k.phaseNS(phase); len(ns) == len(r.WallNS) {
			medians[rank] = sample.MedianOrZero(ns)
			for i := range ns {
				byIteration[i][rank] = float64(ns[i])
			}
		}
	}
	for rank := range r.Ranks {
		y := r.yardstick(rank, phase, queues)
		// One look at the medians spares most ranks the look at every iteration.
		if _, limit := y.at(medians); !(medians[rank]*queueMargin >= limit) {
			continue
		}
		if l, consistent := y.lag(byIteration); consistent && r.shareOfIteration(l.lost()) >= leastCost {
			l.phase = phase
			slow = append(slow, l)
		}
	}
	return slow
}

// slowRankFinding words ranks that are slow in one or more phases, each given by its lags.
func (r *Run) slowRankFinding(subject string, byPhase [][]lag) Finding {
	var worst lag
	var phases []string
	var lost float64
	for _, lags := range byPhase {
		l := slices.MaxFunc(lags, func(a, b lag) int { return cmp.Compare(a.lost(), b.lost()) })
		if l.lost() > worst.lost() {
			worst = l
		}
		phases, lost = append(phases, l.phase), lost+l.lost()
	}
	ranks := ranksOf(byPhase[0])
	verb, who := "is", "Its"
	if len(ranks) > 1 {
		verb, who = "are", fmt.Sprintf("Rank %d's", worst.rank)
	}
	text := fmt.Sprintf("%s%s %s slow in the %s. %s %s takes %s, where the others take %s for as much work. "+
		"It was behind in %d of %d iterations.",
		capitalized(subject), r.place(ranks), verb, enumerate(phases),
		who, worst.phase, units.Time(worst.own), units.Time(worst.peers), worst.behind, len(r.WallNS))
	wait, ownWait := r.usualTime("wait", ranks), sample.MedianOrZero(r.Ranks[worst.rank].phaseNS("wait"))
	if wait-ownWait > lost/2 {
		text += " The others are not slow: their " + units.Time(wait) +
			" in the wait phase is mostly spent waiting for it."
	}
	return Finding{Kind: "Slow rank", Subject: subject, Text: text, Cost: r.shareOfIteration(lost)}
}

// place names the host and the GPU of some ranks, where they have one in common and others do not.
func (r *Run) place(ranks []int) string {
	var parts []string
	for _, name := range []func(Rank) string{
		func(k Rank) string { return k.Host }, func(k Rank) string { return k.UUID },
	} {
		theirs := distinct(ranks, func(rank int) string { return name(r.Ranks[rank]) })
		if len(theirs) == 1 && len(distinct(r.Ranks, name)) > 1 {
			parts = append(parts, theirs[0])
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (on " + list(parts...) + ")"
}

// usualTime returns the median of the ranks' times in a phase, leaving some ranks out.
func (r *Run) usualTime(phase string, without []int) float64 {
	var times []float64
	for i, k := range r.Ranks {
		if !slices.Contains(without, i) {
			times = append(times, sample.MedianOrZero(k.phaseNS(phase)))
		}
	}
	return sample.Of(times).Median()
}

func ranksOf(lags []lag) (ranks []int) {
	for _, l := range lags {
		ranks = append(ranks, l.rank)
	}
	return ranks
}
