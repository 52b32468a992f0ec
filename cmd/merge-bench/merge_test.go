package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/report"
)

func TestGeneratedTablesGiveTheDocumentedRows(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		rows := map[string]int64{
			"-c 4 --num-workers 2":                     4,
			"-c 200 --num-workers 2 --frac-match 0.29": 112,
			"-c 10_000 --num-workers 4":                12_000,
			"-c 100 --num-workers 2 --frac-match 0":    0,
			"-c 1000 --num-workers 1 --frac-match 1":   1000,
		}
		if !cudatest.Simulated() {
			rows["-c 1e6 --num-workers 6"] = 1_799_964
		}
		each(t, engine, rows)
	})
}

func TestEveryKindOfJoinShuffledAndBroadcast(t *testing.T) {
	// Of 9,000 rows a side, 2,700 match.
	rows := map[string]int64{"--how outer": 15_300, "--shuffle-only": 18_000, "--shuffle-only --broadcast-join": 36_000}
	for kind, n := range map[string]int64{"inner": 2700, "left": 9000, "right": 9000, "semi": 2700, "anti": 6300} {
		rows["--how "+kind], rows["--broadcast-join --how "+kind] = n, n
	}
	onEachEngine(t, func(t *testing.T, engine string) {
		runs := each(t, engine+"-c 3000 --num-workers 3", rows)
		for _, rank := range runs["--broadcast-join --how left"].Ranks {
			if rank.SentBytes != 2*3000*16 {
				t.Errorf("rank %d sent %d bytes, which is not one table to two peers", rank.Rank, rank.SentBytes)
			}
		}
		if slices.ContainsFunc(runs["--shuffle-only"].Phases, func(p report.Phase) bool { return p.Name == "join" }) {
			t.Error("--shuffle-only reports a join")
		}
	})
}

func TestEveryShapeOfKeys(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		runs := each(t, engine+"-c 20000 --num-workers 2", map[string]int64{
			"--keys sparse --payload-columns 3":        12_000,
			"--keys string --payload-columns 0":        12_000,
			"--keys zipf:1.5":                          12_000,
			"--keys duplicates:100":                    12_000,
			"--null-fraction 1 --how outer":            80_000,
			"--null-fraction 1 --nulls-equal -c 100":   200 * 200,
			"--null-fraction 0.5 --how left --seed 99": 40_000,
		})
		if got := runs["--keys sparse --payload-columns 3"].InputBytes; got != 2*2*20000*32 {
			t.Errorf("four int64 columns make %d input bytes", got)
		}
		for line, run := range runs {
			if warnings := strings.Join(run.Warnings, "\n"); strings.Contains(warnings, "grew") {
				t.Errorf("%s: %s", line, warnings)
			}
		}
	})
}

func TestTinyAndLopsidedTables(t *testing.T) {
	same := writeFile(t, "same.csv", "k,v\n"+strings.Repeat("7,1\n", 40))
	onEachEngine(t, func(t *testing.T, engine string) {
		lopsided := "--num-workers 3 --on k --left " + same + " --right " + same
		runs := each(t, engine, map[string]int64{
			"-c 0 --num-workers 3":             0,
			"-c 1 --num-workers 1":             1,
			"-c 2 --num-workers 3 --how outer": 12,
			lopsided:                           1600,
		})
		if !slices.ContainsFunc(runs[lopsided].Ranks, func(r report.Rank) bool { return r.ReceivedRows == 80 }) {
			t.Errorf("equal keys did not all go to one worker: %+v", runs[lopsided].Ranks)
		}
		for line, run := range runs {
			var text strings.Builder
			if err := report.Print(&text, []report.Run{run}, report.PrintOptions{Iterations: true}); err != nil ||
				strings.Contains(text.String(), "NaN") || strings.Contains(text.String(), "Inf") {
				t.Errorf("%s: %v\n%s", line, err, &text)
			}
		}
	})
}

func TestFiguresAgreeWithEachOther(t *testing.T) {
	const workers = 4
	rows := cudatest.Size[int64](300_000, 10_000)
	onEachEngine(t, func(t *testing.T, engine string) {
		run := cheaply(t, engine+fmt.Sprintf("--chunks-per-dev %d -c %d --iter 7 --warmup-iter 0 --json -", workers, rows))
		if run.InputBytes != 32*rows*workers || len(run.WallNS) != 7 || run.Warmups != 0 || !strings.Contains(engine, run.Type) {
			t.Errorf("%d input bytes, %d samples, %d warm-ups on the %s", run.InputBytes, len(run.WallNS), run.Warmups, run.Type)
		}
		if warnings := strings.Join(run.Warnings, "\n"); strings.Contains(warnings, "grew") {
			t.Errorf("the planned pool was too small: %s", warnings)
		}
		for _, phase := range run.Phases {
			for i, ns := range phase.NS {
				if ns > run.WallNS[i] {
					t.Errorf("iteration %d took %d ns and its %s %d", i, run.WallNS[i], phase.Name, ns)
				}
			}
		}
		var sent, received, linked, receivedRows int64
		for _, rank := range run.Ranks {
			sent, received, receivedRows = sent+rank.SentBytes, received+rank.ReceivedBytes, receivedRows+rank.ReceivedRows
			if rank.PeakBytes < 2*32*rows || rank.PeakBytes > rank.PoolBytes {
				t.Errorf("rank %d: a peak of %d bytes in a pool of %d, for %d of input", rank.Rank, rank.PeakBytes, rank.PoolBytes, 32*rows)
			}
		}
		for _, link := range run.Links {
			linked += link.Bytes
		}
		// Three quarters of the rows belong elsewhere, and only they count.
		if share := float64(sent) / float64(run.InputBytes); share < 0.74 || share > 0.76 || sent != received || sent != linked || receivedRows != 2*rows*workers {
			t.Errorf("%d bytes sent, %d received, %d on links; %d rows received", sent, received, linked, receivedRows)
		}
		if len(run.Ceilings) != 1 || run.Ceilings[0].Bytes != sent || run.Ceilings[0].Medium != run.Links[0].Medium {
			t.Errorf("the plain copy is %+v, for %d bytes sent over %s", run.Ceilings, sent, run.Links[0].Medium)
		}
	})
}

func TestTheRecordedCommandRepeatsTheRun(t *testing.T) {
	first := merged(t, "-t cpu --chunks_per_dev=3 -c 5e3 --protocol tcp --keys zipf:1 --null-fraction 0.2 --seed 5 --collect-garbage")
	again := command(t, "--json -", first.Command[1:]...).result()
	if first.Command[0] != "merge-bench" || !slices.Equal(first.Command, again.Command) || again.Rows != first.Rows ||
		again.Workers != 3 || again.Transport != "tcp" || fmt.Sprint(again.Params) != fmt.Sprint(first.Params) {
		t.Errorf("%v gave %d rows with %v, and then %d with %v", first.Command, first.Rows, first.Params, again.Rows, again.Params)
	}
}

func TestReportResultFileAndProfiles(t *testing.T) {
	p := command(t, "-t cpu -c 1000 --json result.json --profile cpu --markdown").ends(0)
	contains(t, p.stdout.String(), "| ", "on the CPU", "600 rows", "p99", "partition", "exchange", "host memory", "merge-bench --type cpu")
	if p.stderr.Len() > 0 {
		t.Errorf("standard error is no terminal, but got %q", &p.stderr)
	}
	runs, err := report.Read(filepath.Join(p.Dir, "result.json"))
	if err != nil || runs[0].Workers != 2 || runs[0].Warmups != 5 || len(runs[0].WallNS) > 100 || runs[0].Started.IsZero() {
		t.Errorf("%v, %+v", err, runs)
	}
	for _, name := range []string{"cpu.0", "cpu.1"} {
		if profile, err := os.ReadFile(filepath.Join(p.Dir, name)); !strings.HasPrefix(string(profile), "\x1f\x8b") {
			t.Errorf("%s is no pprof profile: %v", name, err)
		}
	}
}

func TestOutputHoldsAPartForEachRank(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	first := merged(t, "-t cpu -c 10000 --num-workers 2", "--output", out)
	if parts, _ := filepath.Glob(filepath.Join(out, "*.parquet")); len(parts) != 2 {
		t.Errorf("parts: %v", parts)
	}
	again := merged(t, "-t cpu --on key --how semi --left "+out+" --right "+out)
	if again.Rows != 6000 {
		t.Errorf("the output holds %d rows", again.Rows)
	}
	// Those rows lie where the shuffle wants them, which flatters it.
	const placed = "already placed by this hash"
	if strings.Contains(fmt.Sprint(first.Warnings), placed) || !strings.Contains(fmt.Sprint(again.Warnings), placed) {
		t.Errorf("warnings: %q, and then %q", first.Warnings, again.Warnings)
	}
}
