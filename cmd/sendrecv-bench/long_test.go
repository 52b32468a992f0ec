//go:build long

package main

import (
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

func TestTwoHundredTinyRunsInARow(t *testing.T) {
	for i := range 200 {
		verifiedRuns(t, "-n 8 --n-iter 1 --n-warmup-iter 0 --transport "+[]string{"ipc", "tcp"}[i%2])
	}
}

func TestMessagesPast32BitsAreVerifiedOnGPU(t *testing.T) {
	cudatest.Require(t)
	runs := verifiedRuns(t, "-o rmm -n 2147483647,2147483649,4294967297 --n-iter 2 --n-warmup-iter 0")
	if len(runs) != 3 || runs[2].Bytes != 1<<32+1 {
		t.Errorf("%+v", runs)
	}
}
