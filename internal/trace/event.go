package trace

import (
	"bufio"
	"encoding/json"
	"time"
)

// An event is one entry of the Chrome trace format's traceEvents.
type event struct {
	Name     string `json:"name"`
	Category string `json:"cat,omitempty"`
	// Type is "X" for a slice, "i" for an instant and "M" for metadata.
	Type string `json:"ph"`
	// Start and Duration are in microseconds.
	Start    float64  `json:"ts"`
	Duration *float64 `json:"dur,omitempty"`
	// Scope is "t" for an instant, which keeps it to its track.
	Scope string `json:"s,omitempty"`
	track
	Args args `json:"args,omitempty"`
}

type args map[string]any

// A track is what the format calls a thread. Its slices must nest or be disjoint.
type track struct {
	Process int `json:"pid"`
	Thread  int `json:"tid"`
}

// An eventWriter writes the elements of a JSON array, one on each line, and keeps the first error.
type eventWriter struct {
	out       *bufio.Writer
	separator string
	err       error
}

func (w *eventWriter) write(e event) {
	if w.err != nil {
		return
	}
	var line []byte
	if line, w.err = json.Marshal(e); w.err == nil {
		_, w.err = w.out.Write(append([]byte(w.separator+"\n"), line...))
	}
	w.separator = ","
}

func (w *eventWriter) slice(t track, category, name string, start, end time.Duration, a args) {
	duration := microseconds(end - start)
	w.write(event{
		Name: name, Category: category, Type: "X", Start: microseconds(start), Duration: &duration, track: t, Args: a,
	})
}

func (w *eventWriter) instant(t track, category, name string, at time.Duration, a args) {
	w.write(event{Name: name, Category: category, Type: "i", Start: microseconds(at), Scope: "t", track: t, Args: a})
}

// label names a "process" or a "thread", and gives its place among the others.
func (w *eventWriter) label(t track, kind, name string, place int) {
	w.write(event{Name: kind + "_name", Type: "M", track: t, Args: args{"name": name}})
	w.write(event{Name: kind + "_sort_index", Type: "M", track: t, Args: args{"sort_index": place}})
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
