package harness

import (
	"reflect"
	"testing"

	"github.com/shufflebench/shufflebench/internal/trace"
)

func TestUntimedWorkIsCutOutOfATimeline(t *testing.T) {
	timeline := Timeline{
		spans: []trace.Span{
			{Start: 1000, End: 1050, Concurrent: true}, {Start: 1000, End: 1020}, {Start: 1050, End: 1060},
			{Start: 1900, End: 1930},
		},
		transfers: []trace.Transfer{{Start: 1000, Duration: 40}, {Start: 1900, Duration: 5}},
	}
	want := trace.Iteration{
		Spans:     []trace.Span{{End: 50, Concurrent: true}, {End: 20}, {Start: 50, End: 60}, {Start: 60, End: 90}},
		Transfers: []trace.Transfer{{Duration: 40}, {Start: 60, Duration: 5}},
		Pauses:    []trace.Pause{{At: 60, Duration: 840}},
	}
	if got := timeline.timed(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestATraceKeepsWholeIterationsAndAllocatesNothing(t *testing.T) {
	timeline := &Timeline{spans: make([]trace.Span, 2), transfers: make([]trace.Transfer, 7)}
	for room, want := range map[int]struct{ iterations, transfers int }{
		1000: {100, 700}, 29: {2, 14}, 10: {1, 7}, 9: {3, 0}, 2: {0, 0},
	} {
		b := newTraceBuffer("", room)
		allocations := testing.AllocsPerRun(1, func() {
			for range 60 {
				b.add(timeline)
			}
		})
		b.add(&Timeline{}) // which would fit, but leave a hole
		if len(b.ends) != want.iterations || len(b.transfers) != want.transfers || allocations > 0 ||
			b.lacksTransfers != (want.transfers == 0) {
			t.Errorf("room for %d: %d iterations, %d transfers, %v allocations",
				room, len(b.ends), len(b.transfers), allocations)
		}
	}
}

// BenchmarkTraceAnIteration times what a trace adds between two iterations of 4 ranks in 4 batches.
func BenchmarkTraceAnIteration(b *testing.B) {
	timeline := &Timeline{spans: make([]trace.Span, 18), transfers: make([]trace.Transfer, 12)}
	buffer := newTraceBuffer("", trace.MaxEvents/4)
	for b.Loop() {
		if buffer.add(timeline); buffer.room == 0 {
			buffer = newTraceBuffer("", trace.MaxEvents/4)
		}
	}
}
