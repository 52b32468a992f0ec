//go:build simgpu

package simgpu

import (
	"strings"
	"testing"
)

// lowFigure is a GPU that reports less as free than a worker's overhead.
const lowFigure = "--gpus 1 --memory 1GiB --free-memory 32MiB"

func TestAFlagLetsAJobPastALowFigureOfFreeMemory(t *testing.T) {
	for _, line := range []string{
		"merge-bench -c 1000 --iter 1 --warmup-iter 0",
		"sendrecv-bench -o rmm -n 1kB --n-iter 1 --n-warmup-iter 0",
	} {
		line += " --rmm-init-pool-size 100MiB --json -"
		command(t, lowFigure, line).ends(4, "not enough memory: GPU 0", "add --ignore-free-memory")
		line += " --ignore-free-memory"
		const warning = "--ignore-free-memory let the job go ahead"
		contains(t, strings.Join(command(t, lowFigure, line).result().Warnings, "\n"), warning)
		if run := command(t, "--gpus 1", line).result(); strings.Contains(strings.Join(run.Warnings, "\n"), warning) {
			t.Errorf("%s fits, yet warns: %q", line, run.Warnings)
		}
	}
}

func TestIgnoringFreeMemoryHasLimits(t *testing.T) {
	command(t, lowFigure, "merge-bench -c 1e8 --ignore-free-memory").
		ends(4, "not enough memory: GPU 0", "free of 1.00 GiB", "--chunk-size")
	command(t, lowFigure, "sendrecv-bench -o rmm --rmm-managed-memory -n 1kB --ignore-free-memory").
		ends(4, "managed memory never exceeds what is free")
}

func TestARealShortageBehindTheFlagIsAClearError(t *testing.T) {
	// Either of two endless jobs fits on the card, and the second to allocate does not.
	const job = "merge-bench --num-workers 1 -c 1000 --iter 2e6 --rmm-init-pool-size 600MiB --ignore-free-memory"
	command(t, lowFigure, "bash -c", job+" & "+job+" & wait -n; status=$?; kill $(jobs -p); wait; exit $status").
		ends(4, "out of GPU memory: 600 MiB needed")
}
