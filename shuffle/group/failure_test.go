package group

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/exit"
)

// shortTimeout is for jobs that must run into their deadline.
const shortTimeout = time.Second

func wantError(t *testing.T, err error, status int, phrases ...string) {
	t.Helper()
	if exit.Status(err) != status {
		t.Errorf("status %d, want %d: %v", exit.Status(err), status, err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(err), phrase) {
			t.Errorf("the error does not say %q: %v", phrase, err)
		}
	}
}

func TestAbortReleasesEveryRankWithItsCause(t *testing.T) {
	onBothPaths(t, func(t *testing.T, relay bool) {
		cause := exit.Errorf(exit.WrongResult, "the sums differ")
		onEveryRank(t, newGroups(t, 3, time.Hour, relay), func(g *Group) error {
			if g.Rank() == 1 {
				g.Enter("check")
				g.Abort(cause)
				g.Enter("shutdown")
			}
			_, err := g.AllGather([]byte("sums"))
			if g.Rank() == 1 && !errors.Is(err, cause) {
				return fmt.Errorf("the aborting rank got %w", err)
			}
			<-g.Done()
			wantError(t, err, exit.WrongResult, "the sums differ")
			wantError(t, g.Close(), exit.WrongResult, "rank 1 on "+hostname()+", phase check: the sums differ")
			return nil
		})
	})
}

func TestARankThatLeavesEarlyIsNamed(t *testing.T) {
	onBothPaths(t, func(t *testing.T, relay bool) {
		groups := newGroups(t, 2, time.Hour, relay)
		if err := groups[0].Close(); err != nil || !errors.Is(groups[0].Err(), ErrClosed) {
			t.Errorf("closing gave %v, and then %v", err, groups[0].Err())
		}
		_, err := groups[1].Barrier()
		wantError(t, err, exit.RunFailed, "rank 0", "left the job")
	})
}

func TestALostRankOutranksItsPeersComplaints(t *testing.T) {
	groups := newGroups(t, 3, time.Hour, false)
	groups[2].Enter("exchange")
	groups[0].Abort(errors.New("connection reset by peer"))
	<-groups[0].link.heartbeatDone
	groups[2].link.conn.Close()
	err := groups[0].Close()
	wantError(t, err, exit.RunFailed, "rank 2", "phase exchange", "died")
	if failure, ok := errors.AsType[*Failure](err); !ok || !failure.Lost() || !failure.Settled() {
		t.Errorf("got %#v", err)
	}
}

func TestTheTimeoutRunsOnlyWhileARankIsAtWork(t *testing.T) {
	t.Parallel()
	groups := newGroups(t, 3, shortTimeout, false)
	time.Sleep(2 * shortTimeout)
	onEveryRank(t, groups, func(g *Group) error {
		if _, err := g.Barrier(); err != nil {
			return fmt.Errorf("after a pause: %w", err)
		}
		if g.Enter("join"); g.Rank() == 1 {
			<-g.Done()
		}
		_, err := g.Barrier()
		wantError(t, err, exit.RunFailed, "rank 1 on "+hostname()+", phase join: no progress for 1s;")
		return nil
	})
}

func TestAnOversizedAllGatherFailsOnEveryRank(t *testing.T) {
	huge := make([]byte, 129<<20)
	onEveryRank(t, newGroups(t, 2, time.Minute, false), func(g *Group) error {
		_, err := g.AllGather(huge)
		wantError(t, err, exit.RunFailed, "over the limit")
		return nil
	})
}

func cpuTime(t *testing.T) time.Duration {
	var usage unix.Rusage
	if err := unix.Getrusage(unix.RUSAGE_SELF, &usage); err != nil {
		t.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func TestCrowdedRanksSleepWhileTheyWait(t *testing.T) {
	cpus := min(len(affinity.Allowed()), runtime.GOMAXPROCS(0))
	if newGroups(t, cpus, time.Minute, false)[0].Crowded() {
		t.Errorf("%d ranks crowd %[1]d CPUs", cpus)
	}
	const rounds, late = 50, yieldFor
	groups := newGroups(t, cpus+1, time.Minute, false)
	before := cpuTime(t)
	onEveryRank(t, groups, func(g *Group) (err error) {
		for i := 0; i < rounds && err == nil; i++ {
			if g.Rank() == 0 {
				time.Sleep(late)
			}
			_, err = g.Barrier()
		}
		return err
	})
	if used, waited := cpuTime(t)-before, time.Duration(cpus)*rounds*late; !groups[0].Crowded() || used > waited/4 {
		t.Errorf("crowded: %v; waiting for %v took %v of CPU time", groups[0].Crowded(), waited, used)
	}
}

func TestClosedGroupsLeaveNothingInTheProcess(t *testing.T) {
	held := func() (goroutines, descriptors int) {
		entries, _ := os.ReadDir("/proc/self/fd")
		return runtime.NumGoroutine(), len(entries)
	}
	goroutines, descriptors := held()
	first, second := newGroups(t, 3, time.Minute, false), newGroups(t, 3, time.Minute, false)
	second[0].Abort(errors.New("only this group fails"))
	<-second[1].Done()
	onEveryRank(t, first, func(g *Group) error {
		_, err := g.Barrier()
		return errors.Join(err, g.Close())
	})
	for _, g := range second {
		g.Close()
	}
	for deadline := time.Now().Add(10 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		mappings, _ := os.ReadFile("/proc/self/maps")
		g, d := held()
		if g <= goroutines && d <= descriptors && !strings.Contains(string(mappings), "shufflebench-group") {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines and %d descriptors more, or a mapping", g-goroutines, d-descriptors)
		}
	}
}
