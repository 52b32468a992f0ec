package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/race"
	"github.com/shufflebench/shufflebench/report"
)

const allThree = " --batches 3 --bloom-filter --compress"

// wireFlags has each combination of the three flags. The first is none, and the last all.
var wireFlags = []string{
	"", " --batches 3", " --bloom-filter", " --compress",
	" --batches 3 --bloom-filter", " --batches 3 --compress", " --bloom-filter --compress", allThree,
}

func sumOver(run report.Run, of func(report.Rank) int64) (sum int64) {
	for _, rank := range run.Ranks {
		sum += of(rank)
	}
	return sum
}

func sentBytes(k report.Rank) int64 { return k.SentBytes }

func TestTheFiguresOfEachCombinationAgree(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		rows := cudatest.Size[int64](90_000, 9000)
		var plain report.Run
		for _, flags := range wireFlags {
			run := cheaply(t, fmt.Sprint(engine, "--num-workers 3 -c ", rows, flags, brief))
			if flags == "" {
				plain = run
			}
			has := func(flag string) bool { return strings.Contains(flags, flag) }
			for _, flag := range []string{"batches", "bloom-filter", "compress"} {
				if _, recorded := run.Params[flag]; recorded != has(flag) {
					t.Errorf("%s: the settings are %v", flags, run.Params)
				}
			}
			var onLinks int64
			for _, link := range run.Links {
				onLinks += link.Bytes
			}
			sent, before := sumOver(run, sentBytes), sumOver(run, func(k report.Rank) int64 { return k.UncompressedBytes })
			filtered := sumOver(run, func(k report.Rank) int64 { return k.FilteredRows })
			if run.Rows != plain.Rows || onLinks != sent || (before > sent) != has("compress") ||
				(filtered > 0) != has("bloom") || (run.Ranks[0].FilterBytes > 0) != has("bloom") ||
				!has("bloom") && max(before, sent) != sumOver(plain, sentBytes) ||
				sumOver(run, func(k report.Rank) int64 { return k.ReceivedRows })+filtered != 2*3*rows {
				t.Errorf("%s: %d rows, %d bytes on the links, and %+v", flags, run.Rows, onLinks, run.Ranks)
			}

			for i, wall := range run.WallNS {
				var walls []int64
				for _, rank := range run.Ranks {
					var sum int64
					for _, phase := range rank.Phases {
						sum += phase.NS[i]
					}
					if has("batches") {
						sum -= rank.ExchangeNS[i] - rank.ExposedNS[i]
					}
					if has("batches") != (len(rank.ExposedNS) > 0) || has("batches") && rank.ExposedNS[i] >= rank.ExchangeNS[i] {
						t.Errorf("%s: %v of %v was not hidden", flags, rank.ExposedNS, rank.ExchangeNS)
					}
					walls = append(walls, sum)
				}
				if wall != slices.Max(walls) {
					t.Errorf("%s: iteration %d took %d, and the ranks %v", flags, i, wall, walls)
				}
			}
		}
	})
}

func TestWhatTheFlagsSave(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		rows := 400_000 // small batches would get the unpartitioned join, whose table outweighs their buffers
		if engine == onGPU {
			rows = cudatest.Size(rows, 40_000)
		}
		equal := fmt.Sprint(engine, "--num-workers 2 -c ", rows)
		lopsided := fmt.Sprint(equal, " --frac-match 0.1 --left-chunk-size ", rows/10)
		for _, c := range []struct {
			job, flag string
			figure    func(report.Rank) int64
			times     float64
		}{
			{lopsided, " --bloom-filter", sentBytes, 3.5},
			{equal, " --compress", sentBytes, 2},
			{equal, " --batches 4", func(k report.Rank) int64 { return k.PeakBytes }, 1},
		} {
			without, with := sumOver(cheaply(t, c.job+brief), c.figure), sumOver(cheaply(t, c.job+c.flag+brief), c.figure)
			if float64(without) < c.times*float64(with) {
				t.Errorf("%s: %d bytes with%s, and %d without", c.job, with, c.flag, without)
			}
		}
	})
}

func TestTheFlagsGoWithEveryOtherWayToMerge(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		jobs := []string{
			"--keys string --null-fraction 0.2 --how left" + allThree,
			"--keys zipf:1.5 --how anti --disable-rmm-pool" + allThree,
			"--keys duplicates:30 --null-fraction 0.01 --nulls-equal --how right --output out" + allThree,
			"--dataset orders-lineitem" + allThree,
			"--frac-match 0 --how semi" + allThree,
			"--broadcast-join --keys string --batches 2 --compress",
			"--shuffle-only --right-chunk-size 0 --batches 5 --compress",
		}
		if engine == onGPU {
			jobs = append(jobs, "--payload-columns 12 --device-memory-limit 3MiB"+allThree)
		}
		for _, job := range jobs {
			run := merged(t, engine+"--num-workers 2 -c 6000 "+job)
			if spills := strings.Contains(job, "limit"); len(run.Ranks[0].ExposedNS) == 0 || spills != (run.Ranks[0].Rounds > 1) {
				t.Errorf("%s: %+v", job, run.Ranks[0])
			}
		}
	})
}

func TestOneWorkerSaysThatTheFlagsHadNoEffect(t *testing.T) {
	run := merged(t, onHost+"--num-workers 1 -c 1000"+allThree)
	contains(t, strings.Join(run.Warnings, "\n"), "--batches had no effect", "--bloom-filter had no effect", "--compress had no effect")
	if k := run.Ranks[0]; k.FilteredRows != 0 || k.ExposedNS != nil {
		t.Errorf("%+v", k)
	}
}

func TestBatchesWarnWhenTheTransportHasNoCPU(t *testing.T) {
	const warning = "may slow the join instead"
	warnings := func(flags string) string {
		return strings.Join(merged(t, onHost+"--num-workers 2 -c 1000"+flags).Warnings, "\n")
	}
	contains(t, warnings(" --batches 2"), warning) // the engines take all CPUs by default
	if without := warnings(" --compress"); strings.Contains(without, warning) {
		t.Error(without)
	}
}

// Nothing matches, so the output is right whatever arrives. Each exchange of one timed iteration is struck in turn.
func TestDamageToAnyExchangeOfAnyCombinationGivesStatus3(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		faults, combinations := []string{"stale", "flip", "drop", "replay"}, wireFlags[1:]
		if engine == onGPU || race.Enabled {
			combinations = []string{allThree}
		}
		struck := 0
		for _, flags := range combinations {
			exchanges := 1 + 2*strings.Count(flags, "batches") + 2*strings.Count(flags, "bloom")
			for exchange := range exchanges {
				fault := faults[struck%len(faults)]
				if struck++; fault == "replay" && (exchange != 1 || !strings.Contains(flags, "bloom")) {
					fault = "stale" // only the filter's two exchanges are equally long
				}
				command(t, fmt.Sprint(faultOnRank1, "=", fault, ",once,skip=", 2*exchanges+exchange, engine, flags,
					" --num-workers 2 -c 4000 --keys sparse --frac-match 0 --warmup-iter 1 --iter 9 --json result.json")).fails(3)
			}
		}
	})
}

func TestASlowTransportIsBilledToTheExchangeAndNotHidden(t *testing.T) {
	run := merged(t, faultOnRank1+"=delay=50ms -t cpu -c 1000 --batches 3")
	for i, busy := range run.Ranks[1].ExchangeNS {
		// The first batch has nothing to hide behind.
		if exposed := run.Ranks[1].ExposedNS[i]; busy < 150e6 || exposed < 50e6 || run.WallNS[i] < busy {
			t.Errorf("iteration %d took %d ns, and rank 1's exchange %d, of which %d showed", i, run.WallNS[i], busy, exposed)
		}
	}
}
