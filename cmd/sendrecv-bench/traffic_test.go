package main

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/report"
)

const briefly = " --n-iter 3 --n-warmup-iter 1 "

func saved(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "traffic")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// trafficFlag saves a matrix as CSV, and returns the flag for it.
func trafficFlag(t *testing.T, matrix [][]int64) string {
	var text string
	for _, row := range matrix {
		text += strings.ReplaceAll(strings.Trim(fmt.Sprint(row), "[]"), " ", ",") + "\n"
	}
	return "--traffic " + saved(t, text)
}

// checkTraffic holds a run's figures against sums taken straight from the matrix.
func checkTraffic(t *testing.T, r report.Run, matrix [][]int64) {
	t.Helper()
	if r.Workers != len(matrix) || r.Pattern != "alltoall" {
		t.Fatalf("%v ran as %s on %d workers", matrix, r.Pattern, r.Workers)
	}
	want, got := map[[2]int]int64{}, map[[2]int]int64{}
	sent, received := make([]int64, len(matrix)), make([]int64, len(matrix))
	var total, ns int64
	for from, row := range matrix {
		for to, n := range row {
			if from != to && n > 0 {
				want[[2]int{from, to}] = n
				sent[from], received[to], total = sent[from]+n, received[to]+n, total+n
			}
		}
	}
	for _, l := range r.Links {
		if got[[2]int{l.From, l.To}] += l.Bytes; len(l.NS) > 0 {
			t.Errorf("%v: a pair with no clock of its own has times: %+v", matrix, l)
		}
	}
	if !maps.Equal(got, want) || r.Messages != int64(len(want)) || r.Bytes != total/int64(len(want)) {
		t.Errorf("%v: %d messages of %d bytes, over links %v", matrix, r.Messages, r.Bytes, got)
	}
	for i, k := range r.Ranks {
		if k.SentBytes != sent[i] || k.ReceivedBytes != received[i] {
			t.Errorf("%v: rank %d sent %d and received %d", matrix, i, k.SentBytes, k.ReceivedBytes)
		}
	}
	for _, sample := range r.WallNS {
		ns += sample
	}
	if rate := float64(total) * float64(len(r.WallNS)) * 1e9 / float64(ns); math.Abs(r.Bandwidth()/rate-1) > 1e-12 {
		t.Errorf("%v: the bandwidth is %v, want %v", matrix, r.Bandwidth(), rate)
	}
}

func randomMatrix(seed uint64) [][]int64 {
	random := rand.New(rand.NewPCG(seed, 0))
	matrix := make([][]int64, 2+random.IntN(4))
	for from := range matrix {
		for range matrix {
			matrix[from] = append(matrix[from], random.Int64N([]int64{1, 1, 20, 5000, 400_000}[random.IntN(5)]))
		}
	}
	matrix[1][0]++ // never all zero
	return matrix
}

func TestRandomTrafficIsSentAndAccountedFor(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			flags := []string{"--transport ipc", "--transport tcp"}[seed%2] +
				[]string{"", " --reuse-alloc", " --disable-rmm-pool"}[seed%3]
			matrix := randomMatrix(seed)
			checkTraffic(t, verifiedRuns(t, trafficFlag(t, matrix)+briefly+flags)[0], matrix)
		})
	}
}

// Rank 0 only receives, rank 2 only sends, and rank 3 does neither.
var lopsided = [][]int64{{0, 0, 0, 0}, {1_500_001, 0, 0, 0}, {4099, 1, 0, 0}, {0, 0, 0, 0}}

func TestTrafficBetweenGPUBuffers(t *testing.T) {
	cudatest.Require(t)
	for _, flags := range []string{"-o rmm", "-o device", "--devs 0 --transport tcp --reuse-alloc"} {
		r := verifiedRuns(t, trafficFlag(t, lopsided)+briefly+flags)[0]
		if checkTraffic(t, r, lopsided); r.Type != "gpu" || len(r.Ceilings) == 0 {
			t.Errorf("%s: %+v", flags, r)
		}
	}
	mustFail(t, trafficFlag(t, lopsided)+" --devs 0,0,0,0,0", exit.BadInput, "--devs names 5 GPUs; name at most 4")
	t.Setenv(faultVariable, "stale,skip=2,once")
	mustFail(t, trafficFlag(t, lopsided)+briefly+"-o rmm --reuse-alloc", exit.WrongResult, "is not what was sent")
}

func TestAFaultInUnevenTrafficGivesNoFigures(t *testing.T) {
	incast := trafficFlag(t, [][]int64{{0, 0, 0}, {1, 0, 0}, {100_001, 7, 0}})
	for _, kind := range []string{"flip", "drop", "stale", "replay"} {
		t.Setenv(faultVariable, kind+",skip=2,once")
		for _, flags := range []string{"", "--reuse-alloc"} {
			mustFail(t, incast+briefly+flags, exit.WrongResult, "is not what was sent")
		}
	}
}

func TestTheClockWaitsForARankThatOnlyReceives(t *testing.T) {
	t.Setenv(faultVariable, "delay=50ms")
	r := verifiedRuns(t, trafficFlag(t, lopsided)+" --n-iter 2 --n-warmup-iter 0")[0]
	if least := time.Duration(slices.Min(r.WallNS)); least < 50*time.Millisecond {
		t.Errorf("%v for a receiver that took 50ms", least)
	}
}

func TestThePlainCopyOfAFanOutHasAThreadForEachReceiver(t *testing.T) {
	r := verifiedRuns(t, "--traffic "+saved(t, "0,1MiB,1MiB\n0,0,0\n0,0,0")+briefly)[0]
	if c := r.Ceilings; len(c) != 1 || c[0].Medium != report.HostMemory || c[0].Bytes != 2<<20 || c[0].Threads != 2 {
		t.Errorf("%+v", c)
	}
}

func TestTheReportOfTrafficShowsItsTotalAndNoDiagonal(t *testing.T) {
	out := command(t, "--traffic "+saved(t, "5MiB,0,0\n3KiB,0,0\n1KiB,0,0")+briefly)
	text := strings.Join(strings.Fields(out.stdout), " ")
	for _, want := range []string{
		"4 KiB in 2 messages of up to 3 KiB", "rank 0 receives the most (4 KiB)", "mean size",
		"its diagonal holds 5.00 MiB",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %+v", want, out)
		}
	}
}

func TestTheMatrixAndNotItsPathIsTheSetting(t *testing.T) {
	params := func(flags string) map[string]string { return verifiedRuns(t, flags+briefly)[0].Params }
	path := saved(t, "0,1000\n5,0")
	first := params("--traffic " + path)
	if err := os.WriteFile(path, []byte("0,5\n1000,0"), 0o600); err != nil {
		t.Fatal(err)
	}
	if transposed := params("--traffic " + path); maps.Equal(first, transposed) {
		t.Errorf("two matrices have the params %v", first)
	}
	if same := params("--pattern alltoall --num-workers 2 --traffic " + saved(t, "9,1kB\n5,0")); !maps.Equal(first, same) {
		t.Errorf("one matrix has the params %v and %v", first, same)
	}
	if first["traffic"] != "4bfd0e5b61a4" {
		t.Errorf("the digest is now %s, so saved results match no new ones", first["traffic"])
	}
	delete(first, "traffic")
	if even := params("--pattern alltoall -n 8 --tra ipc"); !maps.Equal(first, even) {
		t.Errorf("without the flag the params are %v, want %v", even, first)
	}
}

func TestFlagsThatContradictTrafficAreRefused(t *testing.T) {
	const text = "0,1,2\n3,0,4\n5,6,0\n"
	path := saved(t, text)
	for flags, want := range map[string]string{
		"--pattern matrix":         "--pattern is matrix",
		"--pattern pingpong":       "--pattern is pingpong",
		"-n 8:1MiB":                "--n-bytes does not go with --traffic",
		"-x 2":                     "--n-buffers does not go with",
		"--delay-progress":         "--delay-progress does not go with",
		"--max-outstanding 4":      "--max-outstanding does not go with",
		"--server-only":            "--traffic is an all-to-all",
		"-e 1":                     "--client-dev is for a server and a client",
		"--num-workers 4":          "is for 3 workers, but --num-workers is 4",
		"--chunks-per-dev 2":       "is for 3 workers, but --chunks-per-dev 2 makes 2",
		"--server --num-workers 2": "is for 3 workers, but --num-workers or --hosts makes 2",
		"--json " + path:           "would overwrite --traffic",
	} {
		mustFail(t, "--traffic "+path+" "+flags, exit.BadInput, want)
	}
	if now, err := os.ReadFile(path); err != nil || string(now) != text {
		t.Errorf("the file now holds %q: %v", now, err)
	}
	t.Setenv("OMPI_COMM_WORLD_RANK", "0")
	t.Setenv("OMPI_COMM_WORLD_SIZE", "2")
	mustFail(t, "--traffic "+path+" --server-file "+path+".server", exit.BadInput, "started 2 ranks and each is one worker; start 3")
}

func TestOnlyTheCoordinatorNeedsTheTrafficFile(t *testing.T) {
	meet := " --timeout 20s --server-file " + filepath.Join(t.TempDir(), "server.json")
	flag := trafficFlag(t, lopsided)
	node := make(chan outcome, 1)
	go func() {
		// The coordinator publishes its address after it has read the file.
		for t.Context().Err() == nil {
			if _, err := os.Stat(strings.Fields(meet)[3]); err == nil {
				os.Remove(strings.Fields(flag)[1])
				node <- command(t, flag+meet+" --node-idx 0 --num-workers 4 --chunks-per-dev 4")
				return
			}
			time.Sleep(5 * time.Millisecond)
		}
	}()
	checkTraffic(t, verifiedRuns(t, flag+meet+briefly+"--server --listen-address 127.0.0.1")[0], lopsided)
	if out := <-node; out.status != 0 {
		t.Errorf("the node: %+v", out)
	}
}

func TestTrafficThatDoesNotFitIsRefusedWithAScaleThatDoes(t *testing.T) {
	mustFail(t, "--traffic "+saved(t, "0,1TiB\n0,0"), exit.RunFailed, "not enough memory")
	const limit = briefly + "--rmm-maximum-pool-size 3MiB"
	scaled := func(by int64) string {
		return trafficFlag(t, [][]int64{{0, 0, 1e6 / by}, {9e7 / by, 0, 0}, {7e7 / by, 0, 0}})
	}
	out := command(t, scaled(1)+limit)
	advice := regexp.MustCompile(`every size divided by (\d+)`).FindStringSubmatch(out.stderr)
	if out.status != exit.RunFailed || advice == nil {
		t.Fatalf("%+v", out)
	}
	by, _ := strconv.ParseInt(advice[1], 10, 64)
	verifiedRuns(t, scaled(by)+limit)
}
