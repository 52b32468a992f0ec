package merge

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// MaxSamples bounds the times of one kind, for ranks or for links, that a run
// keeps. They all reach the coordinator in one message.
const MaxSamples = 2_000_000

// phaseNames follows the order of the times in a reading.
var phaseNames = [...]string{"partition", "wait", "exchange", "join", "spill"}

// reading is what a rank tells the others of one iteration.
type reading struct {
	Wall   time.Duration
	Phases [len(phaseNames)]time.Duration
	Stop   bool
}

// samples holds one time in nanoseconds for each timed iteration so far.
type samples struct {
	// wall and phases are the largest over the ranks.
	wall   []int64
	phases [len(phaseNames)][]int64
	// exchange is this rank's own.
	exchange []int64
	// links follows the order of a result's Links. It is nil once it would pass MaxSamples.
	links [][]int64
}

func newSamples(peers int) *samples {
	return &samples{links: make([][]int64, peers)}
}

// add records an iteration, and reports whether any rank wants to stop. It is collective.
func (s *samples) add(g *group.Group, r *shuffle.Result, stop bool) (bool, error) {
	mine := reading{Wall: r.Wall, Phases: [...]time.Duration{r.Partition, r.Wait, r.Exchange, r.Join, r.Spill}, Stop: stop}
	encoded, err := binary.Append(nil, binary.LittleEndian, mine)
	if err != nil {
		return false, err
	}
	all, err := g.AllGather(encoded)
	if err != nil {
		return false, err
	}
	var most reading
	for rank, encoded := range all {
		var theirs reading
		if _, err := binary.Decode(encoded, binary.LittleEndian, &theirs); err != nil {
			return false, fmt.Errorf("reading the times of rank %d: %w", rank, err)
		}
		most.Wall, most.Stop = max(most.Wall, theirs.Wall), most.Stop || theirs.Stop
		for p, took := range theirs.Phases {
			most.Phases[p] = max(most.Phases[p], took)
		}
	}

	s.wall = append(s.wall, int64(most.Wall))
	for p, took := range most.Phases {
		s.phases[p] = append(s.phases[p], int64(took))
	}
	s.exchange = append(s.exchange, int64(r.Exchange))
	if len(s.wall)*g.Size()*(g.Size()-1) > MaxSamples {
		s.links = nil
	}
	for i := range s.links {
		s.links[i] = append(s.links[i], int64(r.Links[i].Elapsed))
	}
	return most.Stop, nil
}
