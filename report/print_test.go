package report_test

import (
	"math"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/report/internal/fixture"
)

const gib = 1 << 30

func printed(t *testing.T, o report.PrintOptions, runs ...report.Run) string {
	t.Helper()
	var out strings.Builder
	if err := report.Print(&out, runs, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// words returns a terminal report with its layout reduced to single spaces.
func words(t *testing.T, runs ...report.Run) string {
	t.Helper()
	return strings.Join(strings.Fields(printed(t, report.PrintOptions{}, runs...)), " ")
}

func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func TestPrintedReportsMatchTheirGoldenFiles(t *testing.T) {
	sweep := []report.Run{fixture.PingPong(0), fixture.PingPong(8), fixture.PingPong(10_000_000)}
	fixture.Golden(t, "merge.txt", printed(t, report.PrintOptions{}, fixture.Merge(2)))
	fixture.Golden(t, "merge.md", printed(t, report.PrintOptions{Markdown: true}, fixture.Merge(2)))
	fixture.Golden(t, "sweep.txt", printed(t, report.PrintOptions{}, sweep...))
	fixture.Golden(t, "matrix.txt", printed(t, report.PrintOptions{}, slowed(fixture.Matrix(3), func(l report.Link) bool { return l.From == 2 && l.To == 0 })))
}

func TestBytesThatStayLocalAreNotBandwidth(t *testing.T) {
	run := fixture.Merge(4)
	run.InputBytes, run.WallNS = 4*gib, []int64{2e9}
	run.Phases = []report.Phase{{Name: "exchange", NS: []int64{1e9}}}
	for i := range run.Ranks {
		run.Ranks[i].SentBytes, run.Ranks[i].ExchangeNS = 3*gib/4, []int64{1e9}
	}
	text := words(t, run)
	expect(t, text, "Bandwidth 3.00 GiB/s in all (same GPU", "Throughput 2.00 GiB/s")
	if n := strings.Count(text, " 0.750 GiB/s "); n < 4 {
		t.Errorf("%d workers at 0.750 GiB/s, want 4:\n%s", n, text)
	}
}

func TestBandwidthInAllIsOverTheSlowestRankOfEachIteration(t *testing.T) {
	run := report.Run{Benchmark: report.Merge, Ranks: []report.Rank{
		{SentBytes: gib, ExchangeNS: []int64{1e9, 4e9}},
		{SentBytes: gib, ExchangeNS: []int64{4e9, 1e9}},
	}}
	if got := run.Bandwidth() / gib; got != 0.5 {
		t.Errorf("got %v GiB/s, want 0.5", got)
	}
}

func TestOverallRateIsTotalBytesOverTotalTime(t *testing.T) {
	run := fixture.PingPong(gib)
	run.WallNS = nil
	for _, rate := range []float64{5.40, 81.78, 88.06, 86.26, 89.73, 89.35, 91.52, 94.97, 90.95, 92.04} {
		run.WallNS = append(run.WallNS, int64(math.Round(2e9/rate)))
	}
	expect(t, words(t, run), "34.96 GiB/s", "had not settled: the first iteration took 16.6 times the median")
	expect(t, printed(t, report.PrintOptions{Iterations: true}, run), "5.40 GiB/s", "92.04 GiB/s")

	run.WallNS = run.WallNS[1:]
	if text := words(t, run); strings.Contains(text, "settled") {
		t.Errorf("a steady run has a warning:\n%s", text)
	}
}

func TestDriftIsWarnedOf(t *testing.T) {
	run := fixture.Merge(1)
	run.WallNS = append(fixture.Ramp(10, 1000), fixture.Ramp(10, 1500)...)
	expect(t, words(t, run), "had not settled: the first quarter's median is 0.67 times")
}

func TestPingPongLatencyIsHalfTheRoundTrip(t *testing.T) {
	run := report.Run{Benchmark: report.SendRecv, Verified: true, Workers: 2, Bytes: gib, WallNS: []int64{1e9}}
	if run.Percentile(50) != 0.5e9 || run.Bandwidth() != 2*gib {
		t.Errorf("ping-pong: %v ns, %v B/s", run.Percentile(50), run.Bandwidth())
	}
	run.Messages = 64 // a window does not shorten any message's trip
	if run.Percentile(50) != 0.5e9 || run.Bandwidth() != 64*gib {
		t.Errorf("ping-pong in batches: %v ns, %v B/s", run.Percentile(50), run.Bandwidth())
	}
	run.Pattern, run.Messages = "stream", 32
	if run.Percentile(50) != 1e9 || run.Bandwidth() != 32*gib {
		t.Errorf("stream: %v ns, %v B/s", run.Percentile(50), run.Bandwidth())
	}
}

func TestEmptyMergeHasNoNaNOrInfinity(t *testing.T) {
	run := report.Run{
		Benchmark: report.Merge, Verified: true, Workers: 2, WallNS: []int64{5},
		Phases:   []report.Phase{{Name: "exchange", NS: []int64{0}}, {Name: "join"}},
		Ranks:    []report.Rank{{Rank: 0, PeakBytes: 256}, {Rank: 1}},
		Links:    []report.Link{{From: 0, To: 1, NS: []int64{0}}},
		Ceilings: []report.Ceiling{{Medium: report.HostMemory}},
	}
	text := printed(t, report.PrintOptions{Iterations: true}, run)
	expect(t, text, "0 rows", "no bytes went to another rank")
	if strings.Contains(text, "NaN") || strings.Contains(text, "Inf") {
		t.Error(text)
	}
	expect(t, words(t, fixture.Merge(1)), "Bandwidth none: one worker")
}

func TestUnverifiedRunShowsNoFigures(t *testing.T) {
	run := fixture.Merge(2)
	run.Verified = false
	text := words(t, run)
	expect(t, text, "Failed the answer was not verified")
	if strings.Contains(text, "/s") || strings.Contains(text, " ms") {
		t.Error(text)
	}
}

func TestImbalanceAndSpillAreShown(t *testing.T) {
	run := fixture.Merge(2)
	run.WallNS = []int64{4e9}
	run.Ceilings = append(run.Ceilings, report.Ceiling{Medium: report.HostDevice, Bytes: 5 * gib, NS: []int64{1e9}})
	for i, rows := range []int64{300, 100} {
		k := &run.Ranks[i]
		k.ReceivedRows, k.SpilledBytes, k.LoadedBytes, k.Rounds = rows, 3*gib, 4*gib, 8
	}
	expect(t, words(t, run), "1.50 for received rows, 1.00 for output rows",
		"6 GiB to pinned host memory and 8 GiB from it, in 8 rounds", "2.00 GiB/s in the busier direction over the whole iteration (40% of")
}

func TestTrafficIsSplitWithinAndBetweenHosts(t *testing.T) {
	run := fixture.Merge(4)
	run.Ranks[2].Host, run.Ranks[3].Host = "node1", "node1"
	for i, l := range run.Links {
		if l.From/2 != l.To/2 {
			run.Links[i].Transport, run.Links[i].Medium, run.Links[i].Reason = "tcp", report.Network, "no UCX"
		}
	}
	expect(t, words(t, run), "within a host ipc same GPU 4 256 MiB", "between hosts tcp network 8 512 MiB", "tcp between hosts: no UCX", "2 node1")
}

// slowed makes the chosen links take three times as long.
func slowed(run report.Run, chosen func(report.Link) bool) report.Run {
	for i, l := range run.Links {
		if chosen(l) {
			run.Links[i].NS = fixture.Ramp(len(l.NS), 3*l.NS[0])
		}
	}
	return run
}

func TestMatrixMarksOnlyLinksSlowerThanTheirLike(t *testing.T) {
	ofRank2 := func(l report.Link) bool { return l.From == 2 || l.To == 2 }
	remote := slowed(fixture.Matrix(3), ofRank2)
	remote.Ranks[2].Host = "node1"
	stalled := fixture.Matrix(3)
	stalled.Links[0].NS = append(fixture.Ramp(19, 100_000), 1e9)
	for name, c := range map[string]struct {
		run   report.Run
		marks int
	}{
		"even":              {fixture.Matrix(4), 0},
		"one bad rank":      {slowed(fixture.Matrix(3), ofRank2), 4},
		"another host":      {remote, 0},
		"one stall":         {stalled, 0},
		"too wide for grid": {slowed(fixture.Matrix(20), func(l report.Link) bool { return l.From == 17 && l.To == 3 }), 1},
	} {
		if text := words(t, c.run); strings.Count(text, "! ") != c.marks {
			t.Errorf("%s: want %d marks in:\n%s", name, c.marks, text)
		}
	}
}
