package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/packed"
	"github.com/shufflebench/shufflebench/internal/race"
)

// These tests merge on both sides of each limit of the join that takes too many rows for a plain
// reference. The command checks every answer. Package shuffle tests the smaller limits.

var joinKinds = []string{"inner", "left", "right", "outer", "semi", "anti"}

const oneMerge = " --warmup-iter 0 --iter 1 --json -"

// kindsAtScale returns the kinds of join that there is time for with such tables.
func kindsAtScale(t *testing.T, engine string) []string {
	t.Helper()
	if engine == onGPU {
		cudatest.RequireReal(t, "it takes millions of rows")
	}
	if race.Enabled {
		return joinKinds[:1]
	}
	return joinKinds
}

// Every kind of join meets other keys, with the small table on either side.
func TestJoinsAreRightWhereASideStopsBeingSmall(t *testing.T) {
	shapes := []string{"dense", "string", "dense --null-fraction 0.2", "duplicates:3", "zipf:1.0", "sparse --null-fraction 0.001 --nulls-equal"}
	onEachEngine(t, func(t *testing.T, engine string) {
		limit := int(packed.SmallRows(engine == onGPU))
		for i, kind := range kindsAtScale(t, engine) {
			for past := range 2 {
				side := sides[(i+past)%2]
				flags := fmt.Sprintf("--num-workers 1 -c %d --%s-chunk-size %d --how %s --keys %s",
					limit+2, side, limit+past, kind, shapes[i*(1+4*past)%len(shapes)])
				rank := cheaply(t, engine+flags+oneMerge).Ranks[0]
				if past == 0 && (rank.JoinMethod != "unpartitioned" || rank.BuildSide != side) ||
					past == 1 && kind == "inner" && rank.JoinMethod != "partitioned" {
					t.Errorf("%s: %s, built on the %s", flags, rank.JoinMethod, rank.BuildSide)
				}
			}
		}
	})
}

// A flip has the flags with which an inner join is just unpartitioned, and just partitioned.
// SMALL stands for the side of the small table.
type flip struct{ common, unpartitioned, partitioned string }

var flips = map[string][]flip{
	onHost: {
		{"--num-workers 1 -c 200002 --SMALL-chunk-size 200001", "--payload-columns 2", "--payload-columns 1"},
		{"--num-workers 2 -c 200002 --broadcast-join", "--SMALL-chunk-size 100000", "--SMALL-chunk-size 100001"},
	},
	onGPU: {
		{"--num-workers 1 --SMALL-chunk-size 1500001 --keys string", "-c 3e6", "-c 2.9e6"},
		{"--num-workers 2 -c 25e6 --null-fraction 0.01", "--SMALL-chunk-size 1.49e6", "--SMALL-chunk-size 1.51e6"},
		{"--num-workers 2 -c 1500002 --broadcast-join", "--SMALL-chunk-size 750000", "--SMALL-chunk-size 750001"},
	},
}

func TestJoinsAreRightWhereACostOrAnExchangeFlipsTheMethod(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		for _, kind := range kindsAtScale(t, engine) {
			small := "right" // which is the table that this kind can broadcast
			if kind == "inner" || kind == "right" {
				small = "left"
			}
			for _, f := range flips[engine] {
				if kind == "outer" && strings.Contains(f.common, "--broadcast-join") { // which is refused
					continue
				}
				for method, own := range map[string]string{"unpartitioned": f.unpartitioned, "partitioned": f.partitioned} {
					flags := strings.ReplaceAll(f.common+" "+own+" --how "+kind, "SMALL", small)
					for _, rank := range cheaply(t, engine+flags+oneMerge).Ranks {
						if kind == "inner" && rank.JoinMethod != method {
							t.Errorf("%s: rank %d joined %s", flags, rank.Rank, rank.JoinMethod)
						}
					}
				}
			}
		}
	})
}

// The right table is sampled and the left one counted. Skew makes the partitions uneven.
func TestGPUJoinsAreRightWhereASampleStartsToSizeThePartitions(t *testing.T) {
	const sampledRows = 64 << 20
	cudatest.RequireReal(t, "it takes millions of rows")
	for _, shape := range []string{"dense", "zipf:1.0", "duplicates:10000"} {
		flags := fmt.Sprintf("--num-workers 1 --left-chunk-size %d --right-chunk-size %d --keys %s", sampledRows-1, sampledRows, shape)
		if rank := cheaply(t, onGPU+flags+oneMerge).Ranks[0]; rank.JoinMethod != "partitioned" {
			t.Errorf("%s: %s", flags, rank.JoinMethod)
		}
	}
}
