package sample

import (
	"math/rand/v2"
	"testing"
)

func TestDriftsAreToldFromSteps(t *testing.T) {
	slope := func(from, to int, size float64) func(int) float64 {
		return func(i int) float64 { return size * float64(min(max(i, from), to)-from) / float64(to-from) }
	}
	step := func(at int, size float64) func(int) float64 { return slope(at-1, at, size) }
	for _, c := range []struct {
		name  string
		n     int
		noise float64
		parts []func(int) float64
		want  string // a letter for each change
	}{
		{"level", 60, 0.02, nil, ""},
		{"noisy level", 60, 0.1, nil, ""},
		{"exact drift", 30, 0, []func(int) float64{slope(0, 29, 0.2)}, "d"},
		{"drift", 30, 0.005, []func(int) float64{slope(0, 29, 0.2)}, "d"},
		{"noisy drift", 60, 0.02, []func(int) float64{slope(0, 59, 0.25)}, "d"},
		{"drift down between levels", 60, 0.01, []func(int) float64{slope(15, 45, -0.2)}, "d"},
		{"drift below the floor", 30, 0.002, []func(int) float64{slope(0, 29, 0.03)}, ""},
		{"step", 30, 0.01, []func(int) float64{step(20, 0.08)}, "s"},
		{"noisy step", 30, 0.02, []func(int) float64{step(15, 0.15)}, "s"},
		{"staircase", 40, 0.005, []func(int) float64{step(10, 0.07), step(20, 0.07), step(30, 0.07)}, "sss"},
		{"drift and step", 60, 0.01, []func(int) float64{slope(0, 30, 0.15), step(45, 0.3)}, "ds"},
		{"step within a drift", 60, 0.005, []func(int) float64{slope(0, 59, 0.2), step(30, 0.3)}, "dsd"},
	} {
		right := 0
		var wrong []Change
		for seed := range uint64(200) {
			random := rand.New(rand.NewPCG(seed, 0))
			series := make([]float64, c.n)
			for i := range series {
				series[i] = 16 + c.noise*random.NormFloat64()
				for _, part := range c.parts {
					series[i] += part(i)
				}
			}
			changes, _ := Changes(series, 0.05)
			var got string
			for _, change := range changes {
				got += map[bool]string{true: "d", false: "s"}[change.Drift()]
			}
			if got == c.want {
				right++
			} else {
				wrong = changes
			}
		}
		if t.Logf("%s: right for %d of 200 seeds", c.name, right); right < 185 {
			t.Errorf("%s: one wrong answer is %+v", c.name, wrong)
		}
	}
}
