package suite

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/turns"
	"github.com/shufflebench/shufflebench/report"
)

// These tests run the real benchmarks, and judge none of their times.

var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "shufflebench-suite-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin)
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", bin+"/", "../../cmd/merge-bench", "../../cmd/sendrecv-bench").CombinedOutput()
})

// realGate returns a gate of this checkout's benchmarks, and its first case.
func realGate(t *testing.T, text string) (*Gate, *gatedCase) {
	t.Helper()
	if output, err := build(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	s, err := load(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return &Gate{Suite: s, Sides: [2]*Side{{Folder: bin}, {Folder: bin}}, Scratch: t.TempDir()}, &gatedCase{Case: s.Cases[0]}
}

const smallMerge = "[[case]]\nbenchmark = 'merge'\ntype = 'cpu'\nworkers = 3\nrows = 1000\n"

func TestEveryTimedIterationBelongsToATurn(t *testing.T) {
	for _, c := range []struct {
		text, args string
		// iterations holds those of each run, by side.
		iterations [2][]int
	}{
		{smallMerge + "args = '--iter 45'", "", [2][]int{{45}, {45}}},
		{smallMerge + "args = '--iter 2 --warmup-iter 0'", "--iter 7", [2][]int{{2}, {7}}},
		{"[[case]]\nbenchmark = 'sendrecv'\nsizes = '8,1MiB'\nargs = '--n-iter 50'", "-n 8,16,32", [2][]int{{50, 50}, {50, 50, 50}}},
		{"[[case]]\nbenchmark = 'sendrecv'\nsizes = 8\npattern = 'matrix'\nworkers = 3\nargs = '--n-iter 5'", "", [2][]int{{5}, {5}}},
	} {
		g, gated := realGate(t, c.text)
		g.Sides[candidate].Args = strings.Fields(c.args)
		for side, runs := range g.pair(t.Context(), gated) {
			var iterations []int
			for _, r := range runs {
				inTurns := 0
				for _, n := range r.Pair.Turns {
					inTurns += n
				}
				if r.Failed() || inTurns != len(r.WallNS) || len(r.Pair.Turns) < min(len(r.WallNS), fewestTurns/2) {
					t.Errorf("%q: %d samples in %+v: %s", c.text, len(r.WallNS), r.Pair, r.Failure())
				}
				iterations = append(iterations, len(r.WallNS))
			}
			if !slices.Equal(iterations, c.iterations[side]) {
				t.Errorf("%q: the %s side ran %v", c.text, sideNames[side], iterations)
			}
		}
	}
}

// grantsOf returns what alternate grants two launches of 1,000 iterations at these paces.
func grantsOf(t *testing.T, paces ...time.Duration) (first [2]turns.Grant) {
	var sides [2]*turnTaker
	var launches sync.WaitGroup
	for i, pace := range paces {
		input, grants := io.Pipe()
		l := &launch{grants: grants, requests: make(chan turns.Request, 1), ended: make(chan struct{}), allowance: time.Hour}
		launches.Go(func() {
			defer close(l.ended)
			l.runs = []report.Run{{Verified: true}}
			lines := bufio.NewScanner(input)
			for left := int64(1000); ; {
				l.requests <- turns.Request{Left: left, Pace: pace}
				if lines.Scan(); left == 0 {
					return
				}
				grant, _ := turns.ParseGrant(lines.Text())
				first[i], left = cmp.Or(first[i], grant), max(left-grant.Timed, 0)
			}
		})
		sides[i] = &turnTaker{launch: l}
		sides[i].listen(nil)
	}
	alternate(t.Context(), sides[0], sides[1])
	launches.Wait()
	return first
}

func TestShortIterationsRunInBurstsOnBothSides(t *testing.T) {
	single, burst := turns.Grant{Timed: 1}, turns.Grant{LeadIn: 6001, Timed: 50}
	for paces, want := range map[[2]time.Duration][2]turns.Grant{
		{time.Second, time.Second}:           {single, single},
		{time.Microsecond, time.Microsecond}: {burst, burst},
		{time.Microsecond, time.Second}:      {burst, {LeadIn: 1, Timed: 1}},
	} {
		if got := grantsOf(t, paces[:]...); got != want {
			t.Errorf("at %v: got %v, want %v", paces, got, want)
		}
	}
}

func TestAWaitingLaunchSleepsAndOutlastsItsTimeout(t *testing.T) {
	g, c := realGate(t, smallMerge+"args = '--iter 1 --timeout 2s'")
	p := &turnTaker{launch: g.start(t.Context(), c.Case, g.Sides[base], g.Scratch, launchOptions{inTurns: true})}
	defer p.cancel()
	p.listen(nil)
	time.Sleep(3 * time.Second)
	if p.takeTurn(false, &turnTaker{}); !p.waiting || p.request.Waited < 3*time.Second || p.request.Spent > p.request.Waited/20 {
		t.Errorf("asked for %+v; ended with %+v", p.request, p.runs)
	}
	p.takeTurn(false, &turnTaker{})
	if len(p.runs) != 1 || p.runs[0].Failed() {
		t.Errorf("ended with %+v", p.runs)
	}
}

func TestAWorkerThatDiesAsleepEndsThePair(t *testing.T) {
	g, c := realGate(t, smallMerge+"args = '--iter 600000'")
	// The wrapper notes each worker's process ID.
	pids := filepath.Join(t.TempDir(), "pids")
	wrapper := filepath.Join(t.TempDir(), "wrapper")
	if err := os.WriteFile(wrapper, []byte("#!/bin/sh\necho $$ >>\"$PIDS\"\nexec \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	g.Sides[candidate].Env = map[string]string{"SHUFFLEBENCH_WORKER_WRAPPER": wrapper, "PIDS": pids}
	var sides [2]*turnTaker
	for side := range sides {
		sides[side] = &turnTaker{launch: g.start(t.Context(), c.Case, g.Sides[side], g.Scratch, launchOptions{inTurns: true})}
		defer sides[side].cancel()
		sides[side].listen(nil)
	}
	var pid int
	text, _ := os.ReadFile(pids)
	if _, err := fmt.Sscan(string(text), &pid); err != nil || syscall.Kill(pid, syscall.SIGKILL) != nil {
		t.Fatalf("cannot kill a worker of %q", text)
	}
	alternate(t.Context(), sides[base], sides[candidate])
	sides[base].cancel()
	if runs := sides[candidate].runs; len(sides[base].runs) > 0 || len(runs) != 1 || !strings.Contains(runs[0].Error, "killed") {
		t.Errorf("the base left %+v, and the new side %+v", sides[base].runs, runs)
	}
}

func TestLaunchersThatRuleOutTurnsGetWholeLaunches(t *testing.T) {
	if _, err := exec.LookPath("flock"); err != nil {
		t.Skip("needs flock")
	}
	defer func(usual time.Duration) { secondStart = usual }(secondStart)
	secondStart = 100 * time.Millisecond
	for reason, launcher := range map[string][]string{
		"the launcher may not hold two jobs":       {"flock", filepath.Join(t.TempDir(), "lock")},
		"standard input does not reach its rank 0": {"sh", "-c", `exec "$@" </dev/null`, "sh"},
	} {
		g, c := realGate(t, smallMerge+"args = '--iter 2'")
		g.Launcher = launcher
		for _, runs := range g.pair(t.Context(), c) {
			if len(runs) != 1 || runs[0].Failed() || !strings.Contains(runs[0].Pair.Whole, reason) {
				t.Errorf("%v gave %+v", launcher, runs)
			}
		}
	}
}

func TestDecidedCasesAndSizesGetNoMorePairs(t *testing.T) {
	g, c := realGate(t, "[[case]]\nbenchmark = 'sendrecv'\nsizes = '8,16,32'\nargs = '--n-iter 2 --n-buffers 2'")
	first := g.pair(t.Context(), c)
	// Made-up pairs decide all but the middle size.
	record := func(pairs int, sizes ...int) {
		for range pairs {
			var runs [2][]report.Run
			for side := range runs {
				for _, i := range sizes {
					r := first[side][i]
					r.WallNS, r.Pair = []int64{1000}, &report.Pair{ID: fmt.Sprint(c.pairs), Side: sideNames[side]}
					runs[side] = append(runs[side], r)
				}
			}
			g.record(c, runs)
		}
		g.decide(c, g.Verdict())
	}
	record(1, 0, 1, 2)
	record(7, 0, 2)
	if next := g.pair(t.Context(), c)[candidate]; c.decided || len(next) != 1 || next[0].Bytes != 32 || !slices.Equal(next[0].Command, first[candidate][0].Command) {
		t.Errorf("the next pair gave %+v", next)
	}
	if record(7, 1); !c.decided {
		t.Errorf("still undecided: %+v", g.Verdict().Cases)
	}
}
