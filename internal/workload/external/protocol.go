package external

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/internal/exit"
)

// protocolVersion changes only when a program written for the last would go wrong.
// adapters/protocol.py holds the same number.
const protocolVersion = 1

// The steps, in order. The last two make an iteration.
const (
	start = "start"
	load  = "load"
	join  = "join"
	write = "write"
)

// A request is a line of the engine's standard input.
type request struct {
	Do string `json:"do"`
	*job
	// Left and Right are the files of the tables to load, and Path the file to write.
	Left  []string `json:"left,omitempty"`
	Right []string `json:"right,omitempty"`
	Path  string   `json:"path,omitempty"`
}

// A job is the rest of the request to start.
type job struct {
	Protocol         int               `json:"protocol"`
	How              string            `json:"how"`
	LeftOn           []string          `json:"left_on"`
	RightOn          []string          `json:"right_on"`
	NullsEqual       bool              `json:"nulls_equal"`
	Type             string            `json:"type"`
	Workers          int               `json:"workers"`
	CPUs             int               `json:"cpus"`
	Threads          int               `json:"threads"`
	SchedulerAddress string            `json:"scheduler_address"`
	Options          map[string]string `json:"options"`
}

// A reply is a line of the engine's standard output.
type reply struct {
	// Done repeats the request's Do, unless Refuse says why the job cannot be done.
	Done   string `json:"done"`
	Refuse string `json:"refuse"`

	Protocol int    `json:"protocol"`
	Name     string `json:"name"`
	Versions texts  `json:"versions"`
	Settings texts  `json:"settings"`
	// NS is a join's time by the engine's own clock, or zero.
	NS float64 `json:"ns"`
}

// texts is a JSON object whose values are kept as text, whatever their types.
type texts map[string]json.RawMessage

func (t texts) addTo(to map[string]string) {
	for name, raw := range t {
		text := string(raw)
		_ = json.Unmarshal(raw, &text) // only a string loses its quotes
		to[name] = text
	}
}

// parseReply reads the answer to a step. An error reads on from the engine's name.
func parseReply(line []byte, step string) (r reply, err error) {
	const longestName = 64
	switch err := json.Unmarshal(line, &r); {
	case err == nil && r.Refuse != "":
		return r, exit.Errorf(exit.BadInput, "cannot run: %s", strings.Join(strings.Fields(r.Refuse), " "))
	case err != nil || r.Done != step || r.NS < 0 || r.NS > 1<<62:
		return r, fmt.Errorf(`printed %.200q where {"done": %q} belongs; `+
			"anything but replies must go to standard error", bytes.TrimSpace(line), step)
	case step != start:
	case r.Protocol != protocolVersion:
		return r, fmt.Errorf(`gives "protocol": %d at its start, and this program speaks protocol %d`,
			r.Protocol, protocolVersion)
	case r.Name == "" || r.Name == Native || len(r.Name) > longestName:
		return r, fmt.Errorf(`gives "name": %.200q at its start; want up to %d bytes, other than %q`,
			r.Name, longestName, Native)
	}
	return r, nil
}
