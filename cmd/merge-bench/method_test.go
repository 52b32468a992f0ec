package main

import (
	"fmt"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/packed"
	"github.com/shufflebench/shufflebench/internal/race"
)

var joinKinds = []string{"inner", "left", "right", "outer", "semi", "anti"}

// On each side of a limit, every kind of join meets other keys, with the small table on either side.
func TestJoinsAreRightWhereTheMethodFlips(t *testing.T) {
	shapes := []string{"dense", "string", "dense --null-fraction 0.2", "duplicates:3", "zipf:1.0", "sparse --null-fraction 0.001 --nulls-equal"}
	onEachEngine(t, func(t *testing.T, engine string) {
		if engine == onGPU {
			cudatest.RequireReal(t, "it takes millions of rows")
		}
		kinds := joinKinds
		if race.Enabled {
			kinds = kinds[:1]
		}
		for i, kind := range kinds {
			for past := range 2 {
				side := sides[(i+past)%2]
				flags := fmt.Sprintf("--num-workers 1 -c %d --%s-chunk-size %d --how %s --keys %s --warmup-iter 0 --iter 1 --json -",
					packed.SmallRows+2, side, packed.SmallRows+past, kind, shapes[i*(1+4*past)%len(shapes)])
				rank := cheaply(t, engine+flags).Ranks[0]
				if past == 0 && (rank.JoinMethod != "unpartitioned" || rank.BuildSide != side) ||
					past == 1 && kind == "inner" && rank.JoinMethod != "partitioned" {
					t.Errorf("%s: %s, built on the %s", flags, rank.JoinMethod, rank.BuildSide)
				}
			}
		}
	})
}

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
