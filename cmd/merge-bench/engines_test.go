package main

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/driver/cuda/cudatest"
	"github.com/shufflebench/shufflebench/internal/workload/merge"
	"github.com/shufflebench/shufflebench/report"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

const (
	onHost = " --type cpu "
	onGPU  = " --type gpu "
)

// onEachEngine runs body with the flag that chooses the host, and then the GPU.
func onEachEngine(t *testing.T, body func(t *testing.T, engine string)) {
	t.Parallel()
	t.Run("host", func(t *testing.T) { body(t, onHost) })
	t.Run("GPU", func(t *testing.T) {
		cudatest.Require(t)
		body(t, onGPU)
	})
}

// cheaply returns the result of a command line with --json -. On the host it runs
// the command. A CUDA context takes about a second to make, so on a GPU it gives
// the same flags to ranks that are goroutines, and share this process's context.
func cheaply(t *testing.T, line string) report.Run {
	t.Helper()
	if !strings.Contains(line, onGPU) {
		return command(t, line).result()
	}
	cudatest.Device(t)
	run, err := inProcess(strings.Fields(line))
	if err != nil {
		t.Fatalf("%s: %v", line, err)
	}
	return run
}

func inProcess(args []string) (report.Run, error) {
	var o options
	b := cli.NewBenchmark(name, about, io.Discard, io.Discard)
	o.define(b)
	b.CommonFlags()
	if err := cmp.Or(b.Parse(args), o.finish(b)); err != nil {
		return report.Run{}, err
	}
	workers, placementErr := o.Placement.Local()
	_, inputErr := o.checkInput(max(workers, 1), io.Discard)
	spec, specErr := json.Marshal(o.Spec)
	collector, collectorErr := b.NewCollector()
	if err := cmp.Or(placementErr, inputErr, specErr, collectorErr); err != nil {
		return report.Run{}, err
	}
	groups, err := group.Local(workers, time.Minute)
	if err != nil {
		return report.Run{}, err
	}
	errs := make([]error, workers)
	var wg sync.WaitGroup
	for rank, g := range groups {
		wg.Go(func() {
			defer g.Close()
			errs[rank] = merge.Work(g, spec, func(message []byte) error {
				collector.Receive(g.Rank(), message)
				return nil
			})
		})
	}
	wg.Wait()
	runs, err := collector.Close(cmp.Or(errs...))
	if err != nil {
		return report.Run{}, err
	}
	return runs[0], nil
}

// each runs flags with each line briefly, and requires the rows that it maps to.
func each(t *testing.T, flags string, rows map[string]int64) map[string]report.Run {
	t.Helper()
	runs := map[string]report.Run{}
	for _, line := range slices.Sorted(maps.Keys(rows)) {
		runs[line] = cheaply(t, flags+" "+line+brief)
		if got := runs[line].Rows; got != rows[line] {
			t.Errorf("%s: %d rows, want %d", line, got, rows[line])
		}
	}
	return runs
}
