package main

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/workload/sendrecv"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string][]int64{
		"10 Mb":         {10_000_000},
		"8, 1KiB,0":     {8, 1024, 0},
		"0:4":           {0, 1, 2, 4},
		"0:1":           {0, 1},
		"8:100,16,1e3":  {8, 16, 32, 64, 1000},
		"4EiB:7EiB":     {1 << 62},
		"512MiB:1GiB,3": {1 << 29, 1 << 30, 3},
	} {
		if got, err := parseSizes(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("parseSizes(%q) = %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestUCXPyCommandLinesKeepTheirMeaning(t *testing.T) {
	var notices strings.Builder
	o := newOptions(io.Discard, &notices)
	line := "--object_type cupy --server-dev 2 -e 1 --reuse-alloc --backend ucp-core --n-iter 100 -b -1 -c 3 " +
		"--enable-am --no-error-handling --delay-progress --no-detailed-report -v --progress-mode polling --rmm-init-pool-size 2097152"
	if err := o.parse(strings.Fields(line)); err != nil {
		t.Fatal(err)
	}
	s := o.spec
	if s.Memory != sendrecv.Pool || s.Settings.Transport != "ucx" || !s.Settings.UCX.ActiveMessages || !s.Reuse || !s.Pipelined ||
		s.Sides[0].GPU != "2" || s.Sides[1].GPU != "1" || s.Sides[0].CPUs != nil || !slices.Equal(s.Sides[1].CPUs, []int{3}) ||
		s.Timed.Iterations != 100 || s.Timed.Budget != 0 || s.Warmup.Iterations != 10 || s.Sizes[0] != 10_000_000 || o.Print.Iterations {
		t.Errorf("%+v", s)
	}
	if got := notices.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "--progress-mode has no effect") {
		t.Errorf("notices: %s", got)
	}
	if r := verifiedRuns(t, "-o numpy -d 0 -e 0 -l tornado -n 1kB --n-iter 2")[0]; r.Transport != "tcp" || r.Bytes != 1000 {
		t.Errorf("%+v", r)
	}
}

func TestBadCommandLinesNameTheCause(t *testing.T) {
	for line, want := range map[string]string{
		"-n 1GiB:8":                           "runs backwards",
		"-n 1,000,000":                        "commas separate sizes",
		"-n 8,":                               "want a size",
		"-n 2TiB":                             "at most 1.00 TiB",
		"-o torch":                            "cupy, device, host",
		"--n-iter 0":                          "at least 1",
		"--n-iter 1e9":                        "--n-iter must be",
		"-l socket --transport ipc":           "drop one of them",
		"--transport ipc -l socket":           "drop one of them",
		"--num-workers 4":                     "is for 2 workers",
		"--devs 0,1":                          "--server-dev and --client-dev",
		"--pattern matrix -b 0":               "--num-workers and --devs",
		"--pattern matrix --devs 0 -o numpy":  "object type is host",
		"--pattern matrix --chunks-per-dev 1": "at least 2 workers",
		"--rmm-managed-memory":                "add -o rmm",
		"-o rmm -d 99":                        "--server-dev 99",
		"--server-only --client-only":         "two different commands",
		"--client-only -s 127.0.0.1":          "needs --port",
		"--client-only -s 127.0.0.1:5 -p 6":   "give one port",
		"--client-only --hosts a,b":           "does not go with",
	} {
		mustFail(t, line, exit.BadInput, want)
	}
}

func TestAJobThatDoesNotFitIsRefusedWithASizeThatDoes(t *testing.T) {
	mustFail(t, "-n 1TiB", exit.RunFailed, "not enough memory")
	mustFail(t, "-n 8:1GiB --rmm-maximum-pool-size 3MiB", exit.RunFailed, "--n-bytes 1048576 fits")
	verifiedRuns(t, "-n 1048576 --rmm-maximum-pool-size 3MiB --n-iter 2")
}

func TestAnotherBackendRunsWithUCXsErrorHandlingTurnedOff(t *testing.T) {
	out := command(t, "-l socket --no-error-handling -n 1kB --n-iter 2")
	if out.status != 0 || !strings.Contains(out.stdout, "tcp") ||
		!strings.Contains(out.stderr, "--no-error-handling has no effect") {
		t.Errorf("%+v", out)
	}
	mustFail(t, "-l socket --error-handling", exit.BadInput, "--error-handling is a UCX setting")
	mustFail(t, "-l socket --no-error-handling --enable-am", exit.BadInput, "--enable-am is a UCX setting")
}
