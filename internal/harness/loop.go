package harness

import (
	"fmt"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/trace"
	"github.com/shufflebench/shufflebench/internal/turns"
)

// A Loop is a workload as [Rank.Measure] runs it.
type Loop struct {
	// Name is what progress and failures call the timed iterations.
	Name string
	// Phases names the timed parts of an iteration, which spans refer to by index.
	Phases        []string
	Warmup, Timed StopRule
	// Serial says that the phases follow one another, each on the clocks of other ranks. An
	// iteration's time is then the sum of its phases' times, and not one rank's.
	Serial bool
	// KeepsMedian makes [Rank.Describe] give the run the timeline of its median iteration.
	KeepsMedian bool
	// Sweep is how many loops the launch measures, which share the room in its trace. Zero means one.
	Sweep int

	// Iterate runs one iteration, adds its spans to the timeline, and checks it.
	// All ranks call it together.
	Iterate func(*Timeline) error
	// BeforeTimed, if not nil, runs once between the warm-up and the timed iterations.
	BeforeTimed func() error
	// Keep, if not nil, runs after each iteration whose times go into the result.
	Keep func()
}

// The ranks run iterations in blocks, and confer only between blocks: there they pool
// their samples, show progress and decide whether to go on. Within a block the loop
// does not communicate, and allocates only for [Loop.KeepsMedian], so an iteration may
// be a microsecond long.
const (
	blockTime    = 250 * time.Millisecond
	blockSamples = 1 << 16 // over all ranks
)

// extraWarmups bounds the warm-ups that are added while a pool is still growing.
const extraWarmups = 5

// Measure warms a workload up, and times it until its rule ends it, in turns if a gate
// asks for that. It is collective.
func (r *Rank) Measure(l Loop) (*Samples, error) {
	m := &measurement{Rank: r, loop: l, samples: newSamples(l, r.Group.Size())}
	if r.Settings.Trace {
		m.samples.trace = newTraceBuffer(l.Name, trace.MaxEvents/max(l.Sweep, 1)/r.Group.Size())
	}
	began := time.Now()
	warmups, err := m.warmUp()
	if err != nil {
		return nil, err
	}
	warmupPace := pace(warmups, time.Since(began))
	m.samples.warmups = int(warmups)
	if l.BeforeTimed != nil {
		if err := l.BeforeTimed(); err != nil {
			return nil, err
		}
	}
	growths := r.poolGrowths()
	err = r.Profiled(func() error { return r.watched(func() error { return m.timed(warmupPace) }) })
	m.samples.poolGrew = r.poolGrowths() > growths
	return m.samples, err
}

// A measurement is one call of Measure.
type measurement struct {
	*Rank
	loop     Loop
	timeline Timeline
	samples  *Samples
}

// warmUp returns the number of iterations. If the last made a pool grow on any rank,
// the next may too, so it adds more until none does.
func (m *measurement) warmUp() (done int64, err error) {
	m.Group.Enter("warm-up")
	done, growing, err := m.until(m.loop.Warmup, "warm-up for "+m.loop.Name, false)
	for extra := 0; err == nil && growing && extra < extraWarmups; extra++ {
		var all tally
		all, err = m.block(turns.Grant{Timed: 1}, false, time.Now())
		done, growing = done+1, all.PoolGrew
	}
	return done, err
}

func (m *measurement) timed(warmupPace time.Duration) error {
	m.Group.Enter(m.loop.Name)
	if !m.takesTurns() {
		_, _, err := m.until(m.loop.Timed, m.loop.Name, true)
		return err
	}
	return m.inTurns(m.loop.Timed, warmupPace, func(turn turns.Grant) error {
		for turn.Timed > 0 {
			part := turns.Grant{LeadIn: turn.LeadIn, Timed: min(turn.Timed, m.longestBlock())}
			if _, err := m.block(part, true, time.Now()); err != nil {
				return err
			}
			turn = turns.Grant{Timed: turn.Timed - part.Timed}
		}
		return nil
	})
}

// until runs blocks until the rule ends them. It goes by the slowest rank's clock, so
// that all ranks reach the same decision.
func (m *measurement) until(rule StopRule, step string, keep bool) (done int64, poolGrew bool, err error) {
	began := time.Now()
	var all tally
	for !rule.done(done, all.Elapsed) {
		if err := m.Progress(step, done, rule.Iterations); err != nil {
			return 0, false, err
		}
		count := min(rule.blockLength(done, all.Elapsed), m.longestBlock())
		if all, err = m.block(turns.Grant{Timed: count}, keep, began); err != nil {
			return 0, false, err
		}
		done += count
	}
	return done, all.PoolGrew, nil
}

func (m *measurement) longestBlock() int64 {
	return max(int64(blockSamples/len(m.loop.Phases)/m.Group.Size()), 1)
}

// A tally is one rank's account of a block.
type tally struct {
	NS       []int64       // by iteration, then by phase
	Overlap  map[int]int64 `json:",omitempty"` // by iteration, of those that have any
	Elapsed  time.Duration // since the loop began
	PoolGrew bool          // in the last iteration
	Spans    int           // the most of one iteration
}

// block runs some iterations after a lead-in, and adds them to the samples if keep is
// set. It returns the longest Elapsed of any rank, and whether any pool grew.
func (m *measurement) block(counts turns.Grant, keep bool, began time.Time) (all tally, err error) {
	phases := len(m.loop.Phases)
	mine := tally{NS: make([]int64, counts.Timed*int64(phases)), Overlap: map[int]int64{}}
	var growths int
	for i := -counts.LeadIn; i < counts.Timed; i++ {
		if i == counts.Timed-1 {
			growths = m.poolGrowths()
		}
		m.timeline.reset()
		if err := m.loop.Iterate(&m.timeline); err != nil {
			return all, err
		}
		if !keep || i < 0 {
			continue
		}
		m.timeline.sumInto(mine.NS[int(i)*phases:][:phases])
		if m.timeline.overlap > 0 {
			mine.Overlap[int(i)] = int64(m.timeline.overlap)
		}
		mine.Spans = max(mine.Spans, len(m.timeline.spans))
		m.samples.record(len(m.samples.Wall)+int(i), &m.timeline)
		if m.loop.Keep != nil {
			m.loop.Keep()
		}
	}
	mine.Elapsed, mine.PoolGrew = time.Since(began), m.poolGrowths() > growths

	tallies, err := collective.AllGather(m.Group, mine)
	if err != nil {
		return all, err
	}
	if rank := slices.IndexFunc(tallies, func(t tally) bool { return len(t.NS) != len(mine.NS) }); rank >= 0 {
		return all, fmt.Errorf("rank %d took %d samples where this rank took %d",
			rank, len(tallies[rank].NS), len(mine.NS))
	}
	for _, theirs := range tallies {
		all.Elapsed, all.PoolGrew = max(all.Elapsed, theirs.Elapsed), all.PoolGrew || theirs.PoolGrew
	}
	if keep {
		m.samples.add(mine, tallies)
	}
	return all, nil
}
