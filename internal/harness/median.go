package harness

import (
	"cmp"
	"slices"

	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/trace"
	"github.com/shufflebench/shufflebench/report"
)

const (
	// maxCandidateSpans bounds the spans that one rank keeps between blocks.
	maxCandidateSpans = 1 << 16
	// A result holds at most maxStoredSpans, or minStoredSpans for each rank if that is more.
	maxStoredSpans, minStoredSpans = 4096, 16
)

// medianCandidates keeps one rank's spans of the iterations that may turn out to be the median.
//
// Which one that is depends on iterations yet to come, so no bounded memory is sure to hold it.
// While all iterations fit, all are kept. After that, those whose times lie around the median so far
// are, as in Munro and Paterson's selection in one pass. That finds the median of a steady run. Where
// the times drift it may not, and the nearest candidate stands in.
//
// Every choice depends only on what all ranks know, so they all keep the same iterations.
type medianCandidates struct{ kept []candidate }

type candidate struct {
	iteration int
	spans     []trace.Span
}

func (m *medianCandidates) add(iteration int, spans []trace.Span) {
	m.kept = append(m.kept, candidate{iteration, slices.Clone(spans)})
}

// prune does nothing to at most room candidates, and otherwise keeps half that many, so that
// it seldom has to sort. wall has the time of every iteration so far.
func (m *medianCandidates) prune(wall []int64, room int) {
	if len(m.kept) <= room {
		return
	}
	keep := max(room/2, 1)
	first := min(max(m.nearest(wall)-keep/2, 0), len(m.kept)-keep)
	m.kept = slices.Clone(m.kept[first : first+keep])
}

// nearest sorts the candidates by time, and returns the index of the one nearest to the median of wall.
func (m *medianCandidates) nearest(wall []int64) int {
	median := slices.Sorted(slices.Values(wall))[(len(wall)-1)/2] // by nearest rank
	slices.SortStableFunc(m.kept, func(a, b candidate) int { return cmp.Compare(wall[a.iteration], wall[b.iteration]) })
	i, _ := slices.BinarySearchFunc(m.kept, median, func(c candidate, ns int64) int {
		return cmp.Compare(wall[c.iteration], ns)
	})
	if i == len(m.kept) || i > 0 && median-wall[m.kept[i-1].iteration] < wall[m.kept[i].iteration]-median {
		i--
	}
	return i
}

// gatherMedian returns the median iteration's timeline on the speaker, and nil elsewhere or if
// the loop kept none. It is collective.
func (r *Rank) gatherMedian(s *Samples) (*report.Timeline, error) {
	if s.median == nil || len(s.median.kept) == 0 {
		return nil, nil
	}
	nearest := s.median.nearest(s.Wall)
	median := s.median.kept[nearest]
	spans := (&Timeline{spans: median.spans}).timed().Spans
	room := max(maxStoredSpans/r.Group.Size(), minStoredSpans)

	type statement struct {
		Spans     [][3]int64
		Truncated bool
	}
	mine := statement{Spans: [][3]int64{}, Truncated: len(spans) > room}
	for _, span := range spans[:min(len(spans), room)] {
		mine.Spans = append(mine.Spans, [3]int64{int64(span.Phase), int64(span.Start), int64(span.End - span.Start)})
	}
	all, err := collective.Gather(r.Group, r.speaker, mine)
	if all == nil {
		return nil, err
	}
	timeline := &report.Timeline{Iteration: median.iteration}
	for _, theirs := range all {
		timeline.Spans = append(timeline.Spans, theirs.Spans)
		timeline.Truncated = timeline.Truncated || theirs.Truncated
	}
	return timeline, nil
}
