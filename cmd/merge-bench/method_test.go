package main

import (
	"fmt"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

func TestASmallSideTakesLittleMemoryBeyondInputAndOutput(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		rows := cudatest.Size(1_000_000, 100_000)
		for flags, rowBytes := range map[string][2]int64{ // of input and of output
			"--num-workers 1 --left-chunk-size 100 --frac-match 1":                  {16, 24},
			"--num-workers 1 --left-chunk-size 100 --frac-match 0.1":                {16, 24},
			"--num-workers 1 --right-chunk-size 100 --keys string":                  {32, 40},
			"--num-workers 2 --left-chunk-size 100 --frac-match 1 --broadcast-join": {16, 24},
		} {
			run := cheaply(t, fmt.Sprint(engine, "-c ", rows, " ", flags, brief))
			for _, rank := range run.Ranks {
				data := rank.InputRows*rowBytes[0] + rank.OutputRows*rowBytes[1]
				if rank.PeakBytes > data*6/5 || rank.JoinMethod != "unpartitioned" {
					t.Errorf("%s: %s, in %d bytes for %d of input and output", flags, rank.JoinMethod, rank.PeakBytes, data)
				}
			}
		}
	})
}

func TestAShuffleSendsEveryRowHoweverSmallTheOtherTable(t *testing.T) {
	t.Parallel()
	const job = onHost + "--num-workers 2 --left-chunk-size 100 -c 50000 --frac-match 0.01 "
	for _, rank := range merged(t, job).Ranks {
		if rank.JoinMethod != "unpartitioned" || rank.SentBytes < 16*24_000 {
			t.Errorf("rank %d joined %s, and sent %d bytes", rank.Rank, rank.JoinMethod, rank.SentBytes)
		}
	}
	contains(t, command(t, job+"--iter 1").ends(0).stdout.String(), "unpartitioned, built on the left")
	if rank := merged(t, job+"--shuffle-only").Ranks[0]; rank.JoinMethod+rank.BuildSide != "" {
		t.Errorf("a shuffle names the join %q, on the %q", rank.JoinMethod, rank.BuildSide)
	}
}
