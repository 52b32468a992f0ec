package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/exit"
)

// find returns the first group of pattern in text.
func find(t *testing.T, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing like %s in:\n%s", pattern, text)
	}
	return match[1]
}

func findSize(t *testing.T, pattern, text string) int64 {
	t.Helper()
	n, err := cli.ParseSize(find(t, pattern, text))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

// refusal returns the message of a job that must be refused for lack of memory.
func refusal(t *testing.T, line string, words ...string) string {
	t.Helper()
	if !strings.Contains(line, onGPU) {
		return command(t, line+" --json result.json").fails(4, words...).stderr.String()
	}
	cudatest.Device(t)
	_, err := inProcess(strings.Fields(line))
	if exit.Status(err) != 4 {
		t.Fatalf("%s: %v", line, err)
	}
	contains(t, err.Error(), words...)
	return err.Error()
}

func TestAJobBeyondMemoryIsRefusedWithASizeThatFits(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		job := engine + "--chunks-per-dev 2 --payload-columns 1000 "
		message := refusal(t, job+"-c 1e9", "not enough memory", "needed for 2 workers")
		// What is free changes as other tests run, so compare with what was free then.
		free := findSize(t, `([\d.]+ \w+) free`, message)
		dry := command(t, job+"--dry-run "+find(t, `(--chunk-size \S+) fits`, message))
		_ = dry.Run()
		if needed := findSize(t, `([\d.]+ \w+) needed`, dry.stdout.String()); needed > free || needed < free/2 {
			t.Errorf("%v needs %d bytes, and %d were free", dry.Args[1:], needed, free)
		}

		message = refusal(t, engine+"--chunks-per-dev 3 --rmm-init-pool-size 100TB", "needed for 3 workers", " free")
		find(t, `(--rmm-init-pool-size \S+) fits`, message)
	})
}

func TestTheSizeSuggestedUnderACapRunsUnderIt(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		mebibytes := cudatest.Size[int64](40, 10)
		job := engine + fmt.Sprintf("--num-workers 2 --rmm-maximum-pool-size %dMiB ", mebibytes)
		message := refusal(t, job, fmt.Sprint("--rmm-maximum-pool-size allows ", mebibytes))
		run := cheaply(t, job+find(t, `(--chunk-size \S+) fits`, message)+brief)
		if rank := run.Ranks[0]; rank.PoolBytes > mebibytes<<20 || rank.PeakBytes < mebibytes<<20*3/8 {
			t.Errorf("a peak of %d bytes in a pool of %d", rank.PeakBytes, rank.PoolBytes)
		}
	})
}

func TestAnOutputOfBillionsOfRowsIsCountedAndRefused(t *testing.T) {
	table := writeFile(t, "equal.csv", "k,v\n"+strings.Repeat("5,1\n", 65_567))
	onEachEngine(t, func(t *testing.T, engine string) {
		if engine == onGPU {
			cudatest.RequireReal(t, "it visits four billion pairs")
		}
		refusal(t, engine+"--num-workers 2 --rmm-maximum-pool-size 4GiB --on k --left "+table+" --right "+table,
			"not enough memory", "4,299,031,489 rows", "96.1 GiB")
	})
}

func TestDryRunPrintsThePlanAndWritesNothing(t *testing.T) {
	p := command(t, onHost+"--chunks-per-dev 2 -c 1048576 --dry-run --json result.json --output out").ends(0)
	contains(t, p.stdout.String(), "32.0 MiB", "needed for 2 workers", "free: fits")
	p.leftNothing()
	command(t, onHost+"-c 1e9 --payload-columns 1000 --dry-run --json -").fails(4, "does not fit", "not enough memory")
}

func TestAPoolThatGrowsInATimedIterationIsOwnedUpTo(t *testing.T) {
	const job = "-t cpu -c 200000 --rmm-init-pool-size 1MiB --iter 2 --json - --warmup-iter "
	for warmups, want := range map[string]bool{"0": true, "1": false} {
		run := command(t, job+warmups).result()
		if got := strings.Contains(strings.Join(run.Warnings, "\n"), "grew during a timed iteration"); got != want {
			t.Errorf("--warmup-iter %s: %q", warmups, run.Warnings)
		}
	}
}

func TestSixteenWorkersShareOneDevice(t *testing.T) {
	onEachEngine(t, func(t *testing.T, engine string) {
		if run := merged(t, engine+"--chunks-per-dev 16 --chunk-size 10000"); run.Rows != 16*16*187 {
			t.Errorf("%d rows", run.Rows)
		}
	})
}

func TestGPUAloneNineTenthsTakenStillServes(t *testing.T) {
	device := cudatest.Device(t)
	free, total, err := device.MemInfo()
	if err != nil {
		t.Fatal(err)
	}
	// Four contexts do not fit in a tenth of a small card.
	taken, err := device.Allocate(free - max(total/10, 4<<30))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = device.Free(taken) }()
	if run := merged(t, "--chunks-per-dev 4 --chunk-size 10000 --rmm-init-pool-size 2097152"); run.Rows != 12_000 || run.Type != "gpu" {
		t.Errorf("%d rows on the %s", run.Rows, run.Type)
	}
}

func TestGPUSpillsPastTheLimitAndStaysUnderIt(t *testing.T) {
	cudatest.Require(t)
	// It runs before the parallel tests, whose contexts would slow each of its many rounds.
	rows := cudatest.Size[int64](2<<20, 64<<10)
	input := 32 * rows                       // bytes of both tables, for each worker
	limit := cudatest.Size(input/4, 2*input) // the pool needs 2 MiB whatever the rows
	runs := each(t, onGPU+fmt.Sprintf("-c %d --frac-match 0.5 --device-memory-limit %d", rows, limit), map[string]int64{
		"--num-workers 1": rows / 2,
		"--num-workers 2": rows,
		"--num-workers 2 --keys string --how outer": 3 * rows,
		"--num-workers 2 --shuffle-only":            4 * rows,
		"--num-workers 2 --broadcast-join":          rows,
	})
	for line, run := range runs {
		rank := run.Ranks[0]
		if rank.PoolBytes > limit || rank.LimitBytes != limit || rank.SpilledBytes < input ||
			rank.Rounds < cudatest.Size(4, 2) || len(run.Ceilings) != 2 || run.Ceilings[1].Medium != "host-device" {
			t.Errorf("%s: %+v, %+v", line, rank, run.Ceilings)
		}
	}
	if rank := cheaply(t, onGPU+"--num-workers 1 -c 1000 --device-memory-limit 1GiB"+brief).Ranks[0]; rank.SpilledBytes != 0 {
		t.Errorf("a job that fits spilled %d bytes", rank.SpilledBytes)
	}
}
