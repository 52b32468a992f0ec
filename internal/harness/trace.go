package harness

import (
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/trace"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// A traceBuffer keeps one rank's timelines of a loop's first timed iterations, as many as it has room
// for. It takes all its memory at the start, so that recording is two copies between iterations.
type traceBuffer struct {
	name string
	// room is how many more events fit. Each iteration, span and transfer is one.
	room      int
	spans     []trace.Span
	transfers []trace.Transfer
	// ends has, for each iteration, how many spans and transfers there were after it.
	ends           []counts
	lacksTransfers bool
}

type counts struct{ spans, transfers int }

func newTraceBuffer(name string, room int) *traceBuffer {
	return &traceBuffer{
		name: name, room: room, spans: make([]trace.Span, 0, room), transfers: make([]trace.Transfer, 0, room),
		ends: make([]counts, 0, room),
	}
}

// add records the next iteration, unless it or an earlier one did not fit. In a job so large that
// not even the first fits, it tries without the transfers, of which each rank has one for every other.
func (b *traceBuffer) add(t *Timeline) {
	transfers := t.transfers
	if len(b.ends) == 0 && 1+len(t.spans)+len(transfers) > b.room {
		b.lacksTransfers = true
	}
	if b.lacksTransfers {
		transfers = nil
	}
	if b.room -= 1 + len(t.spans) + len(transfers); b.room < 0 {
		b.room = 0
		return
	}
	b.spans, b.transfers = append(b.spans, t.spans...), append(b.transfers, transfers...)
	b.ends = append(b.ends, counts{len(b.spans), len(b.transfers)})
}

// traced returns this rank's recorded iterations, with times that mean the same on every rank.
func (s *Samples) traced() (iterations []trace.Iteration) {
	b := s.trace
	var from counts
	phaseStarts := make([]time.Duration, len(s.Slowest))
	for i, to := range b.ends {
		t := Timeline{spans: b.spans[from.spans:to.spans], transfers: b.transfers[from.transfers:to.transfers]}
		from = to
		if !s.serial {
			iterations = append(iterations, t.timed())
			continue
		}
		for phase := 1; phase < len(phaseStarts); phase++ {
			phaseStarts[phase] = phaseStarts[phase-1] + time.Duration(s.Slowest[phase-1].NS[i])
		}
		inTurn := func(_ int, span trace.Span) time.Duration { return phaseStarts[span.Phase] }
		iterations = append(iterations, t.moved(inTurn))
	}
	return iterations
}

// gatherTrace returns all ranks' recording on the speaker, and nil elsewhere or without a trace. It is collective.
func (r *Rank) gatherTrace(s *Samples) (*trace.Recording, error) {
	if s.trace == nil {
		return nil, nil
	}
	type statement struct {
		Iterations     []trace.Iteration
		LacksTransfers bool
	}
	mine := statement{Iterations: s.traced(), LacksTransfers: s.trace.lacksTransfers}
	r.dropQueueTimes(mine.Iterations)
	all, err := collective.Gather(r.Group, r.speaker, mine)
	if all == nil {
		return nil, err
	}
	recording := &trace.Recording{Name: s.trace.name}
	for _, phase := range s.Slowest {
		recording.Phases = append(recording.Phases, phase.Name)
	}
	fewest := slices.MinFunc(all, func(a, b statement) int { return len(a.Iterations) - len(b.Iterations) })
	for _, theirs := range all {
		recording.Ranks = append(recording.Ranks, theirs.Iterations[:len(fewest.Iterations)])
		recording.LacksTransfers = recording.LacksTransfers || theirs.LacksTransfers
	}
	return recording, nil
}

// dropQueueTimes takes the times from transfers that ran beside others and were not the pair's own;
// see [TellsPairsApart].
func (r *Rank) dropQueueTimes(iterations []trace.Iteration) {
	self, ranks := r.Group.Rank(), r.Group.Size()
	timed := make([]bool, ranks)
	for peer := range group.Rank(ranks) {
		timed[peer] = peer != self && TellsPairsApart(r.Link(peer, self), ranks)
	}
	for _, iteration := range iterations {
		for i := range iteration.Transfers {
			if t := &iteration.Transfers[i]; !t.Sent && !timed[t.Peer] {
				t.Duration, t.Active = 0, 0
			}
		}
	}
}
