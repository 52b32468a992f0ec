//go:build simgpu

package simgpu

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
)

// unwrapped puts single spaces between the words of a report.
func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

// otherPrograms lists each GPU's count, with -1 for one that is not known.
func otherPrograms(run report.Run) (counts []int) {
	for _, gpu := range run.GPUs {
		counts = append(counts, -1)
		if gpu.OtherPrograms != nil {
			counts[len(counts)-1] = *gpu.OtherPrograms
		}
	}
	return counts
}

// gpuWarnings returns the warnings that are about one GPU.
func gpuWarnings(run report.Run) []string {
	return slices.DeleteFunc(slices.Clone(run.Warnings), func(w string) bool {
		return !strings.HasPrefix(w, "GPU-") && !strings.HasPrefix(w, "MIG-")
	})
}

func TestAHealthyGPUIsReadAndNotWarnedOf(t *testing.T) {
	for _, c := range []struct {
		machine, variable string
		mhz, others       int
	}{
		{"", "", 2000, 0},
		{"--mig", "", 2000, 0},
		{"", "SIMGPU_THROTTLE=3", 1000, 0}, // idle, at application clocks
		{"", "SIMGPU_HIDE_PROCESSES=1", 2000, -1},
	} {
		run := command(t, c.machine, c.variable+" "+shortMerge+" --num-workers 3 --json -").result()
		if !slices.Equal(otherPrograms(run), []int{c.others, c.others}) || len(gpuWarnings(run)) > 0 {
			t.Fatalf("%+v: other programs %v, warnings %q", c, otherPrograms(run), run.Warnings)
		}
		for i, gpu := range run.GPUs {
			if gpu.UUID != run.Ranks[i].UUID || gpu.SMMHz != c.mhz || gpu.MaxSMMHz != 2000 || gpu.MemoryMHz != 3000 ||
				gpu.WatchedNS < run.WallNS[0]+run.WallNS[1] || gpu.ThrottledNS != 0 || gpu.ThrottledBy != nil {
				t.Errorf("%+v: read %+v", c, gpu)
			}
		}
		if run.Versions["driver"] != "999.1300" {
			t.Errorf("%+v: the versions are %v", c, run.Versions)
		}
	}
}

func TestARunNeedsNoNVML(t *testing.T) {
	run := command(t, "", "SIMGPU_NVML_ERROR=18 "+shortMerge+" --json -").result()
	if run.Type != "gpu" || run.GPUs != nil || run.Versions["driver"] != "" || run.Links[0].Interconnect != "" {
		t.Errorf("got %+v", run)
	}
}

func TestOnlyTheTroubledGPUIsWarnedOf(t *testing.T) {
	const trouble = "SIMGPU_TROUBLED=1 SIMGPU_THROTTLE=4 SIMGPU_OTHER_PROGRAMS=70 "
	for _, line := range []string{shortMerge, shortPingPong + " -o device --client-dev 1 --n-bytes 8:32"} {
		p := command(t, "", trouble+line+" --json out.json")
		for _, run := range p.results() {
			warnings := gpuWarnings(run)
			if !slices.Equal(otherPrograms(run), []int{0, 70}) || len(warnings) != 2 || run.GPUs[0].ThrottledNS != 0 {
				t.Fatalf("%s: read %+v, and warned %q", line, run.GPUs, run.Warnings)
			}
			contains(t, warnings[0], run.Ranks[1].UUID, "throttled (power limit)")
			contains(t, warnings[1], run.Ranks[1].UUID, "other programs")
		}
		contains(t, unwrapped(p.stdout), "SM 2,000 MHz, memory 3,000 MHz, not throttled, no other program seen",
			"SM 1,000 of 2,000 MHz, memory 3,000 MHz, throttled 100% of the time (power limit), 70 other programs")
		if n := strings.Count(unwrapped(p.stdout), "was throttled"); n != 1 {
			t.Errorf("%s warned %d times:\n%s", line, n, p.stdout)
		}
	}
}

func TestEachPairNamesItsInterconnect(t *testing.T) {
	for _, c := range []struct{ machine, variable, within, between string }{
		{"--island-size 2", "", "NVLink", "PCIe"},
		{"", "SIMGPU_PCIE=1", "PCIe", "PCIe"},
		{"--island-size 2", "SIMGPU_NVLINK_DOWN=1", "", "PCIe"},
		{"--mig", "", "", ""},
	} {
		// Ranks 0 and 3 share GPU 0.
		run := command(t, "--gpus 3 "+c.machine, c.variable+" "+shortMerge+" --num-workers 4 --json -").result()
		for _, l := range run.Links {
			from, to, want := l.From%3, l.To%3, c.between
			if from == to {
				want = ""
			} else if from/2 == to/2 {
				want = c.within
			}
			if l.Interconnect != want {
				t.Errorf("%+v: rank %d to %d is %q, want %q", c, l.From, l.To, l.Interconnect, want)
			}
		}
	}
}

func TestTheOtherSideOfAGateIsNoNeighbour(t *testing.T) {
	for variable, want := range map[string]int{"": 0, "SIMGPU_OTHER_PROGRAMS=1": 1} {
		// The floor is so wide that the first pairs decide.
		suite := suiteOf(t, shortPingPong+" -o device")
		p := command(t, "--gpus 1", variable+" shufflebench gate --floor 90% --out out", suite).wait()
		runs, err := report.Read(filepath.Join(p.Dir, "out"))
		if err != nil || len(runs) == 0 {
			t.Fatalf("%v\n%s%s", err, p.stdout, p.stderr)
		}
		if n := strings.Count(unwrapped(p.stdout), "was shared with other programs"); n != want {
			t.Errorf("%q: the verdict warned %d times:\n%s", variable, n, p.stdout)
		}
		for _, run := range runs {
			if len(run.Pair.Turns) == 0 || !slices.Equal(otherPrograms(run), []int{want}) {
				t.Errorf("%q: counted %v in the pair %+v", variable, otherPrograms(run), run.Pair)
			}
		}
	}
}
