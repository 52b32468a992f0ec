package harness

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/columnar/memory"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// onRanks runs body on each of n host ranks.
func onRanks(t *testing.T, n int, body func(r *Rank) error) {
	t.Helper()
	groups, err := group.Local(n, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	var wg sync.WaitGroup
	for _, g := range groups {
		wg.Go(func() {
			r, err := Open(Setup{Group: g, Send: func([]byte) error { return nil }})
			if err == nil {
				err = r.Close(body(r))
			}
			if err != nil {
				t.Errorf("rank %d: %v", g.Rank(), err)
			}
		})
	}
	wg.Wait()
	for _, g := range groups {
		g.Close()
	}
}

func TestCeilingCopiesAndCountsTheBytesOfAllRanks(t *testing.T) {
	onRanks(t, 3, func(r *Rank) error {
		// Rank 0 takes no part, and the others' sizes do not divide by their threads.
		n := int(r.Group.Rank()) * 1_000_003
		from, to := slices.Repeat([]byte{7}, n), make([]byte, n)
		c, err := r.Ceiling(report.HostMemory, Copy{To: memory.Wrap(to), From: memory.Wrap(from)}, 3)
		if err != nil {
			return err
		}
		if !slices.Equal(from, to) {
			t.Error("the bytes that were timed were not all copied")
		}
		if c.Bytes != 3*1_000_003 || c.Threads != 6 || len(c.NS) != ceilingRepeats || slices.Min(c.NS) <= 0 {
			t.Errorf("got %+v", c)
		}
		return nil
	})
}

func TestDescribeListsEveryRankAndEachHostAndWarningOnce(t *testing.T) {
	t.Setenv("UCX_RNDV_THRESH", "8192")
	t.Setenv("NCCL_SECRET", "hidden")
	onRanks(t, 3, func(r *Rank) error {
		me := r.Group.Rank()
		r.warnings = nil
		r.Warnf("the same on all")
		run, err := r.Describe(Account{Rank: report.Rank{InputRows: 10 + int64(me)}, Links: []report.Link{r.Link((me+1)%3, me)}}, &Samples{own: []report.Phase{}})
		if err != nil || me != 0 {
			return err
		}
		if run.Type != CPU || run.Transport != "ipc" || len(run.Machines) != 1 || len(run.Warnings) != 1 ||
			run.Ranks[2].InputRows != 12 || run.Ranks[2].CPUs == "" || run.Links[0].From != 0 || run.Links[0].To != 2 {
			t.Errorf("got %+v", run)
		}
		if run.Environment["UCX_RNDV_THRESH"] != "8192" || run.Environment["NCCL_SECRET"] != "" {
			t.Errorf("environment: %v", run.Environment)
		}
		return nil
	})
}

func TestStopRule(t *testing.T) {
	budgeted, exact := StopRule{Iterations: 100, Budget: time.Second}, StopRule{Iterations: 100}
	for _, c := range []struct {
		rule       StopRule
		iterations int64
		elapsed    time.Duration
		want       bool
	}{
		{budgeted, 0, time.Hour, false},
		{budgeted, 1, time.Second, true},
		{budgeted, 99, time.Second - 1, false},
		{budgeted, 100, 0, true},
		{exact, 99, time.Hour, false},
	} {
		if got := c.rule.done(c.iterations, c.elapsed); got != c.want {
			t.Errorf("%+v after %d iterations and %v: done is %v", c.rule, c.iterations, c.elapsed, got)
		}
	}
}
