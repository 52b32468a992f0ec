//go:build simgpu

package simgpu

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
)

func printed(t *testing.T, run report.Run) string {
	t.Helper()
	var text bytes.Buffer
	if err := report.Print(&text, []report.Run{run}, report.PrintOptions{}); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

// onlyOneToZeroIsSlow requires that every link shows the speed that the
// simulator gave it, and that the report blames no other.
func onlyOneToZeroIsSlow(t *testing.T, run report.Run, speed float64) {
	t.Helper()
	least, most := math.Inf(1), 0.0
	for _, l := range run.Links {
		set := speed
		if l.From == 1 && l.To == 0 {
			set /= 10
		}
		share := l.Bandwidth() / set
		if l.Medium != report.PeerGPU || l.Inferred || share < 0.75 || share > 1.25 {
			t.Errorf("%d to %d, across %s, shows %.2f of its speed", l.From, l.To, l.Medium, share)
		}
		least, most = min(least, share), max(most, share)
	}
	t.Logf("%d links show from %.2f to %.2f of their speed", len(run.Links), least, most)
	text := printed(t, run)
	if len(run.Links) != run.Workers*(run.Workers-1) || strings.Count(text, "! ") != 1 {
		t.Errorf("want every pair, and one mark, in: %s", text)
	}
	contains(t, text, "and medium: 1 to 0 (")
	if found := run.Findings(); len(found) == 0 || found[0].Subject != "the link from rank 1 to rank 0" {
		t.Errorf("the findings are %+v", found)
	}
}

// The links are so slow that a copy takes far longer than a wait for a CPU.
func TestAMergeMarksTheSlowLinkAlone(t *testing.T) {
	const speed = 400_000 // a pair carries 40,000 bytes
	run := command(t, fmt.Sprint("--gpus 8 --slow-link 1,0 --link-speed ", speed),
		"merge-bench -c 10000 --warmup-iter 1 --iter 3 --json -").result()
	onlyOneToZeroIsSlow(t, run, speed)
}

func TestAMatrixMarksTheSlowLinkAlone(t *testing.T) {
	const speed = 1_000_000 // the report gives a mean, so 0.4 s of copies must outweigh one stall
	run := command(t, fmt.Sprint("--gpus 8 --slow-link 1,0 --link-speed ", speed),
		"sendrecv-bench --pattern matrix -o pool -n 100kB --max-outstanding 1 "+
			"--n-warmup-iter 0 --n-iter 4 --json -").result()
	onlyOneToZeroIsSlow(t, run, speed)
}

func TestTheCeilingCrossesTheSameLinks(t *testing.T) {
	const speed = 20 << 20
	machine := fmt.Sprint("--gpus 3 --link-speed ", speed)
	for line, links := range map[string]float64{
		"merge-bench -c 100000 --warmup-iter 0 --iter 1":                          6,
		"sendrecv-bench --pattern alltoall -o pool -n 1MiB --n-iter 1":            6,
		"sendrecv-bench --server-dev 0 --client-dev 2 -o pool -n 1MiB --n-iter 1": 1,
	} {
		run := command(t, machine, line+" --json -").result()
		if len(run.Ceilings) != 1 || run.Ceilings[0].Medium != report.PeerGPU {
			t.Fatalf("%s: the ceilings are %+v", line, run.Ceilings)
		}
		// The fastest repetition, since a busy machine can only slow one.
		c := run.Ceilings[0]
		if share := float64(c.Bytes) / float64(slices.Min(c.NS)) * 1e9 / (links * speed); share < 0.75 || share > 1.01 {
			t.Errorf("%s: the ceiling is %.2f of the speed of %v links", line, share, links)
		}
	}
}

func TestPairsInsideOneCardHaveNoTable(t *testing.T) {
	run := command(t, "--gpus 1", "merge-bench --num-workers 3 -c 1000 --iter 2 --json -").result()
	timed := slices.ContainsFunc(run.Links, func(l report.Link) bool { return len(l.NS) > 0 })
	if text := printed(t, run); timed || run.Media() != "same GPU" || strings.Contains(text, "per pair") {
		t.Errorf("links %+v in: %s", run.Links, text)
	}
}

func TestGPUsWithoutCUDAIPCGoThroughPinnedMemory(t *testing.T) {
	for _, c := range []struct {
		machine, warning, media string
	}{
		{"--no-peer", "12 of 12 pairs.no peer access.nvidia-smi topo", "pinned host memory"},
		{"--island-size 2", "8 of 12 pairs.rank 0 to 2.no peer access", "peer GPU and pinned host memory"},
		{"--mig", "12 of 12 pairs.MIG instances", "pinned host memory"},
	} {
		// A pair's bytes go round its bounce buffer more than once.
		for _, line := range []string{
			"merge-bench -c 5000 --warmup-iter 0 --iter 2",
			"sendrecv-bench --pattern alltoall -o pool -n 9MiB --n-warmup-iter 0 --n-iter 1",
		} {
			run := command(t, "--gpus 4 "+c.machine, line+" --json -").result()
			var ceilings []string
			for _, ceiling := range run.Ceilings {
				ceilings = append(ceilings, string(ceiling.Medium))
			}
			if run.Transport != "ipc" || run.Media() != c.media || strings.Join(ceilings, " and ") != c.media {
				t.Errorf("%s, %s: %s across %s, with ceilings over %v",
					c.machine, line, run.Transport, run.Media(), ceilings)
			}
			contains(t, printed(t, run), strings.Split(c.warning, ".")...)
		}
	}
}

// Each task sees only its own GPU, as under srun --gpus-per-task=1.
func TestGPUsHiddenFromEachOtherAreStagedAndTheCureIsNamed(t *testing.T) {
	const tasks = `for task in 0 1; do
		SIMGPU_CGROUP=$task SLURM_STEP_ID=0 SLURM_JOB_ID=1 SLURM_NTASKS=2 SLURM_PROCID=$task SLURM_LOCALID=$task \
			merge-bench -c 1000 --iter 2 --server-file server --listen-address 127.0.0.1 --json - &
	done; wait`
	run := command(t, "--gpus 2", "sh -c", tasks).result()
	if run.Transport != "ipc" || run.Media() != "pinned host memory" || gpusUsed(run) != 2 {
		t.Errorf("%s across %s, between %+v", run.Transport, run.Media(), run.Ranks)
	}
	contains(t, printed(t, run), "2 of 2 pairs", "--gres-flags=allow-task-sharing")
}
