package harness

import (
	"slices"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/trace"
	"github.com/shufflebench/shufflebench/report"
)

// measured returns the run of a loop on so many ranks, each of which makes its own.
func measured(t *testing.T, ranks int, loop func(r *Rank) Loop) (run report.Run, slowest []report.Phase) {
	t.Helper()
	onRanks(t, ranks, func(r *Rank) error {
		r.warnings = nil
		samples, err := r.Measure(loop(r))
		if err != nil {
			return err
		}
		described, err := r.Describe(Account{}, samples)
		if r.Group.Rank() == 0 {
			run, slowest = described, samples.Slowest
		}
		return err
	})
	return run, slowest
}

func TestSpansBecomeEachRanksPhasesAndTheSlowestRanksTimes(t *testing.T) {
	kept := make([]int, 2)
	run, slowest := measured(t, 2, func(r *Rank) Loop {
		rank, iteration := r.Group.Rank(), time.Duration(0)
		return Loop{
			Phases: []string{"a", "b", "c"}, Warmup: StopRule{Iterations: 2}, Timed: StopRule{Iterations: 3},
			Keep: func() { kept[rank]++ },
			Iterate: func(timeline *Timeline) error {
				iteration++
				if rank == 0 { // two spans of one phase, with untimed work between them
					timeline.Add(trace.Span{Phase: 0, Start: 0, End: 10 * iteration})
					timeline.Add(trace.Span{Phase: 0, Start: 1000, End: 1001})
				} else {
					timeline.Add(trace.Span{Phase: 0, Start: 0, End: 20})
					timeline.Add(trace.Span{Phase: 1, Start: 20, End: 45})
				}
				return nil
			},
		}
	})
	same := func(got []report.Phase, want ...report.Phase) bool {
		return slices.EqualFunc(got, want, func(a, b report.Phase) bool { return a.Name == b.Name && slices.Equal(a.NS, b.NS) })
	}
	rising, b := report.Phase{Name: "a", NS: []int64{31, 41, 51}}, report.Phase{Name: "b", NS: []int64{25, 25, 25}}
	if !slices.Equal(run.WallNS, []int64{45, 45, 51}) || run.Warmups != 2 || !slices.Equal(kept, []int{3, 3}) ||
		!same(slowest, rising, b, report.Phase{Name: "c", NS: []int64{0, 0, 0}}) ||
		!same(run.Ranks[0].Phases, rising) || !same(run.Ranks[1].Phases, report.Phase{Name: "a", NS: []int64{20, 20, 20}}, b) {
		t.Errorf("wall %v after %d warm-ups, kept %v, slowest %v, ranks %+v", run.WallNS, run.Warmups, kept, slowest, run.Ranks)
	}
}

func TestWarmUpGoesOnWhileAPoolGrowsOnAnyRank(t *testing.T) {
	for growing, warmups := range map[int]int{1: 2, 3: 4, 8: 2 + extraWarmups} {
		run, _ := measured(t, 2, func(r *Rank) Loop {
			pool, err := r.NewPoolWith(memory.Options{})
			iteration := 0
			return Loop{
				Phases: []string{"a"}, Warmup: StopRule{Iterations: 2}, Timed: StopRule{Iterations: 1},
				Iterate: func(*Timeline) error {
					if iteration++; err == nil && r.Group.Rank() == 1 && iteration <= growing {
						stats := pool.Stats()
						for err == nil && pool.Stats().Growths == stats.Growths {
							_, err = pool.Allocate(1 << 20)
						}
					}
					return err
				},
			}
		})
		if run.Warmups != warmups || (len(run.Warnings) > 0) != (growing > warmups) {
			t.Errorf("growth in %d iterations: %d warm-ups, want %d; warnings %q", growing, run.Warmups, warmups, run.Warnings)
		}
	}
}

func TestRanksPhasesGoWhenThereAreTooMany(t *testing.T) {
	s, block := newSamples(Loop{Phases: []string{"a"}}, MaxSamples/2), tally{NS: []int64{7}}
	for iterations := 1; iterations <= 3; iterations++ {
		s.add(block, []tally{block})
		if dropped := iterations > 2; len(s.Wall) != iterations || (len(s.clocked()) == 0) != dropped || (s.warnings() != nil) != dropped {
			t.Errorf("after %d iterations: %+v", iterations, s)
		}
	}
}

func TestBlocksEndAtTheCountOrTheBudget(t *testing.T) {
	for _, c := range []struct {
		rule StopRule
		pace time.Duration
		want int64
	}{
		{StopRule{Iterations: 1000, Budget: 2 * time.Second}, time.Microsecond, 1000},
		{StopRule{Iterations: 1000, Budget: 2 * time.Second}, 30 * time.Millisecond, 67},
		{StopRule{Iterations: 1000, Budget: 2 * time.Second}, time.Minute, 1},
		{StopRule{Iterations: 77}, time.Second, 77},
	} {
		var done int64
		for !c.rule.done(done, time.Duration(done)*c.pace) {
			done += c.rule.blockLength(done, time.Duration(done)*c.pace)
		}
		if done != c.want {
			t.Errorf("%+v at %v each ran %d iterations, want %d", c.rule, c.pace, done, c.want)
		}
	}
}
