package sample

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func counting(n int) Sample {
	s := make(Sample, n)
	for i := range s {
		s[i] = float64(i + 1)
	}
	return s
}

func TestPercentilesAreNearestRank(t *testing.T) {
	for _, n := range []int{1, 2, 9, 10, 19, 20, 99, 100, 101, 999, 1000, 41_000, 82_000} {
		for _, tenths := range []int{0, 500, 900, 950, 990, 999, 1000} {
			p, want := float64(tenths)/10, max(1, (n*tenths+999)/1000)
			if got := counting(n).Percentile(p); got != float64(want) {
				t.Errorf("p%v of 1..%d is %v, want %d", p, n, got, want)
			}
			if tenths > 0 && tenths < 1000 && (n < Needed(p)) != (want == n) {
				t.Errorf("p%v of 1..%d is rank %d, but Needed is %d", p, n, want, Needed(p))
			}
		}
	}
}

func TestShiftAgreesWithAllPairwiseDifferences(t *testing.T) {
	// The ranks are one more than the tabled critical values of U at 5%.
	for seed, c := range []struct{ n, m, rank int }{{4, 4, 1}, {5, 5, 3}, {10, 10, 24}, {7, 12, 19}, {20, 20, 128}, {40, 40, 596}} {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		a, b := normal(random, c.n, 0), normal(random, c.m, 1)
		var all []float64
		for _, x := range a {
			for _, y := range b {
				all = append(all, y-x)
			}
		}
		slices.Sort(all)
		n, got := len(all), ShiftOf(a, b)
		want := []float64{(all[(n-1)/2] + all[n/2]) / 2, all[c.rank-1], all[n-c.rank]}
		if !slices.EqualFunc([]float64{got.Estimate, got.Low, got.High}, want, func(x, y float64) bool { return math.Abs(x-y) < 1e-12 }) {
			t.Errorf("seed %d: got %+v, want %v", seed, got, want)
		}
	}
}

func normal(random *rand.Rand, n int, mean float64) Sample {
	values := make([]float64, n)
	for i := range values {
		values[i] = mean + random.NormFloat64()
	}
	return Of(values)
}

func TestTiedSamplesGiveTheSamePValueInEitherOrder(t *testing.T) {
	few, many := slices.Repeat(Sample{2}, 3), slices.Repeat(Sample{1}, 10)
	for _, p := range []float64{ShiftOf(few, many).P, ShiftOf(many, few).P} {
		if want := 2.0 / 286; math.Abs(p-want) > 1e-12 {
			t.Errorf("p = %v, want %v", p, want)
		}
	}
	if s := ShiftOf(many, many); s != (Shift{P: 1}) {
		t.Errorf("equal samples: %+v", s)
	}
}

func TestFewestReachesAlpha(t *testing.T) {
	for alpha, want := range map[float64]int{0.05: 4, 0.01: 5, 0.001: 7} {
		if got := Fewest(alpha); got != want {
			t.Errorf("Fewest(%v) = %d, want %d", alpha, got, want)
		}
	}
}

func TestStepsAreFoundAndNoiseIsNot(t *testing.T) {
	for name, c := range map[string]struct {
		level func(i int) float64
		noise float64
		want  []int
	}{
		"flat":             {func(int) float64 { return 0 }, 0.1, nil},
		"below the floor":  {func(i int) float64 { return 0.03 * float64(i/30) }, 0.002, nil},
		"one step":         {func(i int) float64 { return 0.2 * float64(i/30) }, 0.02, []int{30}},
		"undone":           {func(i int) float64 { return 0.2 * float64(i/20%2) }, 0.02, []int{20, 40}},
		"one bad day":      {func(i int) float64 { return float64(1 - min(1, (i-25)*(i-25))) }, 0.02, nil},
		"a bad last point": {func(i int) float64 { return float64(i / 59) }, 0.02, nil},
	} {
		var wrong []int
		for seed := range 200 {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			series := make([]float64, 60)
			for i := range series {
				series[i] = c.level(i) + c.noise*random.NormFloat64()
			}
			if !slices.Equal(Steps(series, 0.05), c.want) {
				wrong = append(wrong, seed)
			}
		}
		if len(wrong) > 4 {
			t.Errorf("%s: wrong steps for %d seeds of 200: %v", name, len(wrong), wrong)
		}
	}
}
