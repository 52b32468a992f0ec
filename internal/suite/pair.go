package suite

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/report"
)

// The two sides of a gate, as indexes.
const (
	base = iota
	candidate
)

// The names of a gate's sides, in result files, file names, flags and messages.
const (
	BaseSide = "base"
	NewSide  = "new"
)

var sideNames = [2]string{base: BaseSide, candidate: NewSide}

// secondStart is how long the second side of a pair may take to get ready, beyond
// four times what the first took. After that, a launcher is holding it back.
var secondStart = 10 * time.Second

// An outcome is what one attempt at a pair gave.
type outcome struct {
	// runs is empty for a side that was canceled or never started.
	runs [2][]report.Run
	// turns holds the timed iterations of each turn, by side and by run.
	turns [2][][]int
	// noTurns says why the attempt must be repeated with whole launches.
	noTurns string
}

func (o outcome) complete() bool {
	return len(o.runs[base]) > 0 && len(o.runs[candidate]) > 0 &&
		firstFailure(o.runs[base]) == nil && firstFailure(o.runs[candidate]) == nil
}

// pair launches a case on both sides, and returns what to record of each: the results
// of both, or a failure, or nothing if ctx ended.
func (g *Gate) pair(ctx context.Context, c *gatedCase) [2][]report.Run {
	// The first to start gets the better memory, so the order is left to chance too.
	first := mathrand.IntN(2)
	var o outcome
	if c.whole == "" {
		o = g.inTurns(ctx, c, first)
		c.whole = o.noTurns
	}
	if c.whole != "" {
		o = outcome{}
		for _, side := range []int{first, 1 - first} {
			o.runs[side] = g.whole(ctx, c.Case, g.Sides[side], g.Scratch, c.sizes[side])
			if firstFailure(o.runs[side]) != nil {
				break
			}
		}
	}
	for side, runs := range o.runs {
		if !o.complete() && firstFailure(runs) == nil {
			o.runs[side] = nil // half a pair is no sample
		}
	}
	if c.pairs == 0 && len(o.runs[base]) > 0 && len(o.runs[candidate]) == 0 {
		// The base failed. Whether the new side does too must not depend on who went first.
		o.runs[candidate] = g.whole(ctx, c.Case, g.Sides[candidate], g.Scratch, nil)
	}

	id := rand.Text()
	for side, runs := range o.runs {
		for i := range runs {
			runs[i].Pair = &report.Pair{ID: id, Side: sideNames[side], Floor: g.Floor, Whole: c.whole}
			if o.complete() && len(o.turns[side]) == len(runs) {
				runs[i].Pair.Turns = o.turns[side][i]
			}
		}
	}
	return o.runs
}

// inTurns starts one side, and once that sleeps the other, and then alternates them.
func (g *Gate) inTurns(ctx context.Context, c *gatedCase, first int) (o outcome) {
	var sides [2]*turnTaker
	start := func(side int) *turnTaker {
		options := launchOptions{inTurns: true, args: c.sizes[side]}
		sides[side] = &turnTaker{launch: g.start(ctx, c.Case, g.Sides[side], g.Scratch, options)}
		return sides[side]
	}
	defer func() {
		for side, p := range sides {
			if p != nil {
				p.cancel()
				o.runs[side], o.turns[side] = p.runs, p.turns
			}
		}
	}()

	began := time.Now()
	a := start(first)
	a.listen(nil)
	if !a.waiting {
		return outcome{noTurns: ranThrough(a, first)}
	}
	patience := secondStart + 4*time.Since(began)
	waiting, stopWaiting := context.WithTimeout(ctx, patience)
	defer stopWaiting()
	go func() {
		<-a.ended
		stopWaiting()
	}()
	b := start(1 - first)
	b.listen(waiting.Done())
	switch {
	case a.failed() || ctx.Err() != nil:
		return outcome{}
	case !b.waiting && !b.hasEnded():
		const late = "one side was not ready within %v while the other was alive; the launcher may not hold two jobs"
		return outcome{noTurns: fmt.Sprintf(late, patience.Round(time.Second))}
	case !b.waiting && b.failed():
		return outcome{noTurns: failedBeside(b, c.pairs)}
	case !b.waiting:
		return outcome{noTurns: ranThrough(b, 1-first)}
	}

	alternate(ctx, a, b)
	for side, p := range sides {
		if p.busyWaits() && !a.failed() && !b.failed() {
			o.noTurns = fmt.Sprintf("the %s side used a CPU for %.0f%% of the time that it waited, "+
				"which would slow the other",
				sideNames[side], 100*p.request.Spent.Seconds()/p.request.Waited.Seconds())
		}
	}
	return o
}

// ranThrough explains a launch that ended without asking for a turn, unless it failed.
func ranThrough(p *turnTaker, side int) string {
	if p.failed() {
		return ""
	}
	return fmt.Sprintf("the %s side asked for none: its build is too old, or standard input does not reach its rank 0",
		sideNames[side])
}

// failedBeside explains a launch that failed to start while the other side was
// alive, where that may be the reason: in a case's first pair, or for lack of
// memory. The whole launches then show whether it was. Any other failure stands.
func failedBeside(p *turnTaker, pairs int) string {
	f := firstFailure(p.runs)
	switch {
	case f == nil || f.ExitStatus == exit.WrongResult:
		return ""
	case strings.Contains(f.Error, "not enough memory"):
		return "both sides do not fit in memory at once"
	case pairs == 0:
		return "one side did not start while the other was alive (" + f.Failure() + ")"
	}
	return ""
}
