package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/trace/tracetest"
	"github.com/shufflebench/shufflebench/report"
)

const traceFlags = " --warmup-iter 1 --iter 3 --json - --trace trace.json"

// traced returns the result and the trace of a process with traceFlags, which must agree.
func (p *process) traced() (report.Run, *tracetest.Trace) {
	p.t.Helper()
	run := p.result()
	trace := tracetest.Read(p.t, filepath.Join(p.Dir, "trace.json"))
	trace.Agrees(p.t, run)
	return run, trace
}

func TestATraceShowsEachBatchTravelWhileTheOneBeforeIsJoined(t *testing.T) {
	t.Parallel()
	run, trace := command(t, onHost+"--num-workers 4 -c 20000 --batches 4"+traceFlags).traced()
	contains(t, trace.About["clocks"], "No two hosts' clocks")
	for rank := range 4 {
		for i, iteration := range trace.Of(rank, "iteration") {
			byBatch := map[string]tracetest.Slice{}
			for _, s := range trace.During(iteration, "phase") {
				byBatch[s.Name+" of "+s.Within[len(s.Within)-1]] = s
			}
			for batch := 1; batch < 4; batch++ {
				join := byBatch[fmt.Sprint("join of batch ", batch)]
				next := byBatch[fmt.Sprint("exchange of batch ", batch+1)]
				overlap := min(join.End, next.End) - max(join.Start, next.Start)
				if join.Track != "phases" || next.Track != "exchange" || overlap <= 0 {
					t.Errorf("%+v does not overlap %+v", join, next)
				}
			}
			if checks := trace.During(iteration, "untimed"); len(checks) != 3 {
				t.Errorf("between 4 batches, the checks are %+v", checks)
			}
			active := map[string]int64{}
			for _, s := range trace.During(iteration, "transfer") {
				active[s.Track] += s.Args.Active
			}
			for _, link := range run.Links {
				if got := active[fmt.Sprint("from rank ", link.From)]; link.To == rank && got != link.NS[i] {
					t.Errorf("in iteration %d the transfers took %d ns over %+v", i, got, link)
				}
			}
		}

		// The result holds the same spans for the median iteration.
		median := trace.Of(rank, "iteration")[run.Timeline.Iteration]
		stored := slices.Clone(run.Timeline.Spans[rank])
		for _, s := range trace.During(median, "phase") {
			phase := slices.IndexFunc(run.Phases, func(p report.Phase) bool { return p.Name == s.Name })
			at := slices.Index(stored, [3]int64{int64(phase), s.Start - median.Start, s.End - s.Start})
			if at < 0 {
				t.Fatalf("%+v is not among %v", s, stored)
			}
			stored = slices.Delete(stored, at, at+1)
		}
		if len(stored) > 0 || !strings.HasSuffix(median.Name, "(median)") {
			t.Errorf("%s lacks %v", median.Name, stored)
		}
	}
}

func TestEveryKindOfMergeHasATrace(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{
		"--num-workers 1", "--num-workers 3 --transport tcp", "--num-workers 3" + allThree,
		"--num-workers 2 --shuffle-only --batches 2", "--num-workers 2 --broadcast-join",
	} {
		command(t, onHost+"-c 5000 "+flags+traceFlags).traced()
	}
}

func TestATraceOnOneGPUShowsRoundsAndTimesNoPair(t *testing.T) {
	cudatest.Require(t)
	t.Parallel()
	job := "--devs 0 --num-workers 2 -c 6000 --payload-columns 12 --device-memory-limit 3MiB"
	run, trace := command(t, onGPU+job+allThree+traceFlags).traced()
	for rank, k := range run.Ranks {
		rounds := trace.During(trace.Of(rank, "iteration")[0], "round")
		if len(rounds) != k.Rounds || k.Rounds < 2 {
			t.Fatalf("%d rounds are drawn as %+v", k.Rounds, rounds)
		}
		for _, round := range rounds {
			// Each of three batches is on two tracks, and the filter takes two more exchanges.
			batches, transfers := trace.During(round, "batch"), trace.During(round, "transfer")
			if len(batches) != 6 || len(transfers) != 5 || !transfers[0].Instant {
				t.Errorf("%s has %+v and %+v", round.Name, batches, transfers)
			}
		}
	}
}

func TestAResultHasItsMedianIterationWithoutATrace(t *testing.T) {
	t.Parallel()
	run := command(t, onHost+"--num-workers 3 -c 5000 --batches 2 --iter 10 --json -").result()
	var end int64
	for _, span := range slices.Concat(run.Timeline.Spans...) {
		end = max(end, span[1]+span[2])
	}
	if wall := run.WallNS[run.Timeline.Iteration]; float64(wall) != run.Percentile(50) || end != wall {
		t.Errorf("of %v, the timeline is %+v", run.WallNS, run.Timeline)
	}
}

func TestATraceIsNoSettingAndMayTakeStandardOutput(t *testing.T) {
	t.Parallel()
	p := command(t, onHost+"-c 1000 --iter 2 --tra tcp --trace /dev/stdout --json result.json").ends(0)
	runs, err := report.Read(filepath.Join(p.Dir, "result.json"))
	if err != nil {
		t.Fatal(err)
	}
	tracetest.Parse(t, p.stdout.Bytes()).Agrees(t, runs...)
	if run := runs[0]; run.Transport != "tcp" || run.Params["trace"] != "" || slices.Contains(run.Command, "--trace") {
		t.Errorf("%q over %s has the settings %v", run.Command, run.Transport, run.Params)
	}
}

func TestATraceComesToTheProcessThatWritesTheResults(t *testing.T) {
	t.Parallel()
	ssh := writeFile(t, "ssh", "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done\nexec sh -c \"$3\"\n")
	if err := os.Chmod(ssh, 0o700); err != nil {
		t.Fatal(err)
	}
	hosts := onHost + "-c 1000 --listen-address 127.0.0.1 --hosts a,a,b"
	p := command(t, hosts+traceFlags)
	p.Env = append(p.Env, "PATH="+filepath.Dir(ssh)+":"+os.Getenv("PATH"))
	p.traced()
	printed := command(t, hosts+" --print-commands-only --trace trace.json").ends(0).stdout.String()
	if server, _, _ := strings.Cut(printed, "\n"); !strings.Contains(server, "--trace trace.json") ||
		strings.Count(printed, "--trace ") != 1 {
		t.Errorf("the commands are:\n%s", printed)
	}

	job := onHost + "-c 1000 --num-workers 2 --server-file " + filepath.Join(t.TempDir(), "server")
	server := command(t, job+" --server --listen-address 127.0.0.1"+traceFlags).start()
	node := command(t, job+" --node-idx 0 --chunks-per-dev 2 --trace other.json").start()
	server.traced()
	node.ends(0).leftNothing()
}

func TestBadTracesAreRefusedBeforeTheRun(t *testing.T) {
	t.Parallel()
	const rows = "key\n1\n"
	table := writeFile(t, "table.csv", rows)
	for flags, want := range map[string]string{
		"--trace none/trace.json":        "--trace: cannot write none/trace.json",
		"--trace .":                      "it is a folder",
		"--trace same --json ./same":     "would overwrite",
		"--trace p.1 --profile p":        "would overwrite",
		"--trace out --output out":       "--output out",
		"--trace - --json -":             "both want standard output",
		"--trace - --markdown":           "both want standard output",
		"--trace t.json --engine polars": "--trace is only for our own engine",
		fmt.Sprintf("--on key --left %s --right %[1]s --trace %[1]s", table): "would overwrite --left",
	} {
		command(t, onHost+flags).fails(2, want)
	}
	if text, err := os.ReadFile(table); err != nil || string(text) != rows {
		t.Errorf("the input is now %q: %v", text, err)
	}
	command(t, onHost+"-c 1000 --dry-run --trace t.json").ends(0, "--trace has no effect").leftNothing()
}

func TestResultsOutliveATraceThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	p := command(t, onHost+"-c 1000 --iter 2 --trace /dev/full --json result.json").ends(4, "--trace: cannot write")
	contains(t, p.stdout.String(), "verified")
	if _, err := report.Read(filepath.Join(p.Dir, "result.json")); err != nil {
		t.Error(err)
	}
}
