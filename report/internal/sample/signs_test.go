package sample

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestStakeIsTheMeanLikelihoodRatio(t *testing.T) {
	for n := range 40 {
		for wins := range n + 1 {
			const coins = 5000
			var mean float64
			for i := range coins {
				p := 0.5 + (float64(i)+0.5)/(2*coins)
				mean += math.Pow(2*p, float64(wins)) * math.Pow(2-2*p, float64(n-wins)) / coins
			}
			if got := stake(wins, n); math.Abs(got/mean-1) > 1e-4 {
				t.Errorf("%d wins of %d: got %g, want %g", wins, n, got, mean)
			}
		}
	}
}

// The chance that a fair coin is ever called unfair, summed exactly over all games.
func TestLookingAfterEveryPairKeepsTheLevel(t *testing.T) {
	for _, alpha := range []float64{0.05, 0.01} {
		playing, alarms := []float64{1}, 0.0 // the chance of each number of wins
		for n := 1; n <= 1000; n++ {
			next := make([]float64, n+1)
			for wins, chance := range playing {
				next[wins] += chance / 2
				next[wins+1] += chance / 2
			}
			needed := winsNeeded(n, alpha)
			for _, chance := range next[needed:] {
				alarms += chance
			}
			playing = next[:needed]
		}
		if alarms > alpha/2 || alarms < alpha/8 {
			t.Errorf("one-sided level %g: alarms with chance %g", alpha/2, alarms)
		}
	}
}

func TestPairedShiftIsMirroredByOppositeDifferences(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var values, opposite []float64
		for range 1 + seed%40 {
			v := math.Round(4*random.NormFloat64()) + 3 // with ties, and zeros
			values, opposite = append(values, v), append(opposite, -v)
		}
		a, b := PairedShift(Of(values)), PairedShift(Of(opposite))
		if a.Estimate != -b.Estimate || a.Low != -b.High || a.P != b.P || a.Low > a.Estimate || a.High < a.Estimate {
			t.Errorf("seed %d: %+v against %+v", seed, a, b)
		}
		// An interval that leaves out zero and a significant test are the same claim.
		if (a.Low > 0 || a.High < 0) != (a.P <= 1-Confidence) {
			t.Errorf("seed %d: %+v", seed, a)
		}
	}
}
