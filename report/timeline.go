package report

import "fmt"

// A Timeline is what each rank did in one iteration of a merge.
type Timeline struct {
	// Iteration is an index of [Run.WallNS]: that of the median, by nearest rank. A very long
	// run does not keep every iteration's spans, and may then have the one nearest to it.
	Iteration int `json:"iteration"`
	// Spans holds, by rank, each stretch of work or waiting in the order of their starts: an index
	// of [Run.Phases], the start and the length. Times are nanoseconds on the rank's own clock since
	// its release from the iteration's barrier, without the untimed checks between batches and
	// rounds. Only an exchange in batches overlaps other spans.
	Spans [][][3]int64 `json:"spans"`
	// Truncated says that there were too many spans, and a rank's last ones are left out.
	Truncated bool `json:"truncated,omitempty"`
}

func (r *Run) validateTimeline() error {
	t := r.Timeline
	switch {
	case t == nil:
		return nil
	case t.Iteration < 0 || t.Iteration >= len(r.WallNS):
		return fmt.Errorf("the timeline is of iteration %d, but wall_ns holds %d samples", t.Iteration, len(r.WallNS))
	case len(t.Spans) != r.Workers:
		return fmt.Errorf("the timeline has %d ranks, but there are %d workers", len(t.Spans), r.Workers)
	}
	for rank, spans := range t.Spans {
		for _, span := range spans {
			switch phase, start, length := span[0], span[1], span[2]; {
			case phase < 0 || phase >= int64(len(r.Phases)):
				return fmt.Errorf("the timeline of rank %d names phase %d, but there are %d phases",
					rank, phase, len(r.Phases))
			case start < 0 || length < 0:
				return fmt.Errorf("the timeline of rank %d has a negative time", rank)
			}
		}
	}
	return nil
}
