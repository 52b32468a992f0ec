package main

import (
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/report"
)

func TestTwoProcessesShareAGPUOnDefaultsWithSmallPools(t *testing.T) {
	cudatest.Require(t)
	r := verifiedRuns(t, "-o rmm --server-dev 0 --client-dev 0 --reuse-alloc")[0]
	for _, rank := range r.Ranks {
		if rank.UUID == "" || rank.PoolBytes > 4*r.Bytes {
			t.Errorf("%+v", rank)
		}
	}
	if r.Type != "gpu" || r.Links[0].Medium != report.SameGPU || r.Ceilings[0].Medium != report.SameGPU {
		t.Errorf("%+v", r)
	}
}

func TestEveryKindOfGPUBufferAndPattern(t *testing.T) {
	cudatest.Require(t)
	for _, flags := range []string{
		"-o cupy --rmm-init-pool-size 2097152 --transport tcp --pattern bidirectional --max-outstanding 3",
		"-o device --pattern stream --max-outstanding 3",
		"-o rmm --rmm-managed-memory --pattern alltoall",
		"--pattern matrix --devs 0 --num-workers 3 --max-outstanding 2 --disable-rmm-pool --reuse-alloc",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			if runs := verifiedRuns(t, flags+" -n 0,1,4099,3000001 -x 2 --n-iter 3 --n-warmup-iter 1"); len(runs) != 4 || runs[3].Type != "gpu" {
				t.Errorf("%+v", runs)
			}
		})
	}
}

func TestAFaultOnTheGPUGivesNoFigures(t *testing.T) {
	cudatest.Require(t)
	t.Setenv(faultVariable, "stale,skip=2,once")
	mustFail(t, "-o rmm --reuse-alloc -n 1000001 --n-iter 3", exit.WrongResult, "is not what was sent")
}
