package gate_test

import (
	"fmt"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/gate"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

// A trial is a simulated suite whose first case is factor times as slow in the
// new build.
type trial struct {
	cases, launches int
	factor, noise   float64
}

func (tr trial) compare(seed int) *gate.Comparison {
	random := fixture.Random(seed)
	var base, candidate []report.Run
	for i := range tr.cases {
		run, factor := fixture.Merge(1), 1.0
		run.Case, run.Phases = fmt.Sprint(i), nil
		if i == 0 {
			factor = tr.factor
		}
		base = append(base, fixture.Launches(random, run, tr.launches, 1, tr.noise)...)
		candidate = append(candidate, fixture.Launches(random, run, tr.launches, factor, tr.noise)...)
	}
	return gate.Compare(base, candidate, gate.Options{})
}

// statuses returns, for each exit status, the seeds below n that gave it.
func (tr trial) statuses(t *testing.T, n int) map[int][]int {
	seeds := map[int][]int{}
	for seed := range n {
		status := tr.compare(seed).ExitStatus()
		seeds[status] = append(seeds[status], seed)
	}
	t.Logf("%+v: of %d, %d passed, %d regressions, %d without a verdict", tr, n, len(seeds[0]), len(seeds[1]), len(seeds[5]))
	return seeds
}

func TestEqualBuildsRaiseAtMostOneAlarmInAHundred(t *testing.T) {
	t.Parallel()
	seeds := trial{1, 10, 1, 0.02}.statuses(t, 1000)
	if len(seeds[1]) > 10 || len(seeds[0]) < 950 {
		t.Errorf("alarms for seeds %v; no verdict for %v", seeds[1], seeds[5])
	}
}

func TestManyNoisyCasesDoNotAddUpToAlarms(t *testing.T) {
	t.Parallel()
	// Without the correction, each case would add its own 1 in 100.
	if alarms := (trial{15, 10, 1, 0.25}).statuses(t, 100)[1]; len(alarms) > 2 {
		t.Errorf("alarms for seeds %v", alarms)
	}
}

func TestTenPercentSlowdownIsCaught(t *testing.T) {
	t.Parallel()
	for tr, n := range map[trial]int{{1, 10, 1.1, 0.02}: 1000, {20, 10, 1.1, 0.02}: 20} {
		if seeds := tr.statuses(t, n); len(seeds[1]) < n*95/100 || len(seeds[0]) > 0 {
			t.Errorf("passed for seeds %v; no verdict for %v", seeds[0], seeds[5])
		}
	}
}

func TestNoiseThatHidesASlowdownIsNeverUnchanged(t *testing.T) {
	t.Parallel()
	if seeds := (trial{1, 10, 1.1, 0.25}).statuses(t, 1000); len(seeds[0]) > 0 || len(seeds[5]) < 900 {
		t.Errorf("passed for seeds %v; only %d had no verdict", seeds[0], len(seeds[5]))
	}
}

func TestTooFewLaunchesGiveNoVerdict(t *testing.T) {
	for _, factor := range []float64{1, 0.5, 2} {
		for launches := 1; launches <= 3; launches++ {
			c := trial{1, launches, factor, 0}.compare(0)
			if one := c.Cases[0]; c.ExitStatus() != 5 || one.Verdict != gate.Inconclusive || one.Reason != "too few launches; about 5 launches a side would do" {
				t.Errorf("%d launches, factor %v: %+v", launches, factor, one)
			}
		}
	}
	random := fixture.Random(0)
	history, one := fixture.Launches(random, fixture.Merge(1), 500, 1, 0.001), fixture.Launches(random, fixture.Merge(1), 1, 2, 0)
	if c := gate.Compare(history, one, gate.Options{}); c.ExitStatus() != 5 {
		t.Errorf("one launch against a long history: %+v", c.Cases)
	}
}

func TestTheLaunchesAskedForMostlyGiveAVerdict(t *testing.T) {
	t.Parallel()
	asked, settled := 0, 0
	for seed := range 100 {
		tr := trial{1, 10, 1, 0.06}
		if tr.launches = tr.compare(seed).Cases[0].Metrics[0].Needed; tr.launches > 0 && tr.launches < 200 {
			asked++
			if tr.compare(1000+seed).ExitStatus() == 0 {
				settled++
			}
		}
	}
	if asked < 20 || settled < asked*7/10 {
		t.Errorf("%d of %d were settled", settled, asked)
	}
}
