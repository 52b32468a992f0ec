package main

import (
	"maps"
	"testing"
)

func TestDatasetsAreMerged(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		for _, layout := range []string{"--num-workers 1 -c 6000", "--num-workers 3 -c 2000"} {
			each(t, engine+layout, map[string]int64{
				"--dataset dbbench-q1":            6000,
				"--dataset dbbench-q2":            5000, // of 6 keys, 5 are shared
				"--dataset dbbench-q3 --how left": 6000,
				"--dataset dbbench-q4":            5000,
				"--dataset dbbench-q5":            5400,
				"--dataset orders-lineitem":       6000,
			})
		}
		runs := each(t, engine+"--num-workers 3", map[string]int64{
			"--dataset dbbench-q3 -c 1":                       3,
			"--dataset dbbench-q5 -c 0":                       0,
			"--dataset orders-lineitem -c 9 --broadcast-join": 27,
			"--dataset orders-lineitem -c 8 --shuffle-only":   24 + 6,
		})
		want := map[string]string{"dataset": "dbbench-q3", "chunk-size": "1", "how": "left", "seed": "42"}
		if got := runs["--dataset dbbench-q3 -c 1"].Params; !maps.Equal(got, want) {
			t.Errorf("the params are %v, want %v", got, want)
		}
	})
}

func TestADatasetBeyondMemoryIsRefusedWithASizeThatFits(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		const limit = 16 << 20
		job := engine + "--num-workers 2 --dataset orders-lineitem -c 1e12 --rmm-maximum-pool-size 16MiB "
		run := cheaply(t, job+find(t, `(--chunk-size \S+) fits`, refusal(t, job, "not enough memory"))+brief)
		if rank := run.Ranks[0]; rank.PoolBytes > limit || rank.PeakBytes < limit/2 {
			t.Errorf("a peak of %d bytes in a pool of %d", rank.PeakBytes, rank.PoolBytes)
		}
	})
}

func TestFlagsThatContradictADatasetAreRefused(t *testing.T) {
	t.Parallel()
	for flags, cure := range map[string]string{
		"--how inner":          "fixes the kind of join as left, so it cannot go with --how; drop --how",
		"--left-chunk-size 5":  "give the large one's rows with --chunk-size",
		"--other-chunks 5":     "give the large one's rows with --chunk-size",
		"--keys string":        "cannot go with --keys; drop one",
		"--on id1":             "cannot go with --on; drop one",
		"--left t.csv":         "makes its own tables",
		"--dataset dbbench-q6": "orders-lineitem",
		"-c 9e18":              "rows per worker",
	} {
		command(t, onHost+"--dataset dbbench-q3 "+flags).fails(2, cure)
	}
}
