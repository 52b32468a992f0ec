// Package turns is the protocol by which a gate makes two live launches take
// their timed iterations in turn, so that both meet the same noise.
//
// It runs over the launch's standard input and error. Those reach rank 0 under
// mpirun and srun as well, wherever it runs, and need no port and no secret.
//
//	gate                              rank 0 of a launch
//	sets Variable, writes Greeting -> sets up and warms up
//	                               <- Request, and every rank sleeps
//	Grant                          -> the ranks run that many iterations
//	                               <- Request ...
//
// A launch that does not get the greeting, or is too old to know of it, runs to
// its end and never asks. That is how the gate finds out that turns cannot work.
package turns

import (
	"fmt"
	"strings"
	"time"
)

// Variable is set in the environment of a launch whose standard input is a gate's.
const Variable = "SHUFFLEBENCH_TURNS"

// Greeting is the first line of that input, and names the protocol's version.
const Greeting = "turns 1"

// A Request says that a launch is asleep, and waits for a Grant.
type Request struct {
	// Loop counts the timed loops from 0: a sweep has one for each size.
	Loop int
	// Left is the most iterations that the loop still has. At 0 it has ended,
	// and the next grant only lets the launch go on to its next loop or its end.
	Left int64
	// Pace is what one of the latest iterations took, with its check; 0 if unknown.
	Pace time.Duration
	// Waited is how long the launch has slept so far, and Spent the most CPU
	// time that one of its ranks used meanwhile.
	Waited, Spent time.Duration
}

const requestMark = "shufflebench-turn "

// String returns the request's line, with no line end.
func (r Request) String() string {
	return fmt.Sprintf("%s%d %d %d %d %d", requestMark, r.Loop, r.Left, r.Pace, r.Waited, r.Spent)
}

// ParseRequest finds a request in a line, to which a launcher may have added a prefix.
func ParseRequest(line string) (r Request, ok bool) {
	_, numbers, _ := strings.Cut(line, requestMark)
	_, err := fmt.Sscan(numbers, &r.Loop, &r.Left, &r.Pace, &r.Waited, &r.Spent)
	return r, err == nil
}

// A Grant is one turn: LeadIn iterations that are not timed, and then Timed that are.
type Grant struct{ LeadIn, Timed int64 }

// String returns the grant's line, with no line end.
func (g Grant) String() string { return fmt.Sprint(g.LeadIn, g.Timed) }

// ParseGrant reads a line that Grant.String wrote.
func ParseGrant(line string) (g Grant, err error) {
	if _, err := fmt.Sscan(line, &g.LeadIn, &g.Timed); err != nil {
		return g, fmt.Errorf("standard input holds %q where the gate's next turn belongs", line)
	}
	return g, nil
}
