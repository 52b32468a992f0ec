package harness

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/trace"
)

// selected feeds the times in blocks, and returns the time of the iteration that is chosen.
func selected(t *testing.T, random *rand.Rand, wall []int64, room int) int64 {
	var m medianCandidates
	for i := range wall {
		m.add(i, []trace.Span{{End: time.Duration(wall[i])}})
		if random.IntN(20) == 0 || i == len(wall)-1 {
			if m.prune(wall[:i+1], room); len(m.kept) > max(room, 1) {
				t.Fatalf("%d candidates in a room of %d", len(m.kept), room)
			}
		}
	}
	nearest := m.nearest(wall)
	chosen := m.kept[nearest]
	if chosen.spans[0].End != time.Duration(wall[chosen.iteration]) {
		t.Fatalf("%+v has another iteration's spans", chosen)
	}
	return wall[chosen.iteration]
}

func TestTheMedianOfASteadyRunIsFoundInLittleRoom(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		wall := make([]int64, 1+random.IntN(1<<(1+seed%13)))
		for i := range wall {
			wall[i] = 1 + random.Int64N(1<<(2+seed%20)) // with many ties, or none
		}
		sorted := slices.Sorted(slices.Values(wall))
		if got, want := selected(t, random, wall, 600), sorted[(len(wall)+1)/2-1]; got != want {
			t.Errorf("seed %d: %d of %d times, want %d", seed, got, len(wall), want)
		}
	}
}

func TestARunThatDriftsGetsAnIterationNearTheMedian(t *testing.T) {
	random, wall := rand.New(rand.NewPCG(1, 0)), make([]int64, 1000)
	for i := range wall {
		wall[i] = int64(1000 + i + random.IntN(1000))
	}
	sorted := slices.Sorted(slices.Values(wall))
	if got := selected(t, random, wall, 20); got < sorted[400] || got > sorted[600] {
		t.Errorf("got %d, where the median is %d", got, sorted[499])
	}
	selected(t, random, wall, 0) // one candidate stays in any case
}

func TestAllRanksStoreTheSameIterationInBoundedRoom(t *testing.T) {
	// Only rank 1 has so many spans that candidates must go.
	const spans = maxCandidateSpans / 10
	run, _ := measured(t, 2, func(r *Rank) Loop {
		var iteration time.Duration
		return Loop{
			Phases: []string{"a"}, Timed: StopRule{Iterations: 31}, KeepsMedian: true,
			Iterate: func(timeline *Timeline) error {
				iteration++
				length := 1 + iteration*7%31
				for i := range 1 + (spans-1)*time.Duration(r.Group.Rank()) {
					timeline.Add(trace.Span{Start: 5000 + 100*i, End: 5000 + 100*i + length})
				}
				return nil
			},
		}
	})
	got := run.Timeline
	if !got.Truncated || len(got.Spans[1]) != maxStoredSpans/2 || run.WallNS[got.Iteration] != 16*spans ||
		!slices.Equal(got.Spans[0], [][3]int64{{0, 0, 16}}) || got.Spans[1][2] != [3]int64{0, 32, 16} {
		t.Errorf("iteration %d of %v: %v and %v", got.Iteration, run.WallNS, got.Spans[0], got.Spans[1][:3])
	}
}
