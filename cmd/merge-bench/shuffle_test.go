package main

import (
	"maps"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/report"
)

func phaseNames(phases []report.Phase) (names []string) {
	for _, phase := range phases {
		names = append(names, phase.Name)
	}
	return names
}

func TestOneTableIsShuffled(t *testing.T) {
	path := writeFile(t, "orders.csv", "id,city,note\n1,Oslo,a\n2,,b\n3,Lima,c\n4,Oslo,d\n5,Bern,e\n6,Pune,f\n")
	onEachEngine(t, func(t *testing.T, engine string) {
		generated := merged(t, engine+"--num-workers 3 -c 3000 --shuffle-only --right-chunk-size 0")
		var sent int64
		for _, rank := range generated.Ranks {
			sent += rank.SentBytes
		}
		want := map[string]string{
			"chunk-size": "3000", "right-chunk-size": "0", "shuffle-only": "true",
			"keys": "dense", "null-fraction": "0", "payload-columns": "1", "seed": "42",
		}
		if share := float64(sent) / (9000 * 16); generated.Rows != 9000 || generated.InputBytes != 9000*16 ||
			share < 0.6 || share > 0.73 || generated.Bandwidth() == 0 || !maps.Equal(generated.Params, want) {
			t.Errorf("%d rows of %d bytes, %d sent, with %v", generated.Rows, generated.InputBytes, sent, generated.Params)
		}
		if names := phaseNames(generated.Phases); !slices.Equal(names, []string{"partition", "wait", "exchange", "unpack"}) {
			t.Errorf("the phases are %v", names)
		}

		read := merged(t, engine+"--num-workers 2 --shuffle-only --on city --columns id", "--left", path)
		want = map[string]string{"left": path, "left-on": "city", "columns": "id", "shuffle-only": "true"}
		if read.Rows != 6 || !maps.Equal(read.Params, want) {
			t.Errorf("%d rows with %v", read.Rows, read.Params)
		}
	})
}

func TestFlagsThatNeedASecondTableAreRefused(t *testing.T) {
	t.Parallel()
	left := "--left " + writeFile(t, "t.csv", "k\n1\n")
	const generated = "--shuffle-only --right-chunk-size 0"
	for flags, cure := range map[string]string{
		generated + " --broadcast-join":                   "needs two tables",
		generated + " --keys zipf:1":                      "duplicates:K",
		left + " --on k":                                  "needs --shuffle-only",
		left + " --shuffle-only":                          "name the key columns",
		left + " --shuffle-only --on missing":             "missing",
		left + " --shuffle-only --left-on k --right-on k": "give --right",
	} {
		command(t, onHost+flags).fails(2, cure)
	}
}

func TestARunsTimesAreThoseOfItsSlowestRanks(t *testing.T) {
	run := merged(t, onHost+"--num-workers 3 -c 3000")
	for i, wall := range run.WallNS {
		var longest int64
		slowest := make([]int64, len(run.Phases))
		for _, rank := range run.Ranks {
			if !slices.Equal(phaseNames(rank.Phases), phaseNames(run.Phases)) || rank.Phases[2].NS[i] != rank.ExchangeNS[i] {
				t.Fatalf("rank %d has %+v", rank.Rank, rank)
			}
			var sum int64
			for p, phase := range rank.Phases {
				sum, slowest[p] = sum+phase.NS[i], max(slowest[p], phase.NS[i])
			}
			longest = max(longest, sum)
		}
		if longest != wall || !slices.EqualFunc(slowest, run.Phases, func(ns int64, p report.Phase) bool { return ns == p.NS[i] }) {
			t.Errorf("iteration %d took %d ns in %v; the ranks say %d in %v", i, wall, run.Phases, longest, slowest)
		}
	}
}
