package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/affinity"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/workload/sendrecv"
	"github.com/shufflebench/shufflebench/report"
)

func TestEveryPatternAccountsForItsMessages(t *testing.T) {
	for flags, want := range map[string]struct{ messages, links int64 }{
		"--reuse-alloc":                                         {2, 2},
		"--delay-progress --max-outstanding 4":                  {8, 2},
		"--pattern stream":                                      {32, 1},
		"--pattern bidirectional --reuse-alloc":                 {64, 2},
		"--pattern alltoall --num-workers 5 --disable-rmm-pool": {20, 20},
		"--pattern alltoall --num-workers 3 --delay-progress":   {192, 6},
		"--pattern matrix --num-workers 3 --reuse-alloc":        {192, 6},
	} {
		for _, transport := range []string{"ipc", "tcp"} {
			line := flags + " -n 0,1,4099,70000 -x 3 --n-iter 5 --n-warmup-iter 2 --transport " + transport
			runs := verifiedRuns(t, line)
			for i, size := range []int64{0, 1, 4099, 70000} {
				r := runs[i]
				if r.Bytes != 3*size || r.Messages != want.messages || r.Transport != transport || r.Type != "cpu" ||
					len(r.WallNS) != 5 || slices.Min(r.WallNS) <= 0 || r.Warmups != 2 || int64(len(r.Links)) != want.links {
					t.Errorf("%s: %+v", line, r)
				}
				checkTotals(t, r)
			}
		}
	}
}

func checkTotals(t *testing.T, r report.Run) {
	var sent, received, carried, linkNS int64
	for _, rank := range r.Ranks {
		sent, received = sent+rank.SentBytes, received+rank.ReceivedBytes
	}
	for _, link := range r.Links {
		if carried += link.Bytes; r.Pattern == sendrecv.Matrix {
			linkNS += link.NS[0]
		}
	}
	if total := r.Bytes * r.Messages; sent != total || received != total || carried != total {
		t.Errorf("%s moved %d bytes, but ranks sent %d and received %d, and links carried %d", r.Pattern, total, sent, received, carried)
	}
	if r.Pattern == sendrecv.Matrix && linkNS != r.WallNS[0] {
		t.Errorf("the pairs took %d ns and the whole matrix %d", linkNS, r.WallNS[0])
	}
}

func TestTheClockRunsUntilTheReceiverHasTheData(t *testing.T) {
	t.Setenv(faultVariable, "delay=100ms")
	for _, pattern := range sendrecv.Patterns {
		r := verifiedRuns(t, "-n 16 --n-iter 2 --n-warmup-iter 0 --pattern "+pattern)[0]
		if least := time.Duration(slices.Min(r.WallNS)); least < 100*time.Millisecond {
			t.Errorf("%s reported %v for a receiver that took 100ms", pattern, least)
		}
	}
}

func TestAFaultInOneIterationGivesNoFigures(t *testing.T) {
	file := filepath.Join(t.TempDir(), "result.json")
	for _, kind := range []string{"flip", "drop", "stale", "replay"} {
		t.Setenv(faultVariable, kind+",skip=4,once")
		for _, pattern := range sendrecv.Patterns {
			for _, flags := range []string{"-n 100001", "-n 1 --reuse-alloc"} {
				line := fmt.Sprintf("%s --pattern %s --n-warmup-iter 1 --n-iter 6 --json %s", flags, pattern, file)
				mustFail(t, line, exit.WrongResult, "from rank 1 is not what was sent")
			}
		}
	}
	if _, err := os.Stat(file); err == nil {
		t.Error("a result file was written")
	}
}

func TestMemoryLevelsOffWithFreshBuffersOfChangingSize(t *testing.T) {
	var sizes []string
	for i := range 100 {
		sizes = append(sizes, fmt.Sprint(1+i*104729%900_001))
	}
	runs := verifiedRuns(t, "--n-iter 10 --n-warmup-iter 0 -n "+strings.Join(sizes, ","))
	for _, r := range runs {
		for i, rank := range r.Ranks {
			if rank.PoolBytes != runs[0].Ranks[i].PoolBytes || rank.PeakBytes > 2*r.Bytes+100_000 {
				t.Fatalf("at %d bytes rank %d used %d of a pool of %d", r.Bytes, i, rank.PeakBytes, rank.PoolBytes)
			}
		}
	}
}

func TestCPUsOutsideTheAllowedSetGiveAWarningAndTheRealMask(t *testing.T) {
	allowed := affinity.Allowed()
	first, outside := allowed[0], allowed[len(allowed)-1]+1
	r := verifiedRuns(t, fmt.Sprintf("-n 8 --n-iter 10 -b %d -c %d", outside, first))[0]
	if r.Ranks[0].CPUs != affinity.Format(allowed) || r.Ranks[1].CPUs != fmt.Sprint(first) {
		t.Errorf("the ranks ran on %s and %s", r.Ranks[0].CPUs, r.Ranks[1].CPUs)
	}
	if warnings := strings.Join(r.Warnings, "\n"); !strings.Contains(warnings, fmt.Sprintf("--server-cpu-affinity %d goes outside", outside)) {
		t.Errorf("warnings: %s", warnings)
	}
}

// A rank that spun would hold the CPU for a whole time slice, a millisecond or
// more, in every round trip. The best of many is safe on a loaded machine.
func TestRanksThatShareACPUDoNotCollapse(t *testing.T) {
	for _, transport := range []string{"ipc", "tcp"} {
		r := verifiedRuns(t, fmt.Sprintf("-n 8 --n-iter 200 -b %d -c %[1]d --transport %s", affinity.Allowed()[0], transport))[0]
		if best := time.Duration(slices.Min(r.WallNS)); best > time.Millisecond {
			t.Errorf("the best round trip over %s took %v", transport, best)
		}
		if !strings.Contains(strings.Join(r.Warnings, "\n"), "share 1 CPU") {
			t.Errorf("warnings: %q", r.Warnings)
		}
	}
}

func TestTheReportAndTheFilesAreWritten(t *testing.T) {
	folder := t.TempDir()
	out := command(t, fmt.Sprintf("--pattern matrix --num-workers 3 -n 64KiB --n-iter 3 -v --json %s/r.json --profile %[1]s/p", folder))
	for _, want := range []string{"verified", "p99.9", "to 2", "Plain copy", "Iterations"} {
		if !strings.Contains(out.stdout, want) {
			t.Errorf("no %q in %+v", want, out)
		}
	}
	for _, file := range []string{"r.json", "p.0", "p.2"} {
		if info, err := os.Stat(filepath.Join(folder, file)); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty: %v", file, err)
		}
	}
}
