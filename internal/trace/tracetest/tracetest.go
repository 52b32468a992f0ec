// Package tracetest reads a trace as a viewer would, and holds it against the results of the same launch.
package tracetest

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
)

// A Trace is a parsed file.
type Trace struct {
	// Slices holds the instants too, in the order of the file.
	Slices []Slice
	// Ranks holds the names of the processes.
	Ranks []string
	About map[string]string
}

// A Slice is an event. Its times are nanoseconds.
type Slice struct {
	Rank                  int
	Track, Category, Name string
	Start, End            int64
	Instant               bool
	// Within names the slices that enclose this one on its track, outermost first.
	Within []string
	Args   struct {
		Bytes             int64
		Transport, Medium string
		Active            int64  `json:"active_ns"`
		NotTimed          string `json:"not_timed"`
	}
}

// Read is [Parse] for a file.
func Read(t *testing.T, path string) *Trace {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return Parse(t, text)
}

// Parse requires that every event is on a named track, and that a track's slices nest or are disjoint.
func Parse(t *testing.T, text []byte) *Trace {
	t.Helper()
	var file struct {
		TraceEvents []struct {
			Name, Cat, Ph string
			TS, Dur       float64
			Pid, Tid      int
			Args          json.RawMessage
		}
		OtherData map[string]string
	}
	if err := json.Unmarshal(text, &file); err != nil {
		t.Fatalf("%v in %.200s", err, text)
	}
	trace := &Trace{About: file.OtherData}
	tracks, open := map[int]string{}, map[int][]Slice{}
	for _, e := range file.TraceEvents {
		var label struct{ Name string }
		s := Slice{Rank: e.Pid - 1, Track: tracks[e.Tid], Category: e.Cat, Name: e.Name, Instant: e.Ph == "i"}
		if e.Args != nil && (json.Unmarshal(e.Args, &label) != nil || json.Unmarshal(e.Args, &s.Args) != nil) {
			t.Fatalf("%s has the args %s", e.Name, e.Args)
		}
		switch e.Name {
		case "process_name":
			trace.Ranks = append(trace.Ranks, label.Name)
		case "thread_name":
			tracks[e.Tid] = label.Name
		}
		if e.Ph == "M" {
			continue
		}
		s.Start = int64(math.Round(1000 * e.TS))
		s.End = s.Start + int64(math.Round(1000*e.Dur))
		if s.Track == "" || s.Start < 0 || s.End < s.Start {
			t.Fatalf("%+v", s)
		}
		if !s.Instant {
			open[e.Tid] = nest(t, open[e.Tid], &s)
		}
		trace.Slices = append(trace.Slices, s)
	}
	return trace
}

// nest puts s on the stack of a track's open slices.
func nest(t *testing.T, open []Slice, s *Slice) []Slice {
	t.Helper()
	for len(open) > 0 && open[len(open)-1].End <= s.Start {
		open = open[:len(open)-1]
	}
	for _, outer := range open {
		if s.Start < outer.Start || s.End > outer.End {
			t.Fatalf("%+v is neither inside %+v nor after it", *s, outer)
		}
		s.Within = append(s.Within, outer.Name)
	}
	return append(open, *s)
}

// Of returns a rank's slices of one category.
func (trace *Trace) Of(rank int, category string) (found []Slice) {
	for _, s := range trace.Slices {
		if s.Rank == rank && s.Category == category {
			found = append(found, s)
		}
	}
	return found
}

// During returns those that start within outer, on any of its rank's tracks.
func (trace *Trace) During(outer Slice, category string) (found []Slice) {
	for _, s := range trace.Of(outer.Rank, category) {
		if outer.Start <= s.Start && s.Start < outer.End {
			found = append(found, s)
		}
	}
	return found
}

// Agrees requires that the trace has all iterations of the runs end to end, and in each of them the
// ranks' times of the phases, and the links' bytes and paths.
func (trace *Trace) Agrees(t *testing.T, runs ...report.Run) {
	t.Helper()
	if len(trace.Ranks) != runs[0].Workers {
		t.Fatalf("the ranks are %q", trace.Ranks)
	}
	for rank, name := range trace.Ranks {
		k := runs[0].Ranks[rank]
		if !strings.HasPrefix(name, fmt.Sprintf("rank %d on %s", rank, k.Host)) || !strings.Contains(name, k.Device) {
			t.Errorf("rank %d is called %q", rank, name)
		}
		iterations := trace.Of(rank, "iteration")
		var at int64
		for _, run := range runs {
			for i, wall := range run.WallNS {
				if len(iterations) == 0 || iterations[0].Start != at || iterations[0].End != at+wall {
					t.Fatalf("rank %d: iteration %d should take %d ns from %d: %+v", rank, i, wall, at, iterations)
				}
				trace.phasesAgree(t, iterations[0], run.Ranks[rank].Phases, i)
				trace.transfersAgree(t, iterations[0], &run)
				iterations, at = iterations[1:], at+wall
			}
		}
		if len(iterations) > 0 {
			t.Errorf("rank %d has %d iterations too many", rank, len(iterations))
		}
	}
}

func (trace *Trace) phasesAgree(t *testing.T, iteration Slice, phases []report.Phase, i int) {
	t.Helper()
	excess := map[string]int64{}
	for _, s := range trace.During(iteration, "phase") {
		if excess[s.Name] += s.End - s.Start; s.End > iteration.End {
			t.Errorf("%+v ends after %+v", s, iteration)
		}
	}
	for _, phase := range phases {
		excess[phase.Name] -= phase.NS[i]
	}
	for name, ns := range excess {
		if ns != 0 {
			t.Errorf("rank %d, %s: %s is %d ns over the result", iteration.Rank, iteration.Name, name, ns)
		}
	}
}

func (trace *Trace) transfersAgree(t *testing.T, iteration Slice, run *report.Run) {
	t.Helper()
	// Where one pair runs at a time, only the sender has a clock.
	bySender := run.Pattern == "pingpong" || run.Pattern == "stream" || run.Pattern == "matrix"
	links, excess := map[string]report.Link{}, map[string]int64{}
	for _, l := range run.Links {
		name, rank := fmt.Sprint("from rank ", l.From), l.To
		if bySender {
			name, rank = fmt.Sprint("to rank ", l.To), l.From
		}
		if rank == iteration.Rank && len(run.Ranks[rank].Phases) > 0 {
			links[name], excess[name] = l, -l.Bytes
		}
	}
	for _, s := range trace.During(iteration, "transfer") {
		l := links[s.Track]
		queued := l.Medium == report.SameGPU && !bySender
		if s.Args.Transport != l.Transport || s.Args.Medium != string(l.Medium) || s.End > iteration.End ||
			s.Instant != (s.Args.NotTimed != "") || queued && !s.Instant {
			t.Errorf("%+v in %+v is over %+v", s, iteration, l)
		}
		excess[s.Track] += s.Args.Bytes
	}
	for name, bytes := range excess {
		// The order of rows has a slight effect on compression, and a result has the last iteration's bytes.
		if bytes != 0 && (run.Params["compress"] == "" || 20*max(bytes, -bytes) > links[name].Bytes) {
			t.Errorf("rank %d, %s: %s is %d bytes over the result", iteration.Rank, iteration.Name, name, bytes)
		}
	}
}
