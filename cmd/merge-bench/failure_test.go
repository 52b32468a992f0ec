package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

// eventually waits for a condition, as long as a loaded machine may need.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// procStatus returns a field of /proc/PID/status, or "" if the process is gone.
func procStatus(pid int, field string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(text), "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// workers waits until the process has n children, and returns their IDs.
func (p *process) workers(n int) (pids []int) {
	eventually(p.t, "the workers", func() bool {
		pids = nil
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			if pid, err := strconv.Atoi(entry.Name()); err == nil && procStatus(pid, "PPid") == strconv.Itoa(p.Process.Pid) {
				pids = append(pids, pid)
			}
		}
		return len(pids) == n
	})
	return pids
}

func allEnd(t *testing.T, pids []int) {
	t.Helper()
	eventually(t, "the workers to end", func() bool {
		return !slices.ContainsFunc(pids, func(pid int) bool {
			state := procStatus(pid, "State")
			return state != "" && state[0] != 'Z'
		})
	})
}

// inMidShuffle starts a long job of two workers, and returns once it is being timed.
func inMidShuffle(t *testing.T, flags string) (*process, []int) {
	ready := filepath.Join(t.TempDir(), "ready")
	p := command(t, readyFile+"="+ready+" --num-workers 2 -c 20000 --iter 500000 --warmup-iter 0 --json result.json --output out "+flags).start()
	eventually(t, "the timed iterations", func() bool {
		_, err := os.Stat(ready)
		return err == nil
	})
	return p, p.workers(2)
}

func signal(t *testing.T, pid int, s syscall.Signal) {
	t.Helper()
	if err := syscall.Kill(pid, s); err != nil {
		t.Fatal(err)
	}
}

func TestAJobEndsWhenOneOfItsProcessesDoes(t *testing.T) {
	host, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	t.Parallel()
	t.Run("a worker is killed", func(t *testing.T) {
		p, workers := inMidShuffle(t, onHost)
		signal(t, workers[1], syscall.SIGKILL)
		p.fails(4, "rank ", host, "phase", "killed")
		allEnd(t, workers)
	})
	t.Run("a worker is stopped", func(t *testing.T) {
		p, workers := inMidShuffle(t, onHost+"--timeout 5s")
		signal(t, workers[1], syscall.SIGSTOP)
		p.fails(4, "rank ", host, "phase")
		allEnd(t, workers)
	})
	t.Run("Ctrl-C", func(t *testing.T) {
		p, workers := inMidShuffle(t, onHost)
		signal(t, p.Process.Pid, syscall.SIGINT)
		p.fails(130, "interrupted")
		allEnd(t, workers)
	})
	t.Run("the coordinator is killed", func(t *testing.T) {
		p, workers := inMidShuffle(t, onHost)
		signal(t, p.Process.Pid, syscall.SIGKILL)
		p.ends(-1)
		allEnd(t, workers)
		if _, err := os.Stat(filepath.Join(p.Dir, "result.json")); err == nil {
			t.Error("there is a result file")
		}
	})
}

func TestWorkersThatNeverStartAreNamedAtTheDeadline(t *testing.T) {
	t.Parallel()
	p := command(t, neverStart+"=1 -t cpu --timeout 3s").start()
	workers := p.workers(2)
	p.fails(4, "rank")
	allEnd(t, workers)
}

func TestDamageInTransitGivesStatus3AndNoFigures(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		faults := []string{"stale", "flip", "drop"}
		if engine == onGPU {
			faults = faults[:1] // It takes both the poison and the sums to notice this one.
		}
		// One timed iteration is struck, and with nothing matching, its output is right.
		for _, fault := range faults {
			command(t, faultOnRank1+"="+fault+",skip=4,once"+engine+
				"--num-workers 2 -c 4000 --frac-match 0 --warmup-iter 1 --iter 10 --json result.json --output out").fails(3, "wrong result")
		}
	})
}

func TestARankThatComesLateToTheBarrierIsBilledToNobody(t *testing.T) {
	t.Parallel()
	const late = 2 * time.Second
	started := time.Now()
	run := merged(t, lateRank0+"="+late.String()+" -t cpu -c 1000 --num-workers 3")
	if took, first := time.Since(started), time.Duration(run.WallNS[0]); took < late || first >= late/2 {
		t.Errorf("the run took %v, and its first iteration %v", took, first)
	}
}

func TestASlowReceiverIsBilledToTheExchange(t *testing.T) {
	run := merged(t, faultOnRank1+"=delay=100ms -t cpu -c 1000")
	for i, ns := range run.Ranks[1].ExchangeNS {
		if time.Duration(ns) < 100*time.Millisecond || run.WallNS[i] < ns {
			t.Errorf("iteration %d took %d ns, and rank 1's exchange %d", i, run.WallNS[i], ns)
		}
	}
}

func TestTheCoordinatorHoldsNeitherRowsNorAContext(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		if engine == onGPU {
			cudatest.RequireReal(t, "it looks for NVIDIA's device files")
		}
		p, workers := inMidShuffle(t, engine+"-c 3e6")
		var held int
		for _, field := range []string{"RssAnon", "RssShmem"} {
			kB, err := strconv.Atoi(strings.TrimSuffix(procStatus(p.Process.Pid, field), " kB"))
			if held += kB << 10; err != nil {
				t.Fatal(err)
			}
		}
		if held > 2*3e6*32/2 {
			t.Errorf("the coordinator holds %d bytes, over half the size of the tables", held)
		}
		if engine == onGPU && (hasContext(t, p.Process.Pid) || !hasContext(t, workers[0])) {
			t.Errorf("a context: in the coordinator %v, in a worker %v", hasContext(t, p.Process.Pid), hasContext(t, workers[0]))
		}
		// A peer dies while its memory is mapped here.
		signal(t, workers[1], syscall.SIGKILL)
		p.fails(4, "rank ")
		allEnd(t, workers)
	})
}

// hasContext looks for the thread that the CUDA driver starts with a process's first context.
func hasContext(t *testing.T, pid int) bool {
	names, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/comm", pid))
	if err != nil {
		t.Fatal(err)
	}
	return slices.ContainsFunc(names, func(path string) bool {
		name, _ := os.ReadFile(path)
		return strings.HasPrefix(string(name), "cuda-EvtHandlr")
	})
}

func TestJobsThatStartAtOnceShareNothingAndLeaveNothing(t *testing.T) {
	temporary := t.TempDir()
	var started []*process
	for i := range 6 {
		line := fmt.Sprintf("TMPDIR=%s %s --num-workers 2 -c %d --transport %s", temporary, onHost, 1000*(i+1), []string{"ipc", "tcp"}[i%2])
		started = append(started, command(t, line+brief).start())
	}
	for i, p := range started {
		if run := p.result(); run.Rows != int64(600*(i+1)) {
			t.Errorf("job %d has %d rows", i, run.Rows)
		}
		p.leftNothing()
	}
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("left in the temporary folder: %v, %v", left, err)
	}
}
