package gate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/cases"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

// noises gives the logarithm of a launch's own speed, which taking turns does not cancel.
var noises = []struct {
	name string
	draw func(*rand.Rand) float64
}{
	{"normal", func(r *rand.Rand) float64 { return 0.02 * r.NormFloat64() }},
	{"skewed", func(r *rand.Rand) float64 { return 0.02 * math.Exp(1.2*r.NormFloat64()) }},
	{"two humps", func(r *rand.Rand) float64 { return 0.01*r.NormFloat64() + 0.3*float64(r.IntN(3)/2) }},
	{"both", func(r *rand.Rand) float64 { return 0.04*r.ExpFloat64() + 0.15*float64(r.IntN(2)) }},
}

// simulatedPair returns two launches of three turns. Both sides of a turn meet the
// same neighbour, which may make it several times slower.
func simulatedPair(random *rand.Rand, id int, factor float64, noise func(*rand.Rand) float64) (runs [2]report.Run) {
	neighbour := []float64{1 + random.ExpFloat64(), 1 + random.ExpFloat64(), 1 + random.ExpFloat64()}
	for i, side := range []string{"base", "new"} {
		level := 1e7 * math.Pow(factor, float64(i)) * math.Exp(noise(random))
		r := report.Run{
			Benchmark: report.Merge, Workers: 1, Verified: true, Ranks: []report.Rank{{PeakBytes: 1 << 20}},
			Pair: &report.Pair{ID: fmt.Sprint(id), Side: side, Turns: []int{1, 1, 1}},
		}
		for _, slowed := range neighbour {
			r.WallNS = append(r.WallNS, int64(level*slowed*(1+0.01*random.ExpFloat64())))
		}
		runs[i] = r
	}
	return runs
}

const mostPairs = 150

// simulatedGate looks after every pair, and stops at the first verdict. It calls the
// judge as Compare does, without sorting the same runs into cases each time.
func simulatedGate(seed int, factor float64, noise func(*rand.Rand) float64) (Verdict, int) {
	random, j := fixture.Random(seed), judge{floor: DefaultFloor, alpha: familyAlpha / 2}
	m := &match{base: &cases.Case{}, candidate: &cases.Case{}}
	for n := 1; n <= mostPairs; n++ {
		runs := simulatedPair(random, n, factor, noise)
		m.pairs = append(m.pairs, pair{base: &runs[0], candidate: &runs[1]})
		m.base.Launches, m.candidate.Launches = runs[:1], runs[1:] // for the medians shown, not for the test
		if verdict := j.metric(Time, m).Verdict; verdict != Inconclusive {
			return verdict, n
		}
	}
	return Inconclusive, mostPairs
}

func TestStoppingEarlyKeepsBothErrorRates(t *testing.T) {
	const gates = 1000
	for _, noise := range noises {
		t.Run(noise.name, func(t *testing.T) {
			t.Parallel()
			tally := func(factor float64) map[Verdict]int {
				counts, pairs := map[Verdict]int{}, 0
				for seed := range gates {
					verdict, n := simulatedGate(seed, factor, noise.draw)
					counts[verdict]++
					pairs += n
				}
				t.Logf("factor %.2f: %v, %.1f pairs on average", factor, counts, float64(pairs)/float64(gates))
				return counts
			}
			if equal := tally(1); equal[Regressed] > gates/100 || equal[Unchanged] < gates*85/100 {
				t.Errorf("equal sides: %v", equal)
			}
			if atFloor := tally(1 + DefaultFloor); atFloor[Unchanged]+atFloor[Improved] > gates/20 {
				t.Errorf("slower by the floor: %v", atFloor)
			}
			if slower := tally(1.1); slower[Regressed] < gates*95/100 {
				t.Errorf("10%% slower: %v", slower)
			}
		})
	}
}

func TestTheSimulatedGateStopsWhereCompareDoes(t *testing.T) {
	for seed := range 36 {
		factor, noise := []float64{1, 1.05, 1.1}[seed%3], noises[seed%4].draw
		random := fixture.Random(seed)
		var base, candidate []report.Run
		var c *Comparison
		for len(base) < mostPairs && (c == nil || c.Undecided(&candidate[0])) {
			runs := simulatedPair(random, len(base)+1, factor, noise)
			base, candidate = append(base, runs[0]), append(candidate, runs[1])
			c = Compare(base, candidate, Options{})
		}
		if verdict, n := simulatedGate(seed, factor, noise); c.Cases[0].Verdict != verdict || len(base) != n {
			t.Errorf("seed %d: %s after %d pairs, but Compare says %s after %d", seed, verdict, n, c.Cases[0].Verdict, len(base))
		}
	}
}
