// Package trace holds what the ranks did in their timed iterations, and writes it in the Chrome
// trace format, which Perfetto opens.
//
// A trace has one time axis, but hosts have no common clock. So no reading of a clock leaves its
// rank: a rank states times since its own start of the iteration, and the writer lays the
// iterations end to end. Untimed work is cut out, within an iteration too, so a stretch of the axis
// is as long as the results say that it was.
package trace

import "time"

// MaxEvents bounds the iterations, spans and transfers that the ranks of a launch record together.
const MaxEvents = 100_000

// A Recording is the trace of one run.
type Recording struct {
	// Name tells the runs of a sweep apart.
	Name string
	// Phases holds the names that spans refer to.
	Phases []string
	// Ranks holds, by rank, the run's first timed iterations: equally many for each rank.
	Ranks [][]Iteration
	// LacksTransfers says that there was no room for the transfers of even one iteration.
	LacksTransfers bool
}

// An Iteration is one rank's part of one. Its times count from that rank's start of it, without the
// pauses. Each list is in the order of its starts.
type Iteration struct {
	Spans     []Span     `json:",omitempty"`
	Transfers []Transfer `json:",omitempty"`
	Pauses    []Pause    `json:",omitempty"`
}

// A Span is a stretch of one rank's time that went to a phase.
type Span struct {
	// Phase is an index of the phases' names.
	Phase      int
	Start, End time.Duration
	// Round and Batch count from 1; zero means none.
	Round, Batch int `json:",omitempty"`
	// Concurrent says that the span may overlap those that are not.
	Concurrent bool `json:",omitempty"`
}

// A Transfer is the bytes that came from one peer in one exchange.
type Transfer struct {
	Peer  int
	Bytes int64
	// Sent says that they went to the peer instead. The transfer then lasts until its answer is back.
	Sent bool `json:",omitempty"`
	// Start is that of the exchange.
	Start time.Duration
	// Duration runs until the last byte had arrived. Active leaves out the time in which the
	// transport served only other peers. Both are zero where the pair could not be timed.
	Duration, Active time.Duration `json:",omitempty"`
}

// A Pause is a point at which the clock stood still, for a check.
type Pause struct{ At, Duration time.Duration }

// iterations is how many the recording holds.
func (r *Recording) iterations() int {
	if len(r.Ranks) == 0 {
		return 0
	}
	return len(r.Ranks[0])
}
