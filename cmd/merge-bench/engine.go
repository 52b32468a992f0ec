package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shufflebench/shufflebench/internal/cli"
	"github.com/shufflebench/shufflebench/internal/exit"
	"github.com/shufflebench/shufflebench/internal/launch"
	"github.com/shufflebench/shufflebench/internal/workload/external"
	"github.com/shufflebench/shufflebench/shuffle/group"
)

// launchEngine runs a job on another engine. One worker drives it, however many the tables are for.
func (o *options) launchEngine(ctx context.Context, b *cli.Benchmark, job launch.Job) error {
	scratch, err := os.MkdirTemp("", "shufflebench-engine-")
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR to a folder for the engine's tables", err)
	}
	defer os.RemoveAll(scratch)
	spec := external.Spec{
		Engine: o.engine, Settings: o.Settings, Placement: o.Placement, Workers: job.Workers, Threads: o.Threads,
		Files: o.Files, Dataset: o.Dataset, Generated: o.Generated, Join: o.Join,
		Warmups: o.Warmups, Stop: o.Stop,
	}
	if spec.Scratch, err = filepath.Abs(scratch); err != nil {
		return err
	}
	job.Workers = 1
	err = b.Launch(ctx, job, spec)
	if f, ok := errors.AsType[*group.Failure](err); ok && strings.HasPrefix(f.Reason, o.engine.Subject()) {
		return exit.Errorf(exit.Status(err), "%s", f.Reason) // the worker's rank and phase would only mislead
	}
	return err
}
