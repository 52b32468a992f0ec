package suite

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
)

// A Gate launches a suite on two sides, in pairs, until every case has a verdict.
type Gate struct {
	*Suite
	// Sides holds the base, then the new side.
	Sides [2]*Side
	Floor float64
	// FewestPairs is how many pairs a case gets even if it is decided sooner.
	FewestPairs int
	// Scratch is a folder that every host of a launcher sees.
	Scratch string
}

// A PairStep is one finished pair.
type PairStep struct {
	Case Case
	// Pair counts the case's pairs from 1.
	Pair int
	// Runs is what the pair added to each side. After a failure one may be empty.
	Runs [2][]report.Run
	// Whole is set in the pair that found out why the case cannot take turns.
	Whole string
	// Verdict is that on all pairs so far, or nil if it was not worked out this time.
	Verdict *gate.Comparison
}

// A gatedCase is a case and how far the gate has come with it.
type gatedCase struct {
	Case
	pairs int
	// first holds the runs of the first pair, which has every size of a sweep.
	first [2][]report.Run
	// sizes holds, for each side, the flags that leave a sweep's decided sizes out.
	sizes [2][]string
	// whole says why the case cannot take turns; empty while it can.
	whole           string
	decided, failed bool
}

// verdictDue thins out the verdicts of a case with very many pairs, since each takes
// time in proportion to their number. The test holds whenever it is looked at.
func verdictDue(pairs int) bool { return pairs%(pairs/100+1) == 0 }

// Run adds pairs to the undecided cases, one to each in a round, and calls after
// when each pair has ended. It returns when no case is undecided or ctx ends. A case
// that fails on either side gets no more pairs.
func (g *Gate) Run(ctx context.Context, after func(PairStep)) {
	var open []*gatedCase
	for _, c := range g.Cases {
		open = append(open, &gatedCase{Case: c})
	}
	for len(open) > 0 {
		for _, c := range open {
			wholeBefore := c.whole
			runs := g.pair(ctx, c)
			if len(runs[base])+len(runs[candidate]) == 0 {
				return
			}
			g.record(c, runs)
			step := PairStep{Case: c.Case, Pair: c.pairs, Runs: runs}
			if wholeBefore == "" && !c.failed {
				step.Whole = c.whole
			}
			if verdictDue(c.pairs) {
				step.Verdict = g.Verdict()
				g.decide(c, step.Verdict)
			}
			after(step)
		}
		open = slices.DeleteFunc(open, func(c *gatedCase) bool { return c.decided || c.failed })
		rand.Shuffle(len(open), func(a, b int) { open[a], open[b] = open[b], open[a] })
	}
}

func (g *Gate) record(c *gatedCase, runs [2][]report.Run) {
	if c.pairs++; c.pairs == 1 {
		c.first = runs
	}
	for i, side := range g.Sides {
		side.Runs = append(side.Runs, runs[i]...)
		c.failed = c.failed || firstFailure(runs[i]) != nil
	}
}

// decide settles what a case's next pair measures, if anything.
func (g *Gate) decide(c *gatedCase, verdict *gate.Comparison) {
	if c.pairs < g.FewestPairs || c.failed {
		return
	}
	var undecided []int
	for i := range c.first[candidate] {
		if verdict.Undecided(&c.first[candidate][i]) {
			undecided = append(undecided, i)
		}
	}
	c.decided, c.sizes = len(undecided) == 0, [2][]string{}
	if c.decided || len(undecided) == len(c.first[candidate]) || len(c.first[base]) != len(c.first[candidate]) {
		return
	}
	// A sweep goes on with only its undecided sizes. The flag gives one buffer's, and a run a whole message's.
	for side, sweep := range c.first {
		var sizes []string
		for _, i := range undecided {
			buffers, _ := strconv.ParseInt(sweep[i].Params["n-buffers"], 10, 64)
			sizes = append(sizes, strconv.FormatInt(sweep[i].Bytes/cmp.Or(buffers, 1), 10))
		}
		c.sizes[side] = []string{"--" + c.traits().SweepFlag, strings.Join(sizes, ",")}
	}
}

// Verdict compares what the sides have measured, just as compare does with their
// files, and adds the cases that were never launched.
func (g *Gate) Verdict() *gate.Comparison {
	verdict := gate.Compare(g.Sides[base].Runs, g.Sides[candidate].Runs, gate.Options{Floor: g.Floor})
	launched := map[string]bool{}
	for _, side := range g.Sides {
		for i := range side.Runs {
			launched[side.Runs[i].Case] = true
		}
	}
	for _, c := range g.Cases {
		if !launched[c.Name] {
			verdict.Cases = append(verdict.Cases, gate.Case{
				Name: c.Name, Label: c.Name, Verdict: gate.Missing, Reason: "the gate ended before its first pair",
			})
		}
	}
	return verdict
}
