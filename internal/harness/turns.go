package harness

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/shufflebench/shufflebench/internal/collective"
	"github.com/shufflebench/shufflebench/internal/turns"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// greetingPatience is how long a launcher may take to pass on the gate's first line.
const greetingPatience = 5 * time.Second

// turnTaker is a rank's state in a launch that takes turns; see package turns.
type turnTaker struct {
	// grants has the lines of standard input, on rank 0 only.
	grants <-chan string
	// request is rank 0's next.
	request turns.Request
}

// listenToGate returns the lines that follow a gate's greeting, or nil if there
// is no gate or its greeting does not arrive. Only rank 0 listens.
func listenToGate(g *group.Group) <-chan string {
	if g.Rank() != 0 || os.Getenv(turns.Variable) == "" {
		return nil
	}
	lines := make(chan string)
	go func() {
		defer close(lines)
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			lines <- input.Text()
		}
	}()
	select {
	case line := <-lines:
		if line == turns.Greeting {
			return lines
		}
	case <-time.After(min(greetingPatience, g.Timeout()/2)):
	}
	return nil
}

// takesTurns reports whether a gate says when the timed iterations run.
func (r *Rank) takesTurns() bool { return r.ranks[0].Turns }

// inTurns runs a timed loop in the turns that the gate grants, until the rule ends
// it. Only the time of its own turns counts against the rule's budget. warmupPace is zero
// if there was no warm-up. It is collective.
func (r *Rank) inTurns(rule StopRule, warmupPace time.Duration, take func(turns.Grant) error) error {
	request := &r.turns.request
	request.Left, request.Pace = rule.Iterations, warmupPace
	defer func() { request.Loop++ }()
	var done int64
	var elapsed time.Duration
	for {
		grant, err := r.awaitTurn()
		if err != nil || grant.Timed == 0 {
			return err
		}
		if done == 0 { // the other side's setup is over, and no part of the readings
			if err := r.startWatch(); err != nil {
				return err
			}
		}
		began := time.Now()
		if err := take(grant); err != nil {
			return err
		}
		took := time.Since(began)
		done, elapsed = done+grant.Timed, elapsed+took
		request.Left, request.Pace = rule.Iterations-done, pace(grant.LeadIn+grant.Timed, took)
		if rule.done(done, elapsed) {
			request.Left = 0
		}
	}
}

// awaitTurn puts every rank to sleep until the next grant. Rank 0 cuts that down
// to what the loop has left, so its clock alone decides when the loop ends.
func (r *Rank) awaitTurn() (grant turns.Grant, err error) {
	defer r.Group.Enter(r.Group.Enter("waiting for its turn"))
	r.load.pause()
	asleepAt, cpuBefore := time.Now(), r.load.own()
	if r.Group.Rank() == 0 {
		if grant, err = r.askGate(); err != nil {
			return grant, err
		}
		grant.Timed = min(grant.Timed, r.turns.request.Left)
	}
	if err := r.Group.Rest(); err != nil {
		return grant, err
	}
	type waking struct {
		Grant turns.Grant
		Spent time.Duration
	}
	mine := waking{grant, r.load.own() - cpuBefore}
	r.turns.request.Waited += time.Since(asleepAt)
	r.load.resume()
	all, err := collective.AllGather(r.Group, mine)
	if err != nil {
		return grant, err
	}
	var spent time.Duration
	for _, theirs := range all {
		spent = max(spent, theirs.Spent)
	}
	r.turns.request.Spent += spent
	return all[0].Grant, nil
}

// askGate has no deadline of its own. The gate holds the other launch to one,
// and the input ends if the gate dies.
func (r *Rank) askGate() (turns.Grant, error) {
	fmt.Fprintln(os.Stderr, r.turns.request)
	alive := time.NewTicker(max(r.Group.Timeout()/4, time.Millisecond))
	defer alive.Stop()
	for {
		select {
		case line, open := <-r.turns.grants:
			if !open {
				return turns.Grant{}, errors.New("the gate that gives this launch its turns has gone")
			}
			return turns.ParseGrant(line)
		case <-r.Group.Done():
			return turns.Grant{}, r.Group.Err()
		case <-alive.C:
			r.Group.Progress()
		}
	}
}
