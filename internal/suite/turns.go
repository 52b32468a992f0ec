package suite

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/internal/turns"
)

const (
	// A side wakes with cold caches, and its ranks not yet spread over the CPUs. That
	// costs both sides about a millisecond, spread over the first five, which pulls their
	// ratio towards 1 and would hide a slowdown of anything short. So iterations that take
	// less than shortIteration, with their checks, run in bursts: untimed for leadIn, and
	// then timed for up to shortIteration.
	shortIteration = 15 * time.Millisecond
	leadIn         = 6 * time.Millisecond

	// fewestTurns keeps a burst from using up a loop's iterations at once.
	fewestTurns = 20

	// A side that keeps working while it waits, as a library's polling thread would, slows
	// the other and so hides its own cost. On a crowded machine such a thread gets only a
	// small part of a CPU, so a side is allowed little: what settling down and each waking
	// cost, several times over, and a share of the wait for heartbeats and UCX's polling.
	settlingCPU = 20 * time.Millisecond
	wakingCPU   = 2 * time.Millisecond
	waitingCPU  = 0.05
)

// A turnTaker is one side's launch in a pair that takes turns.
type turnTaker struct {
	*launch
	// request is the latest; waiting says that it has not been granted yet.
	request turns.Request
	waiting bool
	// iterations is the length of the current loop, and pace its fastest so far.
	iterations int64
	pace       time.Duration
	// turns holds, for each loop, the timed iterations of each turn.
	turns [][]int
}

// listen waits for the side's next request, unless it ends or giveUp is closed.
func (p *turnTaker) listen(giveUp <-chan struct{}) {
	request, asked := p.await(giveUp)
	p.waiting = asked
	if !asked {
		return
	}
	p.request = request
	if request.Loop >= len(p.turns) {
		p.turns, p.iterations, p.pace = append(p.turns, nil), request.Left, 0
	}
	if p.pace == 0 || request.Pace < p.pace {
		p.pace = request.Pace
	}
}

// takeTurn grants one turn and waits for its end, or for the other side's death.
func (p *turnTaker) takeTurn(inBursts bool, other *turnTaker) {
	grant := turns.Grant{Timed: 1}
	if pace := p.pace; inBursts && pace > 0 {
		grant.LeadIn = int64(leadIn/pace) + 1
		grant.Timed = min(int64(shortIteration/pace)+1, (p.iterations-1)/fewestTurns+1)
	}
	if timed := min(grant.Timed, p.request.Left); timed > 0 {
		p.turns[len(p.turns)-1] = append(p.turns[len(p.turns)-1], int(timed))
	}
	fmt.Fprintln(p.grants, grant) // if this fails, the launch has ended, and says why
	if other.waiting {
		p.listen(other.ended)
	} else {
		p.listen(nil)
	}
}

// stage orders the states of a launch: each loop, then the end of that loop.
func (p *turnTaker) stage() int {
	if p.request.Left == 0 {
		return 2*p.request.Loop + 1
	}
	return 2 * p.request.Loop
}

func (p *turnTaker) busyWaits() bool {
	wakings := time.Duration(len(slices.Concat(p.turns...)))
	return p.request.Spent > settlingCPU+wakings*wakingCPU+time.Duration(waitingCPU*float64(p.request.Waited))
}

// failed reports whether the launch has ended without results.
func (p *turnTaker) failed() bool {
	return p.hasEnded() && (len(p.runs) == 0 || firstFailure(p.runs) != nil)
}

// alternate gives two waiting sides their turns until both have ended, or one
// has failed. Only one is ever awake.
//
// While both are inside the same loop, each round has one turn of each in random
// order, and of the same kind, so that turns with equal indexes can be compared.
// Otherwise the one that is behind catches up alone.
func alternate(ctx context.Context, a, b *turnTaker) {
	for (a.waiting || b.waiting) && !a.failed() && !b.failed() && ctx.Err() == nil {
		if rand.IntN(2) == 0 {
			a, b = b, a
		}
		if !a.waiting || b.waiting && b.stage() < a.stage() {
			a, b = b, a
		}
		together := b.waiting && b.stage() == a.stage() && a.request.Left > 0
		inBursts := a.pace < shortIteration || together && b.pace < shortIteration
		a.takeTurn(inBursts, b)
		if together && a.waiting {
			b.takeTurn(inBursts, a)
		}
	}
}
