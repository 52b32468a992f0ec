package sendrecv

import (
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle/group"
)

// content is what one exchange carries.
type content uint8

const (
	signal        content = iota // one word of host memory
	payloadSignal                // one word of the messages' memory
	batch                        // the messages
)

// A move is one exchange, as one rank sees it.
type move struct {
	content  content
	to, from []group.Rank
}

// A schedule is one rank's part in one timed leg.
//
// The lead makes sure that the ranks are awake and waiting, and have finished
// checking the leg before. The trail keeps them from checking this one while a
// clock still runs. Both go through the transport, so they work alike within
// and between hosts, and no two clocks are compared.
type schedule struct {
	lead, timed, trail []move
	clocked            bool // this rank's clock counts
	pair               bool // one rank sends, and one answers
}

// pairSchedule is for a leg in which sender starts. It ends when the answer, a
// batch in ping-pong and otherwise a signal, is back with the sender.
func pairSchedule(self, sender, receiver group.Rank, answer content) schedule {
	if self != sender && self != receiver {
		return schedule{}
	}
	peer := []group.Rank{sender + receiver - self}
	out := func(c content) move { return move{content: c, to: peer} }
	back := func(c content) move { return move{content: c, from: peer} }
	if self == receiver {
		out, back = back, out
	}
	lead := signal
	if answer == batch {
		// Ranks that share a GPU then find it as the last round trip left it,
		// not as the checks did.
		lead = payloadSignal
	}
	return schedule{
		lead:    []move{out(lead), back(lead)},
		timed:   []move{out(batch), back(answer)},
		trail:   []move{out(signal)},
		clocked: self == sender,
		pair:    true,
	}
}

// everyoneSchedule has every rank send to every other. A rank stops its clock
// when all the others have signalled that they have their data, so the clock
// that started first covers every message. That needs the signals of all pairs,
// also of those to which uneven traffic gives no message.
func everyoneSchedule(self group.Rank, workers int) schedule {
	var others []group.Rank
	for rank := range group.Rank(workers) {
		if rank != self {
			others = append(others, rank)
		}
	}
	all := func(c content) move { return move{content: c, to: others, from: others} }
	return schedule{
		lead:    []move{all(signal), all(signal)}, // the first wakes those that slept
		timed:   []move{all(batch), all(signal)},
		trail:   []move{all(signal)},
		clocked: true,
	}
}

// A route is an ordered pair of ranks.
type route struct{ from, to group.Rank }

// routes returns the pairs that carry messages. For a matrix they are in the
// order of its legs.
func (s *Spec) routes(workers int) []route {
	if s.Pattern == Stream {
		return []route{{Client, Server}}
	}
	var routes []route
	for from := range group.Rank(workers) {
		for to := range group.Rank(workers) {
			if from != to && (s.Traffic == nil || s.Traffic[from][to] > 0) {
				routes = append(routes, route{from, to})
			}
		}
	}
	return routes
}

// legNames names the legs of an iteration. A rank clocks only those that it sends.
func (s *Spec) legNames(workers int) (names []string) {
	if s.Pattern != Matrix {
		return []string{"exchange"}
	}
	for _, r := range s.routes(workers) {
		names = append(names, fmt.Sprint("to rank ", r.to))
	}
	return names
}

// schedules returns this rank's part in each leg of an iteration.
func (s *Spec) schedules(self group.Rank, workers int) []schedule {
	switch s.Pattern {
	case PingPong:
		return []schedule{pairSchedule(self, Client, Server, batch)}
	case Bidirectional, AllToAll:
		return []schedule{everyoneSchedule(self, workers)}
	}
	var schedules []schedule
	for _, r := range s.routes(workers) {
		schedules = append(schedules, pairSchedule(self, r.from, r.to, signal))
	}
	return schedules
}

// place is which part of its source a sender cuts a receiver's batch from.
func (s *Spec) place(sender, receiver group.Rank) int64 {
	switch {
	case s.Pattern != AllToAll:
		return 0
	case receiver > sender:
		return int64(receiver - 1)
	}
	return int64(receiver)
}
