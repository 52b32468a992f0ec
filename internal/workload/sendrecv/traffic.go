package sendrecv

import (
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// Traffic holds the bytes of an uneven all-to-all, as traffic[sender][receiver]. It is
// square, and its diagonal is zero. Each pair's bytes are one message, and a pair with
// none sends no message.
//
// A sender's source holds its messages in the order of their receivers, as the send
// buffer of MPI_Alltoallv does. Every rank has the whole matrix, so a receiver knows
// where its message was cut from, and thus which words it must hold.
type Traffic [][]int64

// SetTraffic makes s an all-to-all of t, which must have a row. The spec's one size
// is then that of the largest message.
func (s *Spec) SetTraffic(t Traffic) {
	s.Pattern, s.Traffic, s.Sizes = AllToAll, t, []int64{0}
	for _, row := range t {
		s.Sizes[0] = max(s.Sizes[0], slices.Max(row))
	}
}

// validateTraffic guards the workers. What users may get wrong in a file is
// refused where it is read, with the line.
func (s *Spec) validateTraffic(workers int) error {
	if s.Traffic == nil {
		return nil
	}
	valid := s.Pattern == AllToAll && len(s.Traffic) == workers &&
		len(s.Sizes) == 1 && s.Buffers == 1 && !s.Pipelined
	var largest int64
	for rank, row := range s.Traffic {
		if valid = valid && len(row) == workers && row[rank] == 0 && slices.Min(row) == 0; valid {
			largest = max(largest, slices.Max(row))
		}
	}
	if !valid || largest == 0 || largest != s.Sizes[0] {
		return exit.Errorf(exit.BadInput, "the traffic is not that of an all-to-all of %d workers", workers)
	}
	return nil
}

// cuts returns the message of a route, or none.
func (t Traffic) cuts(r route) []cut {
	c := cut{bytes: t[r.from][r.to]}
	if c.bytes == 0 {
		return nil
	}
	for _, before := range t[r.from][:r.to] {
		c.offset += aligned(before)
	}
	return []cut{c}
}

// totals adds up the messages that a rank sends, and those that it receives, each as
// large as measure makes it. MaxBytes for each of harness.MaxWorkers cannot overflow.
func (t Traffic) totals(rank group.Rank, measure func(bytes int64) int64) (sent, received int64) {
	for peer := range t {
		sent, received = sent+measure(t[rank][peer]), received+measure(t[peer][rank])
	}
	return sent, received
}

func exact(bytes int64) int64 { return bytes }

// copyThreads is how many threads share the plain copy of what a rank sends. Over ipc
// it is the receivers that copy, all at once, so with one thread a rank that sends to
// many would beat its ceiling. With these, no thread copies more than the busiest
// receiver does. Even traffic gets one, as any other all-to-all.
func (t Traffic) copyThreads(rank group.Rank) int {
	var most int64
	for receiver := range group.Rank(len(t)) {
		_, received := t.totals(receiver, exact)
		most = max(most, received)
	}
	sent, _ := t.totals(rank, exact)
	return int(max(1, (sent+most-1)/most))
}

// advice says by how much to scale the traffic down for every rank's pool to fit in limit.
func (t Traffic) advice(limit int64) string {
	// Alignment may add to each message that a rank sends or receives.
	room := limit - fixedNeed - 2*int64(len(t))*memory.Alignment
	if room <= 0 {
		return ""
	}
	var most int64
	for rank := range group.Rank(len(t)) {
		sent, received := t.totals(rank, exact)
		most = max(most, sent+max(sent, received))
	}
	return fmt.Sprintf("--traffic fits with every size divided by %d", most/room+1)
}
