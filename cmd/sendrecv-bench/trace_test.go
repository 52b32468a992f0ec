package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/trace/tracetest"
	"github.com/shufflebench/shufflebench/report"
)

// traced returns the results and the trace of a short run, which must agree.
func traced(t *testing.T, line string) ([]report.Run, *tracetest.Trace) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace.json")
	runs := verifiedRuns(t, line+" --n-iter 3 --n-warmup-iter 1 --trace "+path)
	trace := tracetest.Read(t, path)
	trace.Agrees(t, runs...)
	return runs, trace
}

func TestEveryPatternHasATraceOfItsSweep(t *testing.T) {
	for _, flags := range []string{
		"--pattern pingpong", "--pattern stream --tra tcp", "--pattern bidirectional",
		"--pattern alltoall --num-workers 3 -x 2", "--pattern matrix --num-workers 3",
	} {
		_, trace := traced(t, flags+" -n 8,20000")
		if sizes := trace.Of(0, "run"); len(sizes) != 2 || len(trace.During(sizes[1], "iteration")) != 3 {
			t.Errorf("%s: the sizes are %+v", flags, sizes)
		}
	}
}

func TestTheLegsOfAMatrixFollowEachOther(t *testing.T) {
	runs, trace := traced(t, "--pattern matrix --num-workers 3 -n 100")
	var at int64
	for _, link := range runs[0].Links {
		legs := trace.During(tracetest.Slice{Rank: link.From, Start: at, End: at + link.NS[0]}, "transfer")
		if len(legs) != 1 || legs[0].Start != at || legs[0].End != at+link.NS[0] {
			t.Fatalf("%+v should start at %d: %+v", link, at, legs)
		}
		at = legs[0].End
	}
}

func TestAClientTracesItsServerToo(t *testing.T) {
	client, wait := startServer(t, "--trace "+filepath.Join(t.TempDir(), "unused.json"))
	traced(t, client+" --pattern bidirectional -n 100")
	if out := wait(); out.status != 0 || !strings.Contains(out.stderr, "--trace has no effect") {
		t.Errorf("the server: %+v", out)
	}
}

func TestAFullTraceSaysWhatItLeftOut(t *testing.T) {
	// Each of 100 sizes has room for 500 events of each rank, and an iteration is 3 on the client.
	sizes := "100"
	for size := 101; size < 200; size++ {
		sizes += fmt.Sprint(",", size)
	}
	out := command(t, "--n-iter 170 --n-warmup-iter 0 --trace - -n "+sizes)
	trace := tracetest.Parse(t, []byte(out.stdout))
	const want = "16600 of 17000"
	if len(trace.Of(0, "iteration")) != 16600 || len(trace.Of(1, "phase")) != 16600 ||
		!strings.Contains(trace.About["left_out"], want) || !strings.Contains(out.stderr, want) {
		t.Errorf("%d iterations, %q, %s", len(trace.Of(0, "iteration")), trace.About, out.stderr)
	}
}

func TestBadTracesAreRefusedBeforeTheRun(t *testing.T) {
	dir := t.TempDir()
	traffic := filepath.Join(dir, "traffic.csv")
	if err := os.WriteFile(traffic, []byte("0,1\n1,0\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	mustFail(t, "--traffic "+traffic+" --trace "+traffic, exit.BadInput, "would overwrite --traffic")
	mustFail(t, "--json "+dir+"/r --trace "+dir+"/r", exit.BadInput, "would overwrite")
	mustFail(t, "--trace "+dir+"/none/t.json", exit.BadInput, "--trace: cannot write")
	mustFail(t, "--trace - --json -", exit.BadInput, "both want standard output")
}
