package main

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
)

func TestTablesOfUnequalSizesAreMerged(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		each(t, engine, map[string]int64{
			"--num-workers 1 --left-chunk-size 10 --right-chunk-size 5000 --frac-match 1":  5000,
			"--num-workers 3 --left-chunk-size 1 -c 1000 --keys string --broadcast-join":   900,
			"--num-workers 3 -c 1000 --right-chunk-size 2 --frac-match 0.5 --how anti":     2997,
			"--num-workers 3 --left-chunk-size 0 -c 100 --how outer --null-fraction 0.5":   300,
			"--num-workers 3 -c 100 --right-chunk-size 0 --how left --payload-columns 3":   300,
			"--num-workers 3 --left-chunk-size 10 -c 1000 --keys duplicates:5 --how right": 900 + 3000 - 180,
		})
	})
}

func TestRunsOfTheSameSizesRecordTheSameParams(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		want      map[string]string
		spellings []string
	}{
		{
			map[string]string{"chunk-size": "60"},
			[]string{"--left-chunk-size 60 --right-chunk-size 60", "-c 30 --base-chunks 4 --other-chunks 4"},
		},
		{
			map[string]string{"left-chunk-size": "30", "right-chunk-size": "60"},
			[]string{"-c 60 --left-chunk-size 30", "-c 30 --right-chunk-size 60", "-c 60 --base-chunks 1"},
		},
		{
			map[string]string{"chunk-size": "30", "right-chunk-size": "0"},
			[]string{"-c 0 --left-chunk-size 30 --shuffle-only"},
		},
	} {
		for _, flags := range c.spellings {
			params := merged(t, onHost+"--num-workers 2 "+flags).Params
			maps.DeleteFunc(params, func(name, _ string) bool { return !strings.Contains(name, "chunk") })
			if !maps.Equal(params, c.want) {
				t.Errorf("%s records %v, want %v", flags, params, c.want)
			}
		}
	}
}

func TestThePlanBroadcastsTheSmallerGeneratedTable(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"--left-chunk-size 10":  "about 30 + 1,000 rows",
		"--right-chunk-size 10": "about 1,000 + 30 rows",
	} {
		plan := command(t, onHost+"--num-workers 3 -c 1000 --broadcast-join --dry-run "+flags).ends(0)
		contains(t, plan.stdout.String(), want)
	}
}

// The copies make the left table the larger one on each worker, 4 and 20 times the right.
// Only in the second case does a sample find that little room is needed.
func TestThePlanOfABroadcastHoldsTheRoomForItsOutput(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		job := engine + "--num-workers 4 --broadcast-join --how right --left-chunk-size 50000 --payload-columns 4 --warmup-iter 0 --iter 1 --json - "
		var peaks []int64
		for _, rows := range []string{"50000", "10000"} {
			run := command(t, job+"--right-chunk-size "+rows).result()
			if warnings := strings.Join(run.Warnings, "\n"); strings.Contains(warnings, "grew during a timed iteration") {
				t.Errorf("%s right rows: %s", rows, warnings)
			}
			peaks = append(peaks, run.Ranks[0].PeakBytes)
		}
		if peaks[0] < 2*peaks[1] {
			t.Errorf("peaks of %d bytes", peaks)
		}
	})
}

func TestOnlyTheTableThatIsTooLargeIsCutDown(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		mebibytes := cudatest.Size[int64](40, 10)
		job := engine + "--num-workers 2 --left-chunk-size 1000 -c 1e9 --rmm-maximum-pool-size " +
			fmt.Sprint(mebibytes, "MiB ")
		run := cheaply(t, job+find(t, `; (--right-chunk-size \S+) fits`, refusal(t, job))+brief)
		if rank := run.Ranks[0]; rank.PeakBytes > mebibytes<<20 || rank.PeakBytes < mebibytes<<20*3/8 {
			t.Errorf("a peak of %d bytes in a pool of %d", rank.PeakBytes, rank.PoolBytes)
		}
	})
}
