package trace

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/shufflebench/shufflebench/internal/escape"
	"github.com/shufflebench/shufflebench/report"
)

const clocks = "No two hosts' clocks are compared. Each rank's times count from its own start of the iteration, " +
	"which in a merge is its release from the barrier. Iterations are laid end to end, and untimed work is cut out."

// Write writes the trace of a launch's runs, of which recordings has one for each.
func Write(w io.Writer, runs []report.Run, recordings []Recording) error {
	if len(runs) == 0 || len(recordings) != len(runs) {
		return fmt.Errorf("the workers recorded %d of %d runs", len(recordings), len(runs))
	}
	about, err := json.Marshal(struct {
		Command string `json:"command"`
		Clocks  string `json:"clocks"`
		LeftOut string `json:"left_out,omitempty"`
	}{escape.Shell(runs[0].Command), clocks, LeftOut(runs, recordings)})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	fmt.Fprint(out, `{"traceEvents": [`)
	l := newLayout(out, runs[0].Ranks)
	var at time.Duration
	for i := range runs {
		at = l.run(&runs[i], &recordings[i], at, len(runs) > 1)
	}
	fmt.Fprintf(out, "\n],\n\"displayTimeUnit\": \"ns\",\n\"otherData\": %s}\n", about)
	return cmp.Or(l.err, out.Flush())
}

// LeftOut says what the recordings had no room for, and is empty if they are complete.
func LeftOut(runs []report.Run, recordings []Recording) string {
	var timed, recorded int
	var transfers string
	for i, r := range recordings[:min(len(recordings), len(runs))] {
		timed, recorded = timed+len(runs[i].WallNS), recorded+r.iterations()
		if r.LacksTransfers {
			transfers = ", without their transfers"
		}
	}
	if recorded == timed && transfers == "" {
		return ""
	}
	held := fmt.Sprintf("the first %d of %d iterations", recorded, timed)
	if len(runs) > 1 {
		held = fmt.Sprintf("the first iterations of each size, %d of %d in all", recorded, timed)
	}
	return fmt.Sprintf("a trace has room for %d events, so this one holds %s%s", MaxEvents, held, transfers)
}
