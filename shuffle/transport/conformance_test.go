package transport

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// A subject is a transport, in one configuration, that must conform.
type subject struct {
	options Options
	suits   func(trial) bool        // whether it can run the trial at all; optional
	require func(*testing.T, trial) // skips for want of a library, and sets the environment; optional
	staged  func(group.Rank) bool   // the ranks that do without CUDA IPC; optional
}

var subjects = map[string]subject{
	"auto": {options: Options{Threads: 3}, suits: func(tr trial) bool { return !tr.GPU || !tr.Processes }},
	"ipc":  {options: Options{Name: IPC}},
	"tcp":  {options: Options{Name: TCP}},

	"ipc staged": {options: Options{Name: IPC}, suits: onGPUProcesses, staged: func(group.Rank) bool { return true }},
	// With one staged peer, even ranks on one card give each link a stream.
	"ipc partly staged": {
		options: Options{Name: IPC}, suits: onGPUProcesses, staged: func(r group.Rank) bool { return r == 2 },
	},

	"ucx":                 {options: Options{Name: UCX}, require: requireUCX},
	"ucx active messages": {options: Options{Name: UCX, UCX: UCXOptions{ActiveMessages: true}}, require: requireUCX},
	"ucx error handling": {
		options: Options{Name: UCX, UCX: UCXOptions{ErrorHandling: true}}, require: requireUCX,
		suits: func(tr trial) bool { return !tr.GPU },
	},
	"nccl": {options: Options{Name: NCCL}, require: requireNCCL, suits: onGPUProcesses},
}

func onGPUProcesses(tr trial) bool { return tr.GPU && tr.Processes }

var (
	hostSources = []source{goMemory, hostPooled, hostUnpooled}
	gpuSources  = []source{gpuPooled, gpuUnpooled, gpuBorrowed, gpuManaged, pinned}

	everydayScenarios = []string{"all to all", "long batch", "one at a time", "uneven batches", "random", "paths"}
)

// eachSubject runs test on a copy of tr for every subject.
func eachSubject(t *testing.T, tr trial, test func(*testing.T, trial)) {
	if tr.GPU {
		cudatest.Device(t) // keeps one context for all trials in this process
	}
	for _, name := range slices.Sorted(maps.Keys(subjects)) {
		if suits := subjects[name].suits; suits != nil && !suits(tr) {
			continue
		}
		ranksAre := map[bool]string{false: "goroutines", true: "processes"}[tr.Processes]
		t.Run(fmt.Sprintf("%s/%d_%s", name, tr.Ranks, ranksAre), func(t *testing.T) {
			tr.Subject, tr.Seed = name, rand.Uint64()
			if require := subjects[name].require; require != nil {
				require(t, tr)
			}
			test(t, tr)
		})
	}
}

func mustPass(t *testing.T, tr trial) {
	if err := tr.run(); err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	for _, tr := range []trial{{Ranks: 1}, {Ranks: 2}, {Ranks: 5}, {Ranks: 2, Processes: true}, {Ranks: 3, Processes: true}} {
		tr.Sources, tr.Scenarios = hostSources, everydayScenarios
		if tr.Ranks == 2 { // it concerns one pair, and is the slowest
			tr.Scenarios = append([]string{"boundaries"}, tr.Scenarios...)
		}
		eachSubject(t, tr, mustPass)
	}
}

// CUDA IPC handles cannot be opened in the process that made them, so ranks
// that are goroutines take another path than ranks that are processes. Making
// a context takes a second, so each transport gets one launch for everything.
func TestConformanceOnGPU(t *testing.T) {
	eachSubject(t, trial{Ranks: 2, GPU: true, Sources: []source{gpuPooled, gpuUnpooled}, Scenarios: []string{"all to all", "random", "paths"}}, mustPass)
	eachSubject(t, trial{
		Ranks: 3, Processes: true, GPU: true, Sources: gpuSources,
		Scenarios: []string{"boundaries", "all to all", "uneven batches"},
		Extras:    []string{"long batch", "random", "paths", "huge and tiny", "mixed kinds", "steady state"},
	}, mustPass)
}

func TestSteadyStateLeavesTheHeapAlone(t *testing.T) {
	eachSubject(t, trial{Ranks: 2, Processes: true, Sources: []source{hostPooled, goMemory}, Scenarios: []string{"steady state"}}, mustPass)
}

func TestPeersLetGoOfFreedMemory(t *testing.T) {
	eachSubject(t, trial{Ranks: 2, Processes: true, Sources: []source{hostPooled, hostUnpooled}, Scenarios: []string{"fresh memory"}}, mustPass)
}

func TestSidesThatDisagreeOnALengthFail(t *testing.T) {
	for _, scenario := range []string{"sent too much", "sent too little", "sent a byte less"} {
		eachSubject(t, trial{Ranks: 2, Sources: []source{hostPooled}, Scenarios: []string{scenario}}, func(t *testing.T, tr trial) {
			if err := tr.run(); err == nil || !strings.Contains(err.Error(), "was expected") {
				t.Errorf("%s: got %v, want an error that gives the lengths", scenario, err)
			}
		})
	}
}
