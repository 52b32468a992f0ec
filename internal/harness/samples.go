package harness

import (
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/report"
)

// MaxSamples bounds the times of one kind, such as those of ranks or of links, that a
// run keeps. They all reach the coordinator in one message.
const MaxSamples = 2_000_000

// Samples holds the times of a loop, in nanoseconds, one for each timed iteration.
type Samples struct {
	// Wall is the largest sum of one rank's phases, less their overlap; see also [Loop.Serial].
	Wall []int64
	// Slowest holds, for each phase, the largest time of any rank.
	Slowest []report.Phase

	// own holds this rank's times. It is nil once all ranks' would pass MaxSamples.
	own      []report.Phase
	ranks    int
	serial   bool
	warmups  int
	poolGrew bool
	// Each is nil unless it was asked for.
	median *medianCandidates
	trace  *traceBuffer
}

func newSamples(l Loop, ranks int) *Samples {
	s := &Samples{ranks: ranks, serial: l.Serial}
	if l.KeepsMedian {
		s.median = &medianCandidates{}
	}
	for _, name := range l.Phases {
		s.Slowest = append(s.Slowest, report.Phase{Name: name})
	}
	s.own = slices.Clone(s.Slowest)
	return s
}

// record keeps this rank's timeline of a timed iteration, for those who asked for it.
func (s *Samples) record(iteration int, t *Timeline) {
	if s.median != nil {
		s.median.add(iteration, t.spans)
	}
	if s.trace != nil {
		s.trace.add(t)
	}
}

// add appends a block, of which all has every rank's tally.
func (s *Samples) add(mine tally, all []tally) {
	phases := len(s.Slowest)
	if (len(s.Wall)*phases+len(mine.NS))*s.ranks > MaxSamples {
		s.own = nil
	}
	slowest := make([]int64, phases)
	for at := 0; at < len(mine.NS); at += phases {
		var wall int64
		clear(slowest)
		for _, theirs := range all {
			sum := -theirs.Overlap[at/phases]
			for phase, ns := range theirs.NS[at:][:phases] {
				sum, slowest[phase] = sum+ns, max(slowest[phase], ns)
			}
			wall = max(wall, sum)
		}
		if s.serial {
			wall = 0
			for _, ns := range slowest {
				wall += ns
			}
		}
		s.Wall = append(s.Wall, wall)
		for phase, ns := range slowest {
			s.Slowest[phase].NS = append(s.Slowest[phase].NS, ns)
		}
		for phase := range s.own {
			s.own[phase].NS = append(s.own[phase].NS, mine.NS[at+phase])
		}
	}
	if s.median != nil {
		widest := slices.MaxFunc(all, func(a, b tally) int { return a.Spans - b.Spans }).Spans
		s.median.prune(s.Wall, maxCandidateSpans/max(widest, 1))
	}
}

// clocked returns this rank's times in the phases in which it ever had a span.
func (s *Samples) clocked() []report.Phase {
	return slices.DeleteFunc(slices.Clone(s.own), func(p report.Phase) bool { return slices.Max(p.NS) == 0 })
}

func (s *Samples) warnings() (warnings []string) {
	if s.poolGrew {
		warnings = append(warnings, "a pool grew during a timed iteration, whose time includes that; "+
			"more warm-up iterations or a larger --rmm-init-pool-size avoids it")
	}
	if s.own == nil {
		warnings = append(warnings, fmt.Sprintf("each rank's own phases were not kept: there were more than %d times",
			MaxSamples))
	}
	return warnings
}
