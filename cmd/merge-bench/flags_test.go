package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/driver/cuda"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/report"
)

func TestBadFlagsGetOneLineThatNamesTheCause(t *testing.T) {
	table := writeFile(t, "table.csv", "id,name\n1,a\n")
	both := "--left " + table + " --right " + table
	for line, want := range map[string]string{
		"--chunk-size -1":                       "whole number",
		"--chunk-size 9e18":                     "rows",
		"--frac-match 1.5":                      "from 0 to 1",
		"--frac-match NaN":                      "from 0 to 1",
		"--iter 0":                              "at least 1",
		"--iter 1e9":                            "at most",
		"--warmup-iter 1e18":                    "at most 2000000",
		"--no-header":                           "needs --left and --right",
		"--left \x1b[2J --right x --on k":       `\x1b[2J: no such file`,
		both + " --on id --encoding x":          "--encoding",
		"--how cross":                           "inner",
		"--keys zipf":                           "zipf:",
		"--how outer --broadcast-join":          "--broadcast-join cannot do --how outer",
		"--how outer --bloom-filter":            "--bloom-filter cannot do --how outer",
		"--bloom-filter --shuffle-only":         "--shuffle-only has no join",
		"--bloom-filter --broadcast-join":       "--broadcast-join sends none",
		"--batches 0":                           "at least 1",
		"--batches 700 --num-workers 3":         "give at most 682",
		"--compress --engine polars":            "--compress is only for our own engine",
		"--shuffle-only --output out":           "no result for --output",
		"--chunks-per-dev 2 --num-workers 3":    "--num-workers is 3",
		"--devs 0":                              "--type is cpu",
		"--on id":                               "needs --left and --right",
		"--left " + table:                       "both --left and --right",
		"--json missing/result.json":            "missing",
		"--device-memory-limit 0.8":             "add a unit",
		both:                                    "--on",
		both + " --on id -c 10":                 "--chunk-size shapes generated tables",
		both + " --on id --left-on id":          "either --on",
		both + " --left-on id":                  "same number of columns",
		both + " --on nothing":                  "name",
		both + "x --on id":                      "table.csvx",
		both + " --on id --output " + table:     "--output",
		"--output out --json missing/file.json": "--json",
	} {
		p := command(t, "--type cpu "+line).fails(2, want)
		if message := p.stderr.String(); strings.Count(message, "\n") != 1 || !strings.HasPrefix(message, "merge-bench: ") {
			t.Errorf("%s: %q", line, message)
		}
	}
}

func TestWithNoVisibleGPUOnlyAutoRuns(t *testing.T) {
	const hidden = "CUDA_VISIBLE_DEVICES= "
	if cuda.Binding != "purego" {
		t.Skip("gorgonia.org/cu ends a process that sees no GPU")
	}
	if run := merged(t, hidden+"-c 100"); run.Type != "cpu" || run.Workers != 2 {
		t.Errorf("%d workers on the %s", run.Workers, run.Type)
	}
	command(t, hidden+"--devs 0").fails(2, "--devs needs a GPU")
	command(t, hidden+"--type gpu").fails(2, "--type cpu")
	run := merged(t, hidden+"-c 100 --device-memory-limit 1kB --cuda-profile")
	contains(t, strings.Join(run.Warnings, "\n"), "--device-memory-limit had no effect", "--cuda-profile had no effect")
}

func TestGPUsAreToldApartByUUID(t *testing.T) {
	cudatest.Require(t)
	gpus, err := cuda.Devices()
	if err != nil {
		t.Fatal(err)
	}
	t.Parallel()
	first, last := gpus[0].UUID, gpus[len(gpus)-1].UUID
	run := cheaply(t, onGPU+"-c 1000 --devs "+last+",0"+brief)
	if run.Workers != 2 || run.Ranks[0].UUID != last || run.Ranks[1].UUID != first || (run.Links[0].Medium == "same GPU") != (first == last) {
		t.Errorf("%+v, linked by %s", run.Ranks, run.Links[0].Medium)
	}
	if run := merged(t, "CUDA_VISIBLE_DEVICES="+last+" --devs 0 -c 1000"); run.Workers != 1 || run.Ranks[0].UUID != last {
		t.Errorf("%+v", run.Ranks)
	}
	command(t, "CUDA_VISIBLE_DEVICES="+last+" --devs 1").fails(2, "--devs")
}

func TestCommandLinesOfUCXPyAndDaskCUDARunUnchanged(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		runs := each(t, engine, map[string]int64{
			"--chunks-per-dev 4 --chunk-size 10000":                                                              12_000,
			"--chunks-per-dev 4 --chunk-size 10000 --rmm-init-pool-size 2097152":                                 12_000,
			"--chunks-per-dev 2 --chunk-size 1_000 --frac-match 0.5 --collect-garbage --cuda-profile":            1000,
			"--num-workers 2 -c 1000 --protocol tcp --runs 3 --warmup-runs 1 --rmm-pool-size 5MB --shuffle-join": 600,
			"--num-workers 2 -c 1000 --threads-per-worker 1 --disable-rmm-pool":                                  600,
		})
		for line, run := range runs {
			if pool := run.Ranks[0].PoolBytes; pool > 256<<20 || strings.Contains(line, "2097152") && pool < 2097152 {
				t.Errorf("%s: a pool of %d bytes", line, pool)
			}
		}
	})
}

func TestDaskCUDAsOtherFlagsWorkOrSayWhyNot(t *testing.T) {
	t.Parallel()
	const job, table = onHost + "--num-workers 2 -c 1000 --protocol tcp --iter 2 ", "Bandwidth per pair"
	contains(t, command(t, job).ends(0).stdout.String(), table)
	p := command(t, job+"--all-to-all --enable-rdmacm --no-show-p2p-bandwidth --json result.json").
		ends(0, "--all-to-all has no effect", "--enable-rdmacm has no effect")
	if printed := p.stdout.String(); strings.Contains(printed, table) || !strings.Contains(printed, "within a host") {
		t.Errorf("want the paths without the table of pairs:\n%s", printed)
	}
	if runs, err := report.Read(filepath.Join(p.Dir, "result.json")); err != nil || len(runs[0].Links[0].NS) != 2 {
		t.Errorf("the result file lost the pairs' times: %v, %+v", err, runs)
	}
	command(t, job+"--profile-last report.html").fails(2, "use --profile FILE")
	command(t, job+"--enable-nvlink").fails(2, "UCX_TLS")
}
