package trace

import (
	"bufio"
	"fmt"
	"iter"
	"time"

	"github.com/shufflebench/shufflebench/report"
)

// A layout puts recordings on tracks. Each rank is a process, with these tracks:
//
//	phases       | iteration 1                                      |
//	             | partition | batch 1            | batch 2         |
//	                         | wait |      | join |  join  |  wait  |
//	exchange                        | b. 1 | b. 2   |
//	from rank 1                     | ==   | ====   |
//	from rank 2                     | ==== | ===  |
//
// A viewer takes a slice that starts inside another for its child, so whatever can overlap
// otherwise has a track of its own, and a parent is written before its children.
type layout struct {
	eventWriter
	ranks int
	named map[track]bool
}

// The places of a rank's tracks. That of a peer is firstPeerTrack plus its rank.
const (
	phaseTrack = iota
	exchangeTrack
	firstPeerTrack
)

func newLayout(out *bufio.Writer, ranks []report.Rank) *layout {
	l := &layout{eventWriter: eventWriter{out: out}, ranks: len(ranks), named: map[track]bool{}}
	for i, rank := range ranks {
		name := fmt.Sprintf("rank %d on %s", rank.Rank, rank.Host)
		if rank.Device != "" {
			name += fmt.Sprintf(", %s (%s)", rank.Device, rank.UUID)
		}
		l.label(l.track(i, phaseTrack, "phases"), "process", name, i)
	}
	return l
}

// track returns one of a rank's tracks, which it names at its first use. As in an operating system,
// which viewers assume, no id is 0 and no two processes or threads have the same.
func (l *layout) track(rank, place int, name string) track {
	t := track{Process: 1 + rank, Thread: 1 + l.ranks + rank*(firstPeerTrack+l.ranks) + place}
	if !l.named[t] {
		l.named[t] = true
		l.label(t, "thread", name, place)
	}
	return t
}

// run lays out a run's iterations from start on, and returns their end. Each takes the run's time for
// it on every rank, so a rank that finished early has a blank after its last phase.
func (l *layout) run(run *report.Run, r *Recording, start time.Duration, inSweep bool) time.Duration {
	links := map[[2]int]report.Link{}
	for _, link := range run.Links {
		links[[2]int{link.From, link.To}] = link
	}
	end := start
	for _, ns := range run.WallNS[:r.iterations()] {
		end += time.Duration(ns)
	}
	for rank, iterations := range r.Ranks {
		phases, at := l.track(rank, phaseTrack, "phases"), start
		if inSweep {
			l.slice(phases, "run", r.Name, start, end, nil)
		}
		for i, iteration := range iterations {
			name, wall := fmt.Sprint("iteration ", i+1), time.Duration(run.WallNS[i])
			if run.Timeline != nil && run.Timeline.Iteration == i && float64(wall) == run.Percentile(50) {
				name += " (median)"
			}
			l.slice(phases, "iteration", name, at, at+wall, nil)
			l.spans(rank, iteration.Spans, r.Phases, at)
			for _, p := range iteration.Pauses {
				l.instant(phases, "untimed", "untimed check, cut out", at+p.At, args{"cut_ns": p.Duration})
			}
			for _, t := range iteration.Transfers {
				l.transfer(rank, t, links, at)
			}
			at += wall
		}
	}
	return end
}

// spans writes one rank's spans of an iteration, inside their rounds and batches.
func (l *layout) spans(rank int, spans []Span, names []string, at time.Duration) {
	enclose := func(t track, category string, number int, spans []Span) {
		if number == 0 {
			return
		}
		var end time.Duration
		for _, s := range spans {
			end = max(end, s.End)
		}
		l.slice(t, category, fmt.Sprint(category, " ", number), at+spans[0].Start, at+end, nil)
	}
	onTrack := func(place int, name string, spans []Span) {
		for number, batch := range consecutive(spans, func(s Span) int { return s.Batch }) {
			t := l.track(rank, place, name)
			enclose(t, "batch", number, batch)
			for _, s := range batch {
				l.slice(t, "phase", names[s.Phase], at+s.Start, at+s.End, nil)
			}
		}
	}
	for number, round := range consecutive(spans, func(s Span) int { return s.Round }) {
		enclose(l.track(rank, phaseTrack, "phases"), "round", number, round)
		byConcurrent := map[bool][]Span{}
		for _, s := range round {
			byConcurrent[s.Concurrent] = append(byConcurrent[s.Concurrent], s)
		}
		onTrack(phaseTrack, "phases", byConcurrent[false])
		onTrack(exchangeTrack, "exchange", byConcurrent[true])
	}
}

// transfer writes a slice, or an instant for a transfer whose end nobody measured.
func (l *layout) transfer(rank int, t Transfer, links map[[2]int]report.Link, at time.Duration) {
	name, link, until := fmt.Sprint("from rank ", t.Peer), links[[2]int{t.Peer, rank}], "the last byte had arrived"
	if t.Sent {
		name, link, until = fmt.Sprint("to rank ", t.Peer), links[[2]int{rank, t.Peer}], "the answer was back"
	}
	a := args{"bytes": t.Bytes, "transport": link.Transport, "medium": link.Medium}
	if link.Inferred {
		a["medium_inferred"] = true
	}
	if link.Interconnect != "" {
		a["interconnect"] = link.Interconnect
	}
	peer, start := l.track(rank, firstPeerTrack+t.Peer, name), at+t.Start
	if t.Duration == 0 {
		a["not_timed"] = "the transport cannot time this pair by itself; see the exchange"
		l.instant(peer, "transfer", name, start, a)
		return
	}
	a["until"], a["active_ns"] = until, t.Active
	l.slice(peer, "transfer", name, start, start+t.Duration, a)
}

// consecutive yields each stretch of spans that have the same key, with that key.
func consecutive(spans []Span, key func(Span) int) iter.Seq2[int, []Span] {
	return func(yield func(int, []Span) bool) {
		first := 0
		for i, s := range spans {
			if i+1 < len(spans) && key(spans[i+1]) == key(s) {
				continue
			}
			if !yield(key(s), spans[first:i+1]) {
				return
			}
			first = i + 1
		}
	}
}
